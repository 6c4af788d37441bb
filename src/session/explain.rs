//! A DataFrame's plans as text. Sources list their files for it, but no row is read.

use super::Frame;
use crate::error::Result;
use crate::events::Job;
use crate::execute::plan_physical;
use crate::logical::{RowEstimates, print};
use crate::optimize::estimate_rows;
use crate::plan::ExplainMode;

fn section(title: &str, text: &str) -> String {
    format!("== {title} Plan ==\n{text}\n")
}

impl Frame {
    pub async fn explain(&self, mode: ExplainMode, job: &Job) -> Result<String> {
        job.unless_cancelled(self.explanation(mode, job)).await
    }

    async fn explanation(&self, mode: ExplainMode, job: &Job) -> Result<String> {
        let (relation, task) = (self.relation()?, self.session.task(job));
        let optimized = self.session.optimized_plan(&relation, &task).await?;
        let physical = plan_physical(&optimized, &task).await?;
        let estimates = estimate_rows(&optimized, &task).await;
        let mut text = String::new();
        if mode == ExplainMode::Extended {
            // A step is resolved as soon as it is taken, so there is no earlier form to show.
            let resolved = print(&relation.resolved_plan(), &RowEstimates::default());
            let fields = relation.fields().into_iter();
            let fields: Vec<_> =
                fields.map(|it| format!("{}: {}", it.name, it.data_type)).collect();
            text += &section("Parsed Logical", &resolved);
            text += &section("Analyzed Logical", &format!("{}\n{resolved}", fields.join(", ")));
        }
        if matches!(mode, ExplainMode::Extended | ExplainMode::Cost) {
            text += &section("Optimized Logical", &print(&optimized, &estimates));
        }
        if mode == ExplainMode::Codegen {
            text += "Found 0 WholeStageCodegen subtrees.\n";
        }
        let physical = match mode {
            ExplainMode::Formatted => physical.print_formatted(&estimates),
            _ => physical.print(&estimates),
        };
        Ok(text + &section("Physical", &physical))
    }
}
