//! What `java.sql` does for a script: statements, batches, results and transactions on one
//! connection, which is never opened again once it is lost.

mod batch;
mod exception;
mod handle;
mod results;
mod session;
mod sql;
mod statement;
mod values;

pub use exception::{Exception, Fault, Misuse, Thrown};
pub use handle::{Client, Listed, Listing, Stop};
pub use results::{Kind, Nested, ResultColumn, ResultRows};
pub use session::{Context, Fact, Mode, Savepoint};
pub use sql::{Call, Sql};
pub use statement::{Execution, Expected, Limits, Produced, Statement};
pub use values::{Argument, Value, instant_of, local_text, sql_type};
