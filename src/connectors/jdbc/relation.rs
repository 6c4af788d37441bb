//! A table or a subquery that a user names, and the queries over it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::link::Parameter;

/// What is read, in the database's own SQL.
#[derive(Clone, Serialize, Deserialize)]
pub struct Relation {
    /// What goes before `SELECT`, such as a `WITH` clause.
    pub prefix: String,
    /// What goes after `FROM`.
    pub from: String,
    /// `sessionInitStatement`, which runs before the rows are read.
    pub init: Option<String>,
}

impl Relation {
    pub fn table(name: &str) -> Self {
        Self { prefix: String::new(), from: name.to_owned(), init: None }
    }

    /// The name, if this is no more than one.
    pub fn name(&self) -> Option<&str> {
        Some(self.from.as_str()).filter(|from| self.prefix.is_empty() && name_parts(from).is_some())
    }

    /// A query for the columns, and none of the rows.
    pub fn no_rows(&self) -> String {
        format!("{}SELECT * FROM {}\nWHERE 1 = 0", self.prefix, self.from)
    }

    /// A query for one row of expressions, in which each column of `t` is a null of its own type.
    pub fn over_nulls(&self, expressions: &str) -> String {
        let Self { prefix, from, .. } = self;
        format!(
            "{prefix}SELECT {expressions} FROM (SELECT 1) one \
             LEFT JOIN (SELECT * FROM {from}\nWHERE 1 = 0 LIMIT 0) t ON TRUE"
        )
    }
}

/// A query is left out, since it may hold secrets.
impl fmt::Display for Relation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name().unwrap_or("a query"))
    }
}

/// The parts of `a."b c"`, with their quotes. `None` if the text is not a name.
pub fn name_parts(text: &str) -> Option<Vec<&str>> {
    let (mut parts, mut start, mut quote) = (Vec::new(), 0, None);
    for (at, c) in text.char_indices() {
        match (quote, c) {
            (Some(open), _) => quote = quote.filter(|_| open != c),
            (None, '`' | '"') => quote = Some(c),
            (None, '.') => parts.push(&text[std::mem::replace(&mut start, at + 1)..at]),
            (None, _) if c.is_alphanumeric() || "_$".contains(c) => {}
            (None, _) => return None,
        }
    }
    parts.push(&text[start..]);
    (quote.is_none() && !parts.contains(&"")).then_some(parts)
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Query {
    pub relation: Relation,
    /// What goes between `SELECT` and `FROM`.
    pub selected: String,
    pub conditions: Vec<String>,
    pub parameters: Vec<Parameter>,
    pub limit: Option<usize>,
}

impl Query {
    pub fn all(relation: &Relation) -> Self {
        let (relation, selected) = (relation.clone(), "*".to_owned());
        Self { relation, selected, conditions: Vec::new(), parameters: Vec::new(), limit: None }
    }

    pub fn sql(&self, split: Option<&str>) -> String {
        let Relation { prefix, from, .. } = &self.relation;
        let conditions = self.conditions.iter().map(String::as_str).chain(split);
        let mut sql = format!("{prefix}SELECT {} FROM {from}", self.selected);
        for (number, condition) in conditions.enumerate() {
            sql += &format!("\n{} ({condition})", if number == 0 { "WHERE" } else { "AND" });
        }
        sql.extend(self.limit.map(|rows| format!("\nLIMIT {rows}")));
        sql
    }
}

/// Conditions for the ranges between rising cuts. The two at the ends are open, and the first also
/// takes the nulls, if there can be any.
pub fn ranges(column: &str, cuts: &[String], has_nulls: bool) -> Vec<String> {
    let (Some(first), Some(last)) = (cuts.first(), cuts.last()) else { return Vec::new() };
    let inner =
        cuts.windows(2).map(|two| format!("{column} >= {} AND {column} < {}", two[0], two[1]));
    let nulls = if has_nulls { format!(" OR {column} IS NULL") } else { String::new() };
    let first = std::iter::once(format!("{column} < {first}{nulls}"));
    first.chain(inner).chain([format!("{column} >= {last}")]).collect()
}
