//! Variables, and functions that are defined in SQL.

mod calls;
mod functions;
mod variables;

use super::Builder;
use crate::error::Result;
use crate::plan::Routine;
use crate::session::Frame;

impl Builder<'_> {
    pub(super) async fn routine(&self, routine: Routine) -> Result<Option<Frame>> {
        match routine {
            Routine::Declare(declaration) => self.declare_variables(declaration).await?,
            Routine::Assign(names, rows) => self.assign(&names, &self.build(&rows).await?).await?,
            Routine::AssignValues(pairs) => self.assign_values(pairs).await?,
            Routine::DropVariable { name, must_exist } => self.drop_variable(&name, must_exist)?,
            Routine::Execute { text, into, using } => {
                return self.execute(text, &into, using).await;
            }
            Routine::CreateFunction { name, function, is_temporary, if_exists } => {
                let key = self.function_key(&name, is_temporary).await?;
                self.create_function(&key, function, if_exists).await?
            }
            Routine::DropFunction { name, is_temporary, must_exist } => {
                self.drop_function(&name, is_temporary, must_exist)?
            }
            Routine::ShowFunctions { kinds, database, pattern } => {
                return self.show_functions(kinds, database, pattern.as_deref()).await.map(Some);
            }
            Routine::DescribeFunction(name) => return self.describe_function(&name).map(Some),
        }
        Ok(None)
    }
}
