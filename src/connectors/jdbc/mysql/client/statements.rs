//! Prepared statements. The last few stay prepared, since a bulk `INSERT` repeats.

use bytes::BufMut;
use mysql_common::constants::{ColumnType, Command};
use mysql_common::io::{BufMutExt, ParseBuf};
use mysql_common::packets::StmtPacket;

use super::Client;
use crate::connectors::jdbc::link::{Heading, LinkError, Linked, Parameter, Refusal};
use crate::connectors::jdbc::socket::malformed;

const KEPT: usize = 4;
const WRONG_PARAMETER_COUNT: &str = "07001";

pub struct Prepared {
    sql: String,
    id: u32,
    parameters: usize,
}

impl Client {
    async fn prepare(&mut self, sql: &str) -> Linked<(Prepared, Vec<Heading>)> {
        self.packets.command(Command::COM_STMT_PREPARE, sql.as_bytes()).await?;
        let reply = self.packets.reply().await?;
        let reply: StmtPacket = ParseBuf(&reply).parse(()).map_err(malformed)?;
        let parameters = self.headings(reply.num_params().into()).await?.len();
        let headings = self.headings(reply.num_columns().into()).await?;
        Ok((Prepared { sql: sql.to_owned(), id: reply.statement_id(), parameters }, headings))
    }

    /// The server does not answer this.
    async fn close_statement(&mut self, statement: Prepared) -> Linked<()> {
        self.packets.command(Command::COM_STMT_CLOSE, &statement.id.to_le_bytes()).await
    }

    pub(super) async fn close_statements_beyond(&mut self, kept: usize) -> Linked<()> {
        while self.prepared.len() > kept {
            let oldest = self.prepared.remove(0);
            self.close_statement(oldest).await?;
        }
        Ok(())
    }

    pub(super) async fn describe(&mut self, sql: &str) -> Linked<Vec<Heading>> {
        let (statement, headings) = self.prepare(sql).await?;
        self.close_statement(statement).await?;
        Ok(headings)
    }

    /// Once for each row of parameters.
    pub(super) async fn execute(&mut self, sql: &str, rows: &[&[Parameter]]) -> Linked<()> {
        let statement = match self.prepared.iter().position(|statement| statement.sql == sql) {
            Some(position) => self.prepared.remove(position),
            None => {
                self.close_statements_beyond(KEPT - 1).await?;
                self.prepare(sql).await?.0
            }
        };
        let (id, needed) = (statement.id, statement.parameters);
        self.prepared.push(statement);
        if let Some(row) = rows.iter().find(|row| row.len() != needed) {
            let message = format!("The statement has {needed} parameters, not {}", row.len());
            return Err(LinkError::Refused(Refusal::by_client(WRONG_PARAMETER_COUNT, message)));
        }
        let executions = rows.iter().map(|parameters| execution(id, parameters)).collect();
        self.packets.start_each(executions).await
    }
}

/// Written here, since the library's values own their bytes and have no decimal.
fn execution(id: u32, parameters: &[Parameter]) -> Vec<u8> {
    const NO_CURSOR: u8 = 0;
    const ONCE: u32 = 1;
    const TYPES_FOLLOW: u8 = 1;
    let mut body = Vec::with_capacity(16 + 16 * parameters.len());
    body.put_u8(Command::COM_STMT_EXECUTE as u8);
    body.put_u32_le(id);
    body.put_u8(NO_CURSOR);
    body.put_u32_le(ONCE);
    if parameters.is_empty() {
        return body;
    }
    for eight in parameters.chunks(8) {
        let nulls = eight.iter().rev().map(|it| type_of(it) == ColumnType::MYSQL_TYPE_NULL);
        body.put_u8(nulls.fold(0, |bits, is_null| bits << 1 | u8::from(is_null)));
    }
    body.put_u8(TYPES_FOLLOW);
    for parameter in parameters {
        body.put_u16_le(type_of(parameter) as u16);
    }
    for parameter in parameters {
        match parameter {
            Parameter::Null | Parameter::Typed { text: None, .. } => {}
            Parameter::Integer(number) => body.put_i64_le(*number),
            Parameter::Double(bits) => body.put_u64_le(*bits),
            Parameter::Text(text) | Parameter::Typed { text: Some(text), .. } => {
                body.put_lenenc_str(text.as_bytes())
            }
            Parameter::Bytes(bytes) => body.put_lenenc_str(bytes),
        }
    }
    body
}

fn type_of(parameter: &Parameter) -> ColumnType {
    use ColumnType::*;
    match parameter {
        Parameter::Null | Parameter::Typed { text: None, .. } => MYSQL_TYPE_NULL,
        Parameter::Integer(_) => MYSQL_TYPE_LONGLONG,
        Parameter::Double(_) => MYSQL_TYPE_DOUBLE,
        Parameter::Bytes(_) => MYSQL_TYPE_BLOB,
        Parameter::Typed { type_id, .. } if *type_id == MYSQL_TYPE_NEWDECIMAL as u32 => {
            MYSQL_TYPE_NEWDECIMAL
        }
        Parameter::Text(_) | Parameter::Typed { .. } => MYSQL_TYPE_VAR_STRING,
    }
}
