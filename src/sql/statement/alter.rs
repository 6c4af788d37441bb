//! ALTER, COMMENT ON, MSCK REPAIR and ANALYZE.

use sqlparser::tokenizer::Token;

use super::parse_expr;
use super::reader::Reader;
use crate::error::{Error, Result};
use crate::plan::{
    Analysis, COMMENT_KEY, ColumnChange, DatabaseChange, Field, PartitionChange, PropertyChange,
    Statement, TableChange, ViewChange, not_for_files,
};
use crate::sql::types::parse_columns;

impl Reader<'_> {
    /// `None` if the statement is another.
    pub fn alteration(&mut self) -> Result<Option<Statement>> {
        Ok(Some(match () {
            () if self.take("ALTER TABLE") => {
                Statement::AlterTable(self.name()?, self.table_change()?)
            }
            () if self.take("ALTER VIEW") => {
                Statement::AlterView(self.name()?, self.view_change()?)
            }
            () if self.take("ALTER DATABASE|ALTER SCHEMA|ALTER NAMESPACE") => {
                Statement::AlterDatabase(self.name()?, self.database_change()?)
            }
            () if self.take("COMMENT ON TABLE") => {
                Statement::AlterTable(self.name()?, TableChange::Properties(self.new_comment()?))
            }
            () if self.take("COMMENT ON DATABASE|COMMENT ON SCHEMA|COMMENT ON NAMESPACE") => {
                let name = self.name()?;
                Statement::AlterDatabase(name, DatabaseChange::Properties(self.new_comment()?))
            }
            () if self.take("MSCK REPAIR TABLE|REPAIR TABLE") => {
                let name = self.name()?;
                let (adds, drops) = match () {
                    () if self.take("DROP PARTITIONS") => (false, true),
                    () if self.take("ADD PARTITIONS") => (true, false),
                    () => (true, self.take("SYNC PARTITIONS")),
                };
                let repair = PartitionChange::Repair { adds, drops };
                Statement::AlterTable(name, TableChange::Partitions(repair))
            }
            () if self.take("ANALYZE TABLE") => {
                Statement::Analyze(self.name()?, self.partition()?, self.analysis()?)
            }
            () if self.take("ANALYZE TABLES") => {
                Statement::AnalyzeAll(self.database()?.unwrap_or_default(), self.analysis()?)
            }
            () => return Ok(None),
        }))
    }

    fn new_comment(&mut self) -> Result<PropertyChange> {
        self.require("IS")?;
        let text = (!self.take("NULL")).then(|| self.string()).transpose()?;
        Ok(PropertyChange(vec![(COMMENT_KEY.to_owned(), text)]))
    }

    fn analysis(&mut self) -> Result<Analysis> {
        self.require("COMPUTE STATISTICS")?;
        Ok(match () {
            () if self.take("NOSCAN") => Analysis::Size,
            () if self.take("FOR ALL COLUMNS") => Analysis::Rows(Vec::new()),
            () => {
                let columns = self.after("FOR COLUMNS", |reader| reader.separated(Self::word))?;
                Analysis::Rows(columns.unwrap_or_default())
            }
        })
    }

    /// `set` and `unset` are the phrases that start each.
    fn property_change(&mut self, set: &str, unset: &str) -> Result<Option<PropertyChange>> {
        if let Some(pairs) = self.after(set, Self::pairs)? {
            return Ok(Some(PropertyChange::setting(pairs)));
        }
        self.after(unset, |reader| {
            // Spark passes over a key that is not set, either way.
            reader.take("IF EXISTS");
            reader.list(|reader| Ok((reader.key()?, None))).map(PropertyChange)
        })
    }

    fn table_properties(&mut self) -> Result<Option<PropertyChange>> {
        self.property_change("SET TBLPROPERTIES", "UNSET TBLPROPERTIES")
    }

    fn database_change(&mut self) -> Result<DatabaseChange> {
        let (set, unset) =
            ("SET DBPROPERTIES|SET PROPERTIES", "UNSET DBPROPERTIES|UNSET PROPERTIES");
        match self.property_change(set, unset)? {
            Some(change) => Ok(DatabaseChange::Properties(change)),
            None if self.take("SET LOCATION") => Ok(DatabaseChange::Location(self.string()?)),
            None => Err(self.unsupported("ALTER DATABASE ...")),
        }
    }

    fn view_change(&mut self) -> Result<ViewChange> {
        Ok(match () {
            () if self.take("RENAME TO") => ViewChange::Rename(self.name()?),
            () if let Some(change) = self.table_properties()? => ViewChange::Properties(change),
            () if self.take("WITH SCHEMA") => ViewChange::SchemaMode(self.schema_mode()?),
            () => {
                self.take("AS");
                ViewChange::Query { text: self.rest_of_text(), tree: self.query()? }
            }
        })
    }

    fn table_change(&mut self) -> Result<TableChange> {
        if let Some(change) = self.partition_change()? {
            return Ok(TableChange::Partitions(change));
        }
        Ok(match () {
            () if self.peek("REPLACE COLUMNS").is_some() => {
                return Err(not_for_files("REPLACE COLUMNS"));
            }
            () if self.take("RENAME COLUMN") => {
                let old = self.whole_column()?;
                self.require("TO")?;
                TableChange::RenameColumn(old, self.word()?)
            }
            () if self.take("DROP COLUMNS|DROP COLUMN") => {
                let must_exist = !self.take("IF EXISTS");
                TableChange::DropColumns { names: self.items(Self::whole_column)?, must_exist }
            }
            () if self.take("ADD CONSTRAINT") => self.check_constraint()?,
            () if self.take("DROP CONSTRAINT") => TableChange::DropConstraint {
                must_exist: !self.take("IF EXISTS"),
                name: self.word()?,
            },
            () if self.take("RENAME TO") => TableChange::Rename(self.name()?),
            () if let Some(change) = self.table_properties()? => TableChange::Properties(change),
            () if self.take("ADD COLUMNS|ADD COLUMN") => {
                TableChange::AddColumns(match self.columns()? {
                    columns if columns.is_empty() => parse_columns(&self.take_rest())?,
                    columns => columns,
                })
            }
            () if self.take("ALTER COLUMN|CHANGE COLUMN|ALTER|CHANGE") => {
                TableChange::Columns(self.separated(Self::column_change)?)
            }
            () if self.take("SET LOCATION") => TableChange::Location(self.string()?),
            () if self.take("SET SERDEPROPERTIES") => {
                TableChange::Serde { class: None, properties: self.pairs()? }
            }
            () if self.take("SET SERDE") => TableChange::Serde {
                class: Some(self.string()?),
                properties: self.after("WITH SERDEPROPERTIES", Self::pairs)?.unwrap_or_default(),
            },
            () => return Err(self.unsupported("ALTER TABLE ...")),
        })
    }

    fn check_constraint(&mut self) -> Result<TableChange> {
        let name = self.word()?;
        self.refuse("PRIMARY KEY|FOREIGN KEY|UNIQUE", "ADD CONSTRAINT")?;
        self.require("CHECK")?;
        let text = self.take_rest();
        match text.strip_prefix('(').and_then(|text| text.strip_suffix(')')) {
            Some(inner) => {
                parse_expr(inner).map(|_| TableChange::AddConstraint(name, inner.trim().to_owned()))
            }
            None => self.expected("nothing but a condition in brackets"),
        }
    }

    fn whole_column(&mut self) -> Result<String> {
        let name = <[String; 1]>::try_from(self.name()?);
        name.map(|[name]| name).map_err(|_| not_for_files("change a field inside a column"))
    }

    fn column_change(&mut self) -> Result<(String, ColumnChange)> {
        let name = self.whole_column()?;
        let definition = |text: &str| match <[Field; 1]>::try_from(parse_columns(text)?) {
            Ok([field]) => Ok(field),
            Err(_) => Err(Error::unsupported("a column after one whose type is given")),
        };
        let change = match () {
            () if let Some(words) = self.peek("FIRST|AFTER") => return Err(not_for_files(words)),
            () if self.take("SET NOT NULL") => ColumnChange::Nullable(false),
            () if self.take("DROP NOT NULL") => ColumnChange::Nullable(true),
            () if self.take("COMMENT") => ColumnChange::Comment(Some(self.string()?)),
            () if self.take("DROP COMMENT") => ColumnChange::Comment(None),
            () if self.take("DROP DEFAULT") => ColumnChange::Default(None),
            () if self.take("SET DEFAULT") => {
                let text = self.take_rest();
                ColumnChange::Default(Some(parse_expr(&text).map(|_| text)?))
            }
            () if self.take("TYPE") => {
                let field = definition(&format!("name {}", self.take_rest()))?;
                ColumnChange::Definition(Field { name: name.clone(), ..field })
            }
            () => ColumnChange::Definition(definition(&self.take_rest())?),
        };
        Ok((name, change))
    }

    fn partition_change(&mut self) -> Result<Option<PartitionChange>> {
        Ok(Some(match () {
            () if self.take("RECOVER PARTITIONS") => {
                PartitionChange::Repair { adds: true, drops: false }
            }
            () if self.peek("ADD PARTITION|ADD IF").is_some() && self.take("ADD") => {
                let (must_be_new, mut partitions) = (!self.take("IF NOT EXISTS"), Vec::new());
                while partitions.is_empty() || !self.is_at_end() {
                    let partition = self.required_partition()?;
                    partitions.push((partition, self.after("LOCATION", Self::string)?));
                    let _optional = self.parser.consume_token(&Token::Comma);
                }
                PartitionChange::Add { partitions, must_be_new }
            }
            () if self.peek("DROP PARTITION|DROP IF").is_some() && self.take("DROP") => {
                let must_exist = !self.take("IF EXISTS");
                let partitions = self.separated(Self::required_partition)?;
                // There is no trash, so files always go for good.
                self.take("PURGE");
                PartitionChange::Drop { partitions, must_exist }
            }
            () if self.peek("PARTITION").is_some() => match self.required_partition()? {
                old if self.take("RENAME TO") => {
                    PartitionChange::Rename(old, self.required_partition()?)
                }
                old if self.take("SET LOCATION") => PartitionChange::Relocate(old, self.string()?),
                _ => return Err(self.unsupported("ALTER TABLE ... PARTITION (...)")),
            },
            () => return Ok(None),
        }))
    }
}
