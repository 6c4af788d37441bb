//! SHOW and DESCRIBE.

use super::reader::Reader;
use crate::error::{Error, Result};
use crate::plan::{Listing, Name};

/// What else Spark can describe.
const UNDESCRIBED: &str =
    "EXTENDED|FORMATTED|DATABASE|SCHEMA|NAMESPACE|FUNCTION|PROCEDURE|CATALOG|HISTORY|DETAIL";

impl Reader<'_> {
    /// `None` if the statement is another.
    pub fn listing(&mut self) -> Result<Option<Listing>> {
        Ok(Some(match () {
            () if self.take("SHOW DATABASES|SHOW SCHEMAS|SHOW NAMESPACES") => {
                self.refuse("FROM|IN", "SHOW DATABASES")?;
                Listing::Databases { pattern: self.pattern()? }
            }
            () if self.take("SHOW TABLES") => {
                Listing::Tables { database: self.database()?, pattern: self.pattern()? }
            }
            () if self.take("SHOW VIEWS") => {
                Listing::Views { database: self.database()?, pattern: self.pattern()? }
            }
            () if self.take("SHOW PARTITIONS") => {
                Listing::Partitions(self.name()?, self.partition_with_values()?)
            }
            () if self.take("SHOW COLUMNS FROM|SHOW COLUMNS IN") => {
                let table = self.name()?;
                Listing::ColumnNames([self.database()?.unwrap_or_default(), table].concat())
            }
            () if self.take("DESCRIBE|DESC") => self.description()?,
            () => return Ok(None),
        }))
    }

    fn database(&mut self) -> Result<Option<Name>> {
        self.after("FROM|IN", Self::name)
    }

    fn pattern(&mut self) -> Result<Option<String>> {
        (self.take("LIKE") || self.is_at_string()).then(|| self.string()).transpose()
    }

    fn description(&mut self) -> Result<Listing> {
        if self.take("QUERY") || self.peek("SELECT|WITH|VALUES").is_some() {
            return Ok(Listing::QueryColumns(self.query()?));
        }
        self.take("TABLE");
        let kind = self.peek(UNDESCRIBED);
        let name = self.name()?;
        // With nothing after it, such a word is the table's name.
        match (self.is_at_end(), kind.or(self.peek("PARTITION|AS JSON"))) {
            (true, _) => Ok(Listing::TableColumns(name)),
            (false, Some(kind)) => Err(Error::unsupported(format!("DESCRIBE {kind}"))),
            (false, None) => Err(Error::unsupported("DESCRIBE of one column")),
        }
    }
}
