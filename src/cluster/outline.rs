//! A job as Ballista sees it: opaque fragments, with a hash shuffle wherever one feeds another.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch, UInt64Array};
use arrow::datatypes::UInt64Type;
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::Result as PlanResult;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use datafusion_proto::physical_plan::{
    AsExecutionPlan, PhysicalExtensionCodec, PhysicalProtoConverterExtension,
};
use datafusion_proto::protobuf::physical_plan_node::PhysicalPlanType;
use datafusion_proto::protobuf::{PhysicalExtensionNode, PhysicalPlanNode};
use futures::{StreamExt, TryStreamExt};
use serde::{Deserialize, Serialize};

use super::application::Host;
use super::messages::Ticket;
use super::shuffle::{frame_schema, locations, partitioning};
use super::task::{Assignment, run_task};
use crate::error::{Error, Result};
use crate::execute::properties_of;
use crate::portable::{from_bytes, to_bytes};

/// No message of Ballista's starts with this byte.
const OURS: u8 = 0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stage {
    pub ticket: Ticket,
    pub partitions: usize,
    /// The partitions of the stage that this one feeds.
    pub receivers: usize,
    /// For each exchange, the earlier fragment that feeds it, unless that has no partitions.
    pub senders: Vec<Option<usize>>,
}

#[derive(Serialize, Deserialize)]
enum Encoded {
    /// Flat, since protobuf refuses to nest a long chain of shuffles.
    Job(Vec<Stage>),
    Stage(Stage),
}

impl Encoded {
    fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok([vec![OURS], to_bytes(self)?].concat())
    }
}

/// The physical plan to submit. Senders come before their receivers.
pub fn encode_job(stages: Vec<Stage>) -> Result<Vec<u8>> {
    let node = PhysicalExtensionNode { node: Encoded::Job(stages).to_bytes()?, inputs: Vec::new() };
    let mut bytes = Vec::new();
    PhysicalPlanNode { physical_plan_type: Some(PhysicalPlanType::Extension(node)) }
        .try_encode(&mut bytes)?;
    Ok(bytes)
}

fn expand(stages: Vec<Stage>) -> Result<Arc<dyn ExecutionPlan>> {
    let mut plans: Vec<Arc<dyn ExecutionPlan>> = Vec::new();
    for stage in stages {
        let mut inputs = vec![partition_numbers(stage.partitions)?];
        for sender in stage.senders.iter().flatten() {
            let sender = plans.get(*sender).ok_or_else(|| Error::internal("no such sender"))?;
            let shuffle = RepartitionExec::try_new(sender.clone(), partitioning(stage.partitions))?;
            inputs.push(Arc::new(shuffle));
        }
        plans.push(StageExec::over(inputs, stage, None));
    }
    plans.pop().ok_or_else(|| Error::internal("a job without stages"))
}

/// Ballista numbers each task's partitions from 0, so the real numbers travel as data.
fn partition_numbers(partitions: usize) -> Result<Arc<dyn ExecutionPlan>> {
    let numbers: ArrayRef = Arc::new(UInt64Array::from_iter_values(0..partitions as u64));
    let all = RecordBatch::try_from_iter([("partition", numbers)])?;
    let each: Vec<_> = (0..partitions).map(|partition| vec![all.slice(partition, 1)]).collect();
    Ok(MemorySourceConfig::try_new_exec(&each, all.schema(), None)?)
}

/// Its first input gives the partition's number, and the others are its shuffles.
struct StageExec {
    stage: Stage,
    inputs: Vec<Arc<dyn ExecutionPlan>>,
    /// Only an executor has one.
    host: Option<Arc<Host>>,
    properties: Arc<PlanProperties>,
}

impl StageExec {
    fn over(
        inputs: Vec<Arc<dyn ExecutionPlan>>,
        stage: Stage,
        host: Option<Arc<Host>>,
    ) -> Arc<dyn ExecutionPlan> {
        let partitions =
            inputs.first().map_or(0, |first| first.properties().partitioning.partition_count());
        Arc::new(Self {
            stage,
            inputs,
            host,
            properties: properties_of(frame_schema(), partitions),
        })
    }
}

impl fmt::Debug for StageExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stage.fmt(f)
    }
}

impl DisplayAs for StageExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl ExecutionPlan for StageExec {
    fn name(&self) -> &str {
        "StageExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.inputs.iter().collect()
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false; self.inputs.len()]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> PlanResult<TreeNodeRecursion>,
    ) -> PlanResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> PlanResult<Arc<dyn ExecutionPlan>> {
        Ok(Self::over(children, self.stage.clone(), self.host.clone()))
    }

    fn execute(
        &self,
        local: usize,
        context: Arc<TaskContext>,
    ) -> PlanResult<SendableRecordBatchStream> {
        let host =
            self.host.clone().ok_or_else(|| Error::internal("a stage outside an executor"))?;
        let (stage, mut shuffles) = (self.stage.clone(), self.inputs[1..].iter());
        let found = |sender: &Option<usize>| {
            sender
                .and_then(|_| shuffles.next())
                .map_or(Ok(Vec::new()), |read| locations(&**read, local))
        };
        let inputs = stage.senders.iter().map(found).collect::<Result<Vec<_>>>()?;
        let frames = self.inputs[0].execute(local, context)?.map_ok(move |number| {
            let partition = number.column(0).as_primitive::<UInt64Type>().value(0) as usize;
            run_task(
                host.clone(),
                Assignment { stage: stage.clone(), partition, inputs: inputs.clone() },
            )
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(frame_schema(), frames.try_flatten().boxed())))
    }
}

#[derive(Default)]
pub struct Codec {
    ballista: BallistaPhysicalExtensionCodec,
    host: Option<Arc<Host>>,
}

impl Codec {
    pub fn on_executor(host: Arc<Host>) -> Self {
        Self { host: Some(host), ..Self::default() }
    }
}

impl fmt::Debug for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Codec")
    }
}

impl PhysicalExtensionCodec for Codec {
    fn try_decode(
        &self,
        bytes: &[u8],
        inputs: &[Arc<dyn ExecutionPlan>],
        context: &TaskContext,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> PlanResult<Arc<dyn ExecutionPlan>> {
        let [OURS, encoded @ ..] = bytes else {
            return self.ballista.try_decode(bytes, inputs, context, converter);
        };
        Ok(match from_bytes(encoded)? {
            Encoded::Job(stages) => expand(stages)?,
            Encoded::Stage(stage) => StageExec::over(inputs.to_vec(), stage, self.host.clone()),
        })
    }

    fn try_encode(
        &self,
        node: Arc<dyn ExecutionPlan>,
        bytes: &mut Vec<u8>,
        converter: &dyn PhysicalProtoConverterExtension,
    ) -> PlanResult<()> {
        match node.downcast_ref::<StageExec>() {
            Some(exec) => bytes.extend(Encoded::Stage(exec.stage.clone()).to_bytes()?),
            None => self.ballista.try_encode(node, bytes, converter)?,
        }
        Ok(())
    }
}
