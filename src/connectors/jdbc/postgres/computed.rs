//! Whether a query computes a `numeric`, which may then be rounded, or hands a stored one on.
//!
//! The protocol names a column's origin only through plain subqueries. The query's plan shows it
//! through views, unions and aggregates too. In doubt, a value counts as stored.

use std::collections::HashSet;
use std::mem::replace;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use super::Postgres;
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::dialect::Dialect;
use crate::connectors::jdbc::relation::{Query, Relation};
use crate::error::{Error, Result};

/// Functions that give one of the values that they are given.
const CHOOSERS: &str = "coalesce nullif greatest least min max any_value first_value last_value \
    nth_value lag lead array_agg unnest";

/// The columns that may hold more than 18 places, as a plan spells them with and without their
/// table's alias. The tables come as JSON: each with its schema, its name and its alias.
const LONG_COLUMNS: &str = "SELECT quote_ident(attname), format('%I.%I', r ->> 2, attname) \
    FROM json_array_elements($1::json) r \
    JOIN pg_namespace n ON nspname = (r ->> 0)::name \
    JOIN pg_class c ON (relnamespace, relname) = (n.oid, (r ->> 1)::name) \
    JOIN pg_attribute ON attrelid = c.oid \
    JOIN pg_type t ON t.oid = atttypid \
    WHERE 'numeric'::regtype IN (t.oid, typbasetype, typelem) \
      AND (greatest(atttypmod, typtypmod) - 4) & 2047 > 18";

/// A quoted text, a name with the bracket that may follow it, a bracket, or an operator.
static TOKEN: LazyLock<Result<Regex, regex::Error>> =
    LazyLock::new(|| Regex::new(r#"'[^']*'|(?:"[^"]*"|[\w$.])+\(?|[()]|[-+*/%^<>=]+ "#));

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Node {
    #[serde(rename = "Node Type")]
    kind: String,
    schema: String,
    #[serde(rename = "Relation Name")]
    table: Option<String>,
    alias: String,
    /// Its expressions. A node that joins lists of rows has none.
    output: Vec<String>,
    plans: Vec<Node>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Explained {
    plan: Node,
}

impl Node {
    fn all(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.plans.iter().flat_map(Self::all)).collect()
    }
}

struct Names<'a> {
    token: &'a Regex,
    long_columns: HashSet<&'a str>,
    /// Those of subqueries, behind which a plan does not say what a column is.
    opaque_aliases: Vec<&'a str>,
}

/// What lies between two brackets. A plan puts every operation in its own.
#[derive(Default)]
struct Group<'a> {
    /// The names whose values come out of it as they are.
    names: Vec<&'a str>,
    is_computation: bool,
    has_computation: bool,
}

impl Names<'_> {
    fn parse<'t>(&self, expressions: &'t [String]) -> Group<'t> {
        let (mut group, mut outer) = (Group::default(), Vec::new());
        let tokens = expressions.iter().flat_map(|expression| self.token.find_iter(expression));
        for token in tokens.map(|token| token.as_str()) {
            if let Some(function) = token.strip_suffix('(') {
                let chooses = CHOOSERS.split(' ').any(|it| it.eq_ignore_ascii_case(function));
                let is_computation = !function.is_empty() && !chooses;
                outer.push(replace(&mut group, Group { is_computation, ..Group::default() }));
            } else if token == ")" {
                let inner = replace(&mut group, outer.pop().unwrap_or_default());
                group.has_computation |= inner.is_computation || inner.has_computation;
                group.names.extend(inner.names.into_iter().filter(|_| !inner.is_computation));
            } else if token.ends_with(' ') {
                group.is_computation = true;
            } else {
                group.names.push(token);
            }
        }
        group
    }

    fn is_opaque(&self, name: &str) -> bool {
        let alias = name.split_once('.').map(|(alias, _)| alias.trim_matches('"'));
        alias.is_some_and(|alias| self.opaque_aliases.contains(&alias))
    }

    /// Whether one of a node's expressions may give a long stored value as it is.
    fn hands_on(&self, node: &Node, output: &[String]) -> bool {
        let Group { names, has_computation, .. } = self.parse(output);
        if names.iter().any(|name| self.long_columns.contains(name)) {
            return true;
        }
        // Below a computation lie its inputs, which say nothing of its result.
        if has_computation && !names.iter().any(|name| self.is_opaque(name)) {
            return false;
        }
        node.kind == "Function Scan" || node.plans.iter().any(|it| self.hands_on(it, &it.output))
    }
}

pub async fn is_computed(
    connection: &mut Connection,
    relation: &Relation,
    name: &str,
) -> Result<bool> {
    let query = Query { selected: Postgres.quote(name), ..Query::all(relation) };
    let explain = format!("EXPLAIN (VERBOSE, COSTS OFF, FORMAT JSON) {}", query.sql(None));
    let plan = connection.run_with(&explain, &[]).await?.pop().unwrap_or_default();
    // It may be too deep to parse.
    let Ok([Explained { plan }]) = serde_json::from_str::<[_; 1]>(plan.at(0)) else {
        return Ok(false);
    };
    let (scans, others): (Vec<_>, _) = plan.all().into_iter().partition(|it| it.table.is_some());
    let tables = scans.iter().map(|scan| serde_json::json!([scan.schema, scan.table, scan.alias]));
    let tables = serde_json::Value::from_iter(tables).to_string();
    let columns = connection.run_with(LONG_COLUMNS, &[tables.as_str().into()]).await?;
    let names = Names {
        token: TOKEN.as_ref().map_err(Error::internal)?,
        long_columns: columns.iter().flat_map(|column| [column.at(0), column.at(1)]).collect(),
        opaque_aliases: others.iter().map(|node| node.alias.as_str()).collect(),
    };
    // The keys of a sort may follow the column.
    Ok(!names.hands_on(&plan, plan.output.get(..1).unwrap_or_default()))
}
