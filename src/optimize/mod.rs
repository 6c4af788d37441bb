//! From the resolved plan to one that runs well.
//!
//! [`optimize`] lists the steps. The first and the last always run, and each [`Rule`] between them
//! can be turned off without changing a result. No rule moves an expression that can fail ahead of
//! its guard, or copies one that calls Python.

mod columns;
mod estimates;
mod expressions;
mod filters;
mod generators;
mod instances;
mod join_keys;
mod join_order;
mod repeats;
mod rollup;
mod scan_filters;
mod scan_request;
mod simplify;
mod struct_fields;
mod top_k;
mod unnest;

use std::sync::Arc;

pub use estimates::estimate_rows;
pub use expressions::can_fail;
pub use join_keys::{JoinKey, KeyedJoin, NullMatch};

use crate::error::{Error, Result};
use crate::functions::program::{Id, named_id};
use crate::io::{Source, Task};
use crate::logical::Node;
use crate::settings::Settings;
use crate::values::time::{next_millisecond, now};
use estimates::Estimator;
use instances::Instance;
use struct_fields::FieldUses;

const EXCLUDED_RULES: &str = "spark.firesteel.optimizer.excludedRules";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    Generators,
    Rollup,
    Simplify,
    Filters,
    JoinOrder,
    TopK,
    StructFields,
}

const RULE_NAMES: [(&str, Rule); 7] = [
    ("Generators", Rule::Generators),
    ("Rollup", Rule::Rollup),
    ("Simplify", Rule::Simplify),
    ("Filters", Rule::Filters),
    ("JoinOrder", Rule::JoinOrder),
    ("TopK", Rule::TopK),
    ("StructFields", Rule::StructFields),
];

/// The rules that the settings leave on.
#[derive(Clone)]
pub struct RuleSet(Vec<Rule>);

impl RuleSet {
    pub fn new(settings: &Settings) -> Result<Self> {
        let mut rules: Vec<_> = RULE_NAMES.iter().map(|(_, rule)| *rule).collect();
        let excluded = settings.get(EXCLUDED_RULES).unwrap_or_default().split(',').map(str::trim);
        for name in excluded.filter(|name| !name.is_empty()) {
            let Some((_, rule)) = RULE_NAMES.iter().find(|(known, _)| *known == name) else {
                let known = RULE_NAMES.map(|(known, _)| known).join(", ");
                return Err(Error::argument(format!(
                    "{EXCLUDED_RULES} takes {known}, not '{name}'."
                )));
            };
            rules.retain(|other| other != rule);
        }
        Ok(Self(rules))
    }
}

/// What an action asks for.
pub struct Query<'a> {
    pub plan: &'a Node,
    pub columns: Vec<Id>,
    /// What the script calls each of them.
    pub names: Vec<&'a str>,
    /// The sources whose every column, sampled or not, belongs in the result.
    pub open_ended: Vec<Arc<dyn Source>>,
}

/// A plan that gives exactly the query's columns, in their order.
pub async fn optimize(query: Query<'_>, rules: &RuleSet, task: &Task) -> Result<Arc<Node>> {
    let mut instance = Instance::new(query.plan, &query.columns, now())?;
    // A later job may write cached rows to a target that holds only milliseconds.
    if instance.fills_cache || task.job.has_millisecond_clock() {
        instance = Instance::new(query.plan, &query.columns, next_millisecond())?;
    }
    let mut plan = unnest::apply(&instance.plan)?;
    for rule in &rules.0 {
        plan = match rule {
            Rule::Generators => generators::apply(&plan)?,
            Rule::Rollup => rollup::apply(&plan)?,
            Rule::Simplify => simplify::apply(&plan)?,
            Rule::Filters if rules.0.contains(&Rule::Simplify) => {
                simplify::apply(&filters::apply(&plan)?)?
            }
            Rule::Filters => filters::apply(&plan)?,
            Rule::JoinOrder => match Estimator::for_joins(&[&plan], task).await {
                Some(mut estimator) => join_order::apply(&plan, &mut estimator)?.0,
                None => plan,
            },
            // It changes only what the last step asks of the sources.
            Rule::StructFields => plan,
            Rule::TopK => top_k::apply(&plan)?,
        };
    }
    let field_uses = match rules.0.contains(&Rule::StructFields) {
        true => FieldUses::find(&plan, &instance.columns),
        false => FieldUses::default(),
    };
    let result = query.names.into_iter().map(named_id).zip(instance.columns).collect();
    let plan = columns::apply(&plan, result, &query.open_ended, &field_uses)?;
    // Only now, since a new column would hide the filters above it from their source.
    if rules.0.contains(&Rule::Simplify) { repeats::apply(&plan) } else { Ok(plan) }
}
