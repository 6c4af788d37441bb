//! A request as PostgreSQL's messages.
//!
//! A statement is unnamed and has one Sync, at its end. A pooler may give the server's connection
//! to another client at each Sync.

use std::io;

use bytes::{BufMut, BytesMut};
use postgres_protocol::IsNull;
use postgres_protocol::message::frontend::{self, BindError, CopyData};

use crate::connectors::jdbc::link::{Format, LinkError, Linked, Parameter, Refusal, Request};

const UNNAMED: &str = "";
const STATEMENT: u8 = b'S';
const PORTAL: u8 = b'P';
const ALL_ROWS: i32 = 0;
/// The server starts on a message only once it has all of it.
const COPY_MESSAGE_BYTES: usize = 64 << 10;
const INVALID_PARAMETER_VALUE: &str = "22023";

const INFERRED: u32 = 0;
const BYTEA: u32 = 17;
const INT8: u32 = 20;
const TEXT: u32 = 25;
const FLOAT8: u32 = 701;

pub fn encode(request: Request<'_>) -> Linked<BytesMut> {
    let mut output = BytesMut::new();
    write(request, &mut output).map_err(|cause| {
        let message =
            format!("A statement cannot hold a zero byte or more than 65,535 parameters ({cause})");
        LinkError::Refused(Refusal::by_client(INVALID_PARAMETER_VALUE, message))
    })?;
    Ok(output)
}

fn write(request: Request<'_>, output: &mut BytesMut) -> io::Result<()> {
    match request {
        Request::Script(sql) => frontend::query(sql, output)?,
        Request::Statement { sql, parameters, format } => {
            execute(sql, [parameters], format, output)?
        }
        Request::Batch { sql, rows } => {
            execute(sql, rows.iter().map(Vec::as_slice), Format::Text, output)?
        }
        Request::Describe(sql) => {
            frontend::parse(UNNAMED, sql, [], output)?;
            frontend::describe(STATEMENT, UNNAMED, output)?;
            frontend::sync(output);
        }
        // If the server refuses the statement, it ignores the data.
        Request::Copy { sql, data } => {
            output.reserve(sql.len() + data.len() + data.len() / 1024 + 64);
            frontend::query(sql, output)?;
            for piece in data.chunks(COPY_MESSAGE_BYTES) {
                CopyData::new(piece)?.write(output);
            }
            frontend::copy_done(output);
        }
    }
    Ok(())
}

/// Once for each row of parameters. The statement is parsed again whenever their types change.
fn execute<'a>(
    sql: &str,
    rows: impl IntoIterator<Item = &'a [Parameter]>,
    format: Format,
    output: &mut BytesMut,
) -> io::Result<()> {
    let mut parsed_for: Option<&[Parameter]> = None;
    for parameters in rows {
        let types = parameters.iter().map(type_id);
        if parsed_for.is_none_or(|others| others.iter().map(type_id).ne(types.clone())) {
            frontend::parse(UNNAMED, sql, types, output)?;
            parsed_for = Some(parameters);
        }
        bind(parameters, format, output)?;
        frontend::describe(PORTAL, UNNAMED, output)?;
        frontend::execute(UNNAMED, ALL_ROWS, output)?;
    }
    frontend::sync(output);
    Ok(())
}

fn type_id(parameter: &Parameter) -> u32 {
    match parameter {
        Parameter::Null => INFERRED,
        Parameter::Integer(_) => INT8,
        Parameter::Double(_) => FLOAT8,
        Parameter::Text(_) => TEXT,
        Parameter::Bytes(_) => BYTEA,
        Parameter::Typed { type_id, .. } => *type_id,
    }
}

fn bind(parameters: &[Parameter], format: Format, output: &mut BytesMut) -> io::Result<()> {
    let is_binary = |parameter: &Parameter| {
        matches!(parameter, Parameter::Integer(_) | Parameter::Double(_) | Parameter::Bytes(_))
    };
    let bound = frontend::bind(
        UNNAMED,
        UNNAMED,
        parameters.iter().map(|parameter| i16::from(is_binary(parameter))),
        parameters,
        |parameter, output| Ok(put_value(parameter, output)),
        [i16::from(format == Format::Binary)],
        output,
    );
    bound.map_err(|cause| match cause {
        BindError::Conversion(cause) => io::Error::other(cause),
        BindError::Serialization(cause) => cause,
    })
}

fn put_value(parameter: &Parameter, output: &mut BytesMut) -> IsNull {
    match parameter {
        Parameter::Null | Parameter::Typed { text: None, .. } => return IsNull::Yes,
        Parameter::Integer(number) => output.put_i64(*number),
        Parameter::Double(bits) => output.put_u64(*bits),
        Parameter::Text(text) | Parameter::Typed { text: Some(text), .. } => {
            output.put_slice(text.as_bytes())
        }
        Parameter::Bytes(bytes) => output.put_slice(bytes),
    }
    IsNull::No
}
