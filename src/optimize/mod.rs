//! From the resolved plan to one that runs well.
//!
//! [`optimize`] lists the steps. The first and the last always run, and each [`Rule`] between them
//! can be turned off without changing a result. No rule moves an expression that can fail ahead of
//! its guard, or copies one that calls Python.

mod caches;
mod canonical;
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
mod sharing;
mod simplify;
mod struct_fields;
mod top_k;
mod unnest;

use std::sync::Arc;

pub use caches::CachedPlan;
pub use estimates::estimate_rows;
pub use expressions::can_fail;
pub use join_keys::{JoinKey, KeyedJoin, NullMatch};

use crate::error::{Error, Result};
use crate::functions::program::{Id, named_id};
use crate::io::{Source, Task};
use crate::logical::{Node, rewrite_with_subplans};
use crate::settings::Settings;
use crate::values::time::{next_millisecond, now};
use estimates::Estimator;
use instances::Instances;
use struct_fields::FieldUses;

const EXCLUDED_RULES: &str = "spark.firesteel.optimizer.excludedRules";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    Generators,
    Rollup,
    Simplify,
    Filters,
    Sharing,
    JoinOrder,
    TopK,
    StructFields,
}

const RULE_NAMES: [(&str, Rule); 8] = [
    ("Generators", Rule::Generators),
    ("Rollup", Rule::Rollup),
    ("Simplify", Rule::Simplify),
    ("Filters", Rule::Filters),
    ("Sharing", Rule::Sharing),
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

    fn has(&self, rule: Rule) -> bool {
        self.0.contains(&rule)
    }

    /// The first rules. Sharing applies them to each part of a plan, since it goes by the filters
    /// that reach a subplan.
    fn move_filters(&self, plan: &Arc<Node>) -> Result<Arc<Node>> {
        self.0.iter().try_fold(plan.clone(), |plan, rule| match rule {
            Rule::Generators => generators::apply(&plan),
            Rule::Rollup => rollup::apply(&plan),
            Rule::Simplify => simplify::apply(&plan),
            Rule::Filters if self.has(Rule::Simplify) => simplify::apply(&filters::apply(&plan)?),
            Rule::Filters => filters::apply(&plan),
            _ => Ok(plan),
        })
    }
}

/// What an action asks for.
pub struct Query<'a> {
    pub plan: &'a Arc<Node>,
    pub columns: Vec<Id>,
    /// What the script calls each of them.
    pub names: Vec<&'a str>,
    /// The sources whose every column, sampled or not, belongs in the result.
    pub open_ended: Vec<Arc<dyn Source>>,
    pub caches: &'a [CachedPlan],
}

/// A plan that gives exactly the query's columns, in their order.
pub async fn optimize(query: Query<'_>, rules: &RuleSet, task: &Task) -> Result<Arc<Node>> {
    let Query { plan, columns, names, mut open_ended, caches } = query;
    let mut substitutes = caches::substitutes(plan, caches)?;
    let unfilled = substitutes.unfilled_caches(plan);
    // A later job may want any column of cached rows, and write them to a target that holds only
    // milliseconds.
    open_ended.extend(caches::unsettled_sources(&unfilled));
    let is_coarse = !unfilled.is_empty() || task.job.has_millisecond_clock();
    let start_time = if is_coarse { next_millisecond() } else { now() };

    let plans: Vec<_> = unfilled.iter().map(|cache| &cache.plan).chain([plan]).collect();
    sharing::add_candidates(&plans, rules.has(Rule::Sharing), &mut substitutes)?;
    let mut instances = Instances::new(substitutes, start_time);
    let (plan, columns) = instances.of_query(plan, &columns)?;
    let mut plan = sharing::apply(&plan, instances, rules, task).await?;
    if rules.has(Rule::JoinOrder) {
        plan = order_joins(plan, task).await?;
    }
    if rules.has(Rule::TopK) {
        plan = rewrite_with_subplans(&plan, |plan, _| top_k::apply(plan))?;
    }
    let field_uses = match rules.has(Rule::StructFields) {
        true => FieldUses::find(&plan, &columns),
        false => FieldUses::default(),
    };
    let result = names.into_iter().map(named_id).zip(columns).collect();
    let plan = columns::apply(&plan, result, &open_ended, &field_uses)?;
    if !rules.has(Rule::Simplify) {
        return Ok(plan);
    }
    // Only now, since a new column would hide the filters above it from their source.
    rewrite_with_subplans(&plan, |plan, _| repeats::apply(plan))
}

/// A shared subplan is ordered before its readers, which go by its size.
async fn order_joins(plan: Arc<Node>, task: &Task) -> Result<Arc<Node>> {
    let Some(mut estimator) = Estimator::for_joins(&[&plan], task).await else { return Ok(plan) };
    rewrite_with_subplans(&plan, |plan, subplan| {
        let (plan, size) = join_order::apply(plan, &mut estimator)?;
        subplan.into_iter().for_each(|it| estimator.add_subplan(it, size));
        Ok(plan)
    })
}
