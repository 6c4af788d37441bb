//! The driver's view of a fragment that runs on the cluster.

use std::sync::Arc;

use datafusion::physical_plan::ExecutionPlan;
use futures::{StreamExt, TryStreamExt};

use super::{Fragment, Step, Supplies};
use crate::cluster::Driver;
use crate::cluster::job::Interest;
use crate::error::{Error, Result};
use crate::execute::{Label, Operator, OperatorExec, Plan, Prepared, RemoteRows, over};
use crate::io::{Batches, Task};

/// A fragment to run, with those that feed it.
pub struct Request {
    pub fragment: Fragment,
    /// Its partitions that are wanted, if not all are.
    pub only: Option<Vec<usize>>,
    /// Otherwise an error in one of its partitions reaches only that partition's reader.
    pub fails_at_once: bool,
}

/// Its input is the fragment's own plan, which the driver runs only if it `is_light`.
pub(super) struct Remote {
    fragment: Fragment,
    /// Whether the fragment only picks rows and columns, from what the driver holds or gathers.
    /// The driver then does that itself, and stops the cluster once it has enough.
    is_light: bool,
    only: Option<Vec<usize>>,
    driver: Arc<Driver>,
    started: Prepared<Option<Arc<Interest>>>,
}

impl Remote {
    pub(super) fn new(fragment: Fragment, is_light: bool, driver: Arc<Driver>) -> Self {
        Self { fragment, is_light, only: None, driver, started: Prepared::default() }
    }

    fn ending(self, input: Arc<dyn ExecutionPlan>, like: &Plan) -> Plan {
        Plan { node: over(input, self), context: like.context.clone() }
    }

    async fn start(&self, task: &Task) -> Result<Option<Arc<Interest>>> {
        let fragment = match self.is_light {
            true => self.fragment.senders.first().map(|sender| &sender.fragment),
            false => Some(&self.fragment),
        };
        let Some(fragment) = fragment else { return Ok(None) };
        // Held rows may need a job of their own, for which our waiting tasks would leave no slot.
        let mut open = vec![fragment];
        while let Some(next) = open.pop() {
            for held in next.held.iter().filter(|held| held.partitions() > 0) {
                held.read(0).try_next().await?;
            }
            open.extend(next.senders.iter().map(|sender| &sender.fragment));
        }
        let request = Request {
            fragment: fragment.clone(),
            only: self.only.clone(),
            fails_at_once: !self.is_light,
        };
        self.driver.start(request, task).await.map(Some)
    }
}

impl RemoteRows for Remote {
    fn then(&self, operator: Arc<dyn Operator>, label: Label, own: &Plan) -> Result<Plan> {
        let step = Step::Added(operator.recipe()?);
        let input = OperatorExec::over(own.node.children()[0].clone(), operator);
        label.attach(&input);
        let mut fragment = self.fragment.clone();
        fragment.steps.push((step, label));
        Ok(Self::new(fragment, false, self.driver.clone()).ending(input, own))
    }

    fn only(&self, partitions: &[usize], own: &Plan) -> Plan {
        let same = Self::new(self.fragment.clone(), self.is_light, self.driver.clone());
        let only = Some(partitions.to_vec()).filter(|_| !self.is_light);
        Self { only, ..same }.ending(own.node.children()[0].clone(), own)
    }
}

impl Operator for Remote {
    fn as_remote(&self) -> Option<&dyn RemoteRows> {
        Some(self)
    }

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

struct OnDriver(Arc<Remote>, Option<Arc<Interest>>);

impl Supplies for OnDriver {
    fn held(&self, number: usize, partition: usize) -> Batches {
        self.0.fragment.held[number].read(partition)
    }

    fn received(&self, number: usize) -> Batches {
        let (senders, results) =
            (self.0.fragment.senders[number].fragment.partitions, self.1.clone());
        let parts = results.into_iter().flat_map(move |results| {
            (0..senders).map(move |partition| results.clone().read(partition))
        });
        futures::stream::iter(parts).flatten().boxed()
    }
}
