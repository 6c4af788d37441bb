//! SHOW and DESCRIBE.

use sqlparser::tokenizer::Token;

use super::reader::Reader;
use crate::error::{Error, Result};
use crate::plan::{Listing, Name};

/// What else Spark can describe.
const UNDESCRIBED: &str = "PROCEDURE|CATALOG";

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
            () if self.take("SHOW TABLE EXTENDED") => {
                let database = self.database()?;
                self.require("LIKE")?;
                let pattern = self.string()?;
                self.refuse("PARTITION", "SHOW TABLE EXTENDED")?;
                Listing::TableDetails { database, pattern }
            }
            () if self.take("SHOW TBLPROPERTIES") => {
                let (name, mut key) = (self.name()?, None);
                if self.parser.consume_token(&Token::LParen) {
                    key = Some(self.key()?);
                    self.expect(&Token::RParen)?;
                }
                Listing::Properties { name, key }
            }
            () if self.take("SHOW CREATE TABLE") => {
                Listing::Definition { name: self.name()?, as_serde: self.take("AS SERDE") }
            }
            () if self.take("SHOW CURRENT NAMESPACE|SHOW CURRENT DATABASE|SHOW CURRENT SCHEMA") => {
                Listing::CurrentDatabase
            }
            () if self.take("SHOW CATALOGS") => Listing::Catalogs { pattern: self.pattern()? },
            () if self.take("DESCRIBE|DESC") => self.description()?,
            () => return Ok(None),
        }))
    }

    pub fn database(&mut self) -> Result<Option<Name>> {
        self.after("FROM|IN", Self::name)
    }

    pub fn pattern(&mut self) -> Result<Option<String>> {
        (self.take("LIKE") || self.is_at_string()).then(|| self.string()).transpose()
    }

    fn description(&mut self) -> Result<Listing> {
        if self.take("QUERY") || self.peek("SELECT|WITH|VALUES").is_some() {
            return Ok(Listing::QueryColumns(self.query()?));
        }
        if self.take_before_name("DATABASE|SCHEMA|NAMESPACE") {
            let is_extended = self.take_before_name("EXTENDED");
            return Ok(Listing::Database { name: self.name()?, is_extended });
        }
        if let Some(kind) = self.peek(UNDESCRIBED)
            && self.take_before_name(kind)
        {
            return Err(Error::unsupported(format!("DESCRIBE {kind}")));
        }
        self.take_before_name("TABLE");
        let is_extended = self.take_before_name("EXTENDED|FORMATTED");
        let (name, partition) = (self.name()?, self.partition_with_values()?);
        self.refuse("AS JSON", "DESCRIBE")?;
        Ok(match self.is_at_end() || !partition.is_empty() {
            true => Listing::Table { name, partition, is_extended },
            false => Listing::Column { table: name, column: self.name()?, is_extended },
        })
    }

    /// With no name after it, such a word is the name.
    pub fn take_before_name(&mut self, words: &str) -> bool {
        matches!(self.parser.peek_nth_token_ref(1).token, Token::Word(_)) && self.take(words)
    }
}
