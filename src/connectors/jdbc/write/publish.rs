//! Putting staged rows in place: only if they are all there, and once, even if the reply is lost.

use std::sync::Arc;

use super::layout::Layout;
use super::options::WriteOptions;
use super::staging::enter;
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::dialect::Verdict;
use crate::connectors::jdbc::failure::{Refusable, despite_lost_connections};
use crate::error::{Error, Result};
use crate::plan::Field;

/// The commit's number in the ledger, which no partition has.
const COMMIT: i64 = -1;

/// What the commit does to the table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    Create,
    /// A new definition, with the new rows.
    Replace,
    /// The new rows, under the old definition.
    Refill,
    Append,
}

impl Change {
    pub fn keeps_table(self) -> bool {
        matches!(self, Self::Refill | Self::Append)
    }
}

#[derive(Clone)]
pub struct Publication {
    pub options: Arc<WriteOptions>,
    pub change: Change,
    /// Of the staging table.
    pub layout: Layout,
    pub fields: Vec<Field>,
    /// Whether the server can undo a change to the target's rows.
    pub has_transactions: bool,
}

/// Retells the failure of a commit that the server may have carried out.
pub fn in_doubt(error: &Error) -> Error {
    Error::External(format!(
        "{error} The write may have been committed, so look at the table before you repeat it."
    ))
}

impl Publication {
    /// The staging table. The names of the write's other tables start with it.
    pub fn stem(&self) -> &str {
        &self.layout.table
    }

    /// `rows` is what the tasks say that they have staged.
    pub async fn run(&self, rows: u64) -> Result<()> {
        let can_repeat = self.has_transactions || !self.change.keeps_table();
        match self.try_once(rows, false).await {
            Err(Error::Restart(_)) if can_repeat => {
                match despite_lost_connections(|| self.try_once(rows, true)).await {
                    Err(error @ Error::DataLoss(_)) => Err(error),
                    outcome => outcome.map_err(|error| in_doubt(&error)),
                }
            }
            Err(error @ Error::Restart(_)) => Err(in_doubt(&error)),
            outcome => outcome,
        }
    }

    /// Does nothing if an earlier try has succeeded.
    async fn try_once(&self, rows: u64, is_repeat: bool) -> Result<()> {
        let mut connection = self.layout.begin().await?;
        connection.wait_without_limit();
        let dialect = connection.dialect();
        // This also waits for an earlier try that the server is still at.
        let is_entered = !enter(&mut connection, self.stem(), COMMIT).await?;
        // The entry may have been committed before the work, or lost in a crash after it. Then
        // it takes the staging table to tell, which the work uses up.
        if !is_entered || dialect.commits_early(self.change) {
            match self.count_staged(&mut connection).await? {
                None if is_repeat => {}
                Some(staged) if staged == rows => dialect.publish(&mut connection, self).await?,
                staged => {
                    return Err(Error::DataLoss(format!(
                        "{rows} rows were staged for {}, but {} are there now, so the table was \
                         left as it was. The server may have crashed or failed over. Write again.",
                        self.options,
                        staged.unwrap_or(0)
                    )));
                }
            }
        }
        connection.close().await;
        Ok(())
    }

    /// `None` if the table is gone.
    async fn count_staged(&self, connection: &mut Connection) -> Result<Option<u64>> {
        let count = connection.dialect().count_staged(self);
        let counted = connection.first(&count).await.unless(Verdict::MissingTable)?;
        counted.map(|row| row.at(0).parse().map_err(Error::internal)).transpose()
    }
}
