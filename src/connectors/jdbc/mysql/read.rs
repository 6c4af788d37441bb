//! Reading from MySQL.

use std::sync::Arc;

use async_trait::async_trait;
use mysql_common::constants::ColumnType::{self, *};

use super::repeated_hours::RepeatedHours;
use super::{Form, MySql, connect, describe, keys, snapshot};
use crate::connectors::jdbc::column::{Column, Wire};
use crate::connectors::jdbc::connection::Connection;
use crate::connectors::jdbc::dialect::{
    Correction, Dialect, Reading, SharedSnapshot, Sharing, SplitQuery,
};
use crate::connectors::jdbc::failure::Outcome;
use crate::connectors::jdbc::link::{Heading, Parameter};
use crate::connectors::jdbc::relation::ranges;
use crate::connectors::jdbc::server::Server;
use crate::error::Result;
use crate::plan::DataType;

#[async_trait]
impl Reading for MySql {
    fn as_text(&self, column: &str) -> String {
        describe::as_text(column)
    }

    fn null_operand(&self, column: &Column) -> String {
        self.quote(&column.name)
    }

    fn constant_type(&self, of: &DataType) -> String {
        match of {
            DataType::Decimal(_, scale) => format!("DECIMAL(65, {scale})"),
            DataType::Date => "DATE".to_owned(),
            _ => "DATETIME(6)".to_owned(),
        }
    }

    fn is_sent_as(&self, heading: &Heading, wire: &Wire) -> bool {
        let Ok(kind) = ColumnType::try_from(heading.type_id as u8) else { return false };
        let form = match wire {
            Wire::MySql(form) => Some(form),
            _ => None,
        };
        match kind {
            MYSQL_TYPE_NULL => true,
            MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG
            | MYSQL_TYPE_LONGLONG | MYSQL_TYPE_YEAR => {
                matches!(form, Some(Form::Signed | Form::Unsigned | Form::Year | Form::Instant))
            }
            MYSQL_TYPE_FLOAT | MYSQL_TYPE_DOUBLE => form == Some(&Form::Float),
            MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => form == Some(&Form::Decimal),
            MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => form == Some(&Form::Date),
            MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => form == Some(&Form::DateTime),
            MYSQL_TYPE_TIME => form == Some(&Form::Time),
            _ => form.is_none(),
        }
    }

    async fn estimate_rows(
        &self,
        connection: &mut Connection,
        query: &str,
        parameters: &[Parameter],
    ) -> Outcome<u64> {
        keys::estimate_rows(connection, query, parameters).await
    }

    async fn even_ranges(
        &self,
        connection: &mut Connection,
        table: &str,
        rows: u64,
        pieces: u64,
    ) -> Result<Vec<String>> {
        let cuts = keys::key_cuts(connection, table, rows, pieces).await?;
        Ok(cuts.map(|(column, cuts)| ranges(&column, &cuts, true)).unwrap_or_default())
    }

    async fn share_snapshot(
        &self,
        connection: Connection,
        sharing: Sharing<'_>,
    ) -> Result<Option<SharedSnapshot>> {
        Ok(snapshot::readers(connection, sharing).await?.map(SharedSnapshot::Lent))
    }

    async fn begin_read(&self, server: &Arc<Server>, split: SplitQuery<'_>) -> Result<Connection> {
        let mut connection = Connection::open(server).await?;
        if let Some(statement) = &split.relation().init {
            connection.run(statement).await?;
            connection.run(connect::RESTORE_ENCODING).await?;
        }
        Ok(connection)
    }

    async fn end_read(&self, connection: &mut Connection, _: SplitQuery<'_>) -> Result<()> {
        // sessionInitStatement has opened it.
        if connection.link.is_in_transaction() {
            connection.run("COMMIT").await?;
        }
        Ok(())
    }

    async fn correction(
        &self,
        connection: &mut Connection,
        split: SplitQuery<'_>,
        columns: &[Column],
    ) -> Result<Option<Box<dyn Correction>>> {
        let hours = RepeatedHours::new(connection, split, columns).await?;
        Ok(hours.map(|hours| Box::new(hours) as Box<dyn Correction>))
    }
}
