//! The driver's view of a fragment that runs on the cluster.

use std::fmt;
use std::sync::Arc;

use datafusion::physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt};

use super::fragment::Step;
use super::{Executors, Fragment, Request, Results, Supplies};
use crate::error::{Error, Result};
use crate::execute::measure::identities;
use crate::execute::spill::Prepared;
use crate::execute::{Operator, OperatorExec, Plan};
use crate::io::{Batches, Task};

/// Its input is the fragment's own plan, which the driver runs only if it `is_light`.
pub(in crate::execute) struct Remote {
    fragment: Fragment,
    /// Whether the fragment only picks rows and columns, from what the driver holds or gathers.
    /// The driver then does that itself, and stops the cluster once it has enough.
    is_light: bool,
    only: Option<Vec<usize>>,
    executors: Arc<dyn Executors>,
    started: Prepared<Option<Arc<dyn Results>>>,
}

impl Remote {
    pub(super) fn new(fragment: Fragment, is_light: bool, executors: Arc<dyn Executors>) -> Self {
        Self { fragment, is_light, only: None, executors, started: Prepared::default() }
    }

    /// The same work, with `operator` run by its tasks too. `own` is the plan that this ends.
    pub fn then(&self, operator: Arc<dyn Operator>, own: &Plan) -> Result<Plan> {
        let mut fragment = self.fragment.clone();
        fragment.steps.push(Step::Operator(operator.recipe()?));
        let input = OperatorExec::over(own.node.children()[0].clone(), operator);
        fragment.identities = identities(&input);
        Ok(Self::new(fragment, false, self.executors.clone()).ending(input, own))
    }

    pub fn only(&self, partitions: &[usize], own: &Plan) -> Plan {
        let same = Self::new(self.fragment.clone(), self.is_light, self.executors.clone());
        let only = Some(partitions.to_vec()).filter(|_| !self.is_light);
        Self { only, ..same }.ending(own.node.children()[0].clone(), own)
    }

    fn ending(self, input: Arc<dyn ExecutionPlan>, like: &Plan) -> Plan {
        Plan { node: OperatorExec::over(input, Arc::new(self)), context: like.context.clone() }
    }

    async fn start(&self, task: &Task) -> Result<Option<Arc<dyn Results>>> {
        let fragment = match self.is_light {
            true => self.fragment.exchanges.first().map(|exchange| &exchange.from),
            false => Some(&self.fragment),
        };
        let Some(fragment) = fragment else { return Ok(None) };
        // Held rows may need a job of their own, for which our waiting tasks would leave no slot.
        let mut open = vec![fragment];
        while let Some(next) = open.pop() {
            for held in next.held.iter().filter(|held| held.partitions() > 0) {
                held.read(0).try_next().await?;
            }
            open.extend(next.exchanges.iter().map(|exchange| &exchange.from));
        }
        let request = Request {
            fragment: fragment.clone(),
            only: self.only.clone(),
            fails_at_once: !self.is_light,
        };
        self.executors.start(request, task).await.map(Some)
    }
}

impl Operator for Remote {
    fn execute(self: Arc<Self>, input: Plan, partition: usize) -> Result<Batches> {
        let batches = async move {
            let task = Task::of(&input.context)?;
            Ok::<_, Error>(match self.started.get(self.start(&task)).await?.clone() {
                Some(results) if !self.is_light => results.read(partition),
                results => {
                    let supplies: Arc<dyn Supplies> = Arc::new(OnDriver(self, results));
                    Plan { context: supplies.context(&task), ..input }.read(partition)
                }
            })
        };
        Ok(futures::stream::once(batches).try_flatten().boxed())
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_light { "OnDriver" } else { "OnCluster" })
    }
}

struct OnDriver(Arc<Remote>, Option<Arc<dyn Results>>);

impl Supplies for OnDriver {
    fn held(&self, number: usize, partition: usize) -> Batches {
        self.0.fragment.held[number].read(partition)
    }

    fn received(&self, number: usize) -> Batches {
        let (senders, results) =
            (self.0.fragment.exchanges[number].from.partitions, self.1.clone());
        let parts = results.into_iter().flat_map(move |results| {
            (0..senders).map(move |partition| results.clone().read(partition))
        });
        futures::stream::iter(parts).flatten().boxed()
    }
}
