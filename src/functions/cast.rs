//! Casts in expressions. Ours is a kernel, never `Expr::Cast`, which DataFusion would fold in a
//! branch that no row takes.

use datafusion::common::ScalarValue;

use super::kernel::{Args, Guarantees, Run};
use super::{Call, Function, Rules, Typed};
use crate::error::{Class, Result};
use crate::plan::DataType::{self, *};
use crate::plan::Literal;
use crate::values::cast::{Converter, Mode, castable, cuts_fields, may_give_null};
use crate::values::decimal::as_decimal;
use crate::values::text::{Style, text_array};
use crate::values::time::{self, Zone};

pub const CAST: &str = "cast";
pub const TRY_CAST: &str = "try_cast";

pub const FUNCTIONS: &[Function] = &[("$typed_literal", 1..=1, typed_literal)];

/// A cast that the user wrote.
pub fn cast(value: Typed, to: &DataType, null_on_error: bool, rules: &Rules) -> Result<Typed> {
    let keyword = if null_on_error { "TRY_CAST" } else { "CAST" };
    let name = format!("{keyword}({} AS {})", value.name, to.sql());
    // Spark leaves a cast to a nested type out of a column's name.
    let shown = if to.is_nested() && *to != Variant { value.name.clone() } else { name.clone() };
    let from = value.data_type.clone();
    let call =
        Call::new(if null_on_error { TRY_CAST } else { CAST }, vec![value], rules).named(name);
    if let Some(time) = named_time(&call, to) {
        return Ok(time?.named(call.name));
    }
    if !castable(&from, to, rules.ansi || null_on_error) {
        let condition = match (&from, to) {
            (Date, other) | (other, Date) if other.is_numeric() && rules.ansi => {
                "DATATYPE_MISMATCH.CAST_WITH_FUNC_SUGGESTION"
            }
            _ if castable(&from, to, false) && !null_on_error => {
                "DATATYPE_MISMATCH.CAST_WITH_CONF_SUGGESTION"
            }
            _ => "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION",
        };
        return Err(
            call.mismatch(condition, format!("{} cannot be cast to {}", from.sql(), to.sql()))
        );
    }
    let run: Run = match null_on_error {
        true => |args| run_in(Mode::Try, args),
        false => run,
    };
    convert(call.named(shown), to, run)
        .map(|result| Typed { nullable: result.nullable || null_on_error, ..result })
}

/// The date or time that a constant such as 'today' stands for. A zone may follow the word, and
/// changes nothing.
fn named_time(call: &Call, to: &DataType) -> Option<Result<Typed>> {
    let text = call.args[0].value().filter(|_| to.is_datetime())?.try_as_str()??;
    let now = |to| {
        implicit_cast(
            Typed::constant(
                ScalarValue::TimestampMicrosecond(Some(time::now()), Some("UTC".into())),
                Timestamp,
            ),
            to,
            call.rules,
        )
    };
    let day = |days: i32| {
        super::call("date_add", vec![now(&Date)?, Typed::constant(days, Integer)], call.rules)
    };
    let text = text.trim();
    let (word, zone) = text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
    let time = match word.to_lowercase().as_str() {
        _ if !zone.is_empty() && Zone::find(zone.trim_start()).is_none() => return None,
        "epoch" if *to == Timestamp => Ok(Typed::constant(0i64, Long)),
        "epoch" => Ok(Typed::constant("1970", String)),
        "now" if zone.is_empty() => now(&Timestamp),
        "today" => day(0),
        "tomorrow" => day(1),
        "yesterday" => day(-1),
        _ => return None,
    };
    Some(time.and_then(|time| implicit_cast(time, to, call.rules)))
}

/// A cast that coercion adds, which does not show in the column's name.
pub fn implicit_cast(value: Typed, to: &DataType, rules: &Rules) -> Result<Typed> {
    let name = value.name.clone();
    convert(Call::new(CAST, vec![value], rules).named(name), to, run)
}

fn convert(call: Call, to: &DataType, run: Run) -> Result<Typed> {
    let from = call.arg_type(0).clone();
    if from.to_arrow() == to.to_arrow() && !cuts_fields(&from, to) {
        return call.expression(to.clone(), |mut args| args.remove(0));
    }
    let raises = call.rules.ansi && call.function == CAST;
    let guarantees = Guarantees::keeping_null(never_fails(&from, to, raises));
    let result = call.kernel_with(guarantees, to.clone(), run)?;
    Ok(Typed { nullable: result.nullable || may_give_null(&from, to), ..result })
}

/// Whether one type of exact numbers holds every value of another.
pub fn keeps_every_value(from: &DataType, to: &DataType) -> bool {
    let is_fraction_lost = matches!(from, Decimal(..)) && to.is_integral();
    as_decimal(from).zip(as_decimal(to)).is_some_and(|((digits, scale), (to_digits, to_scale))| {
        !is_fraction_lost && to_scale >= scale && to_digits - to_scale >= digits - scale
    })
}

/// `raises` says whether a value that does not convert is an error, or null.
fn never_fails(from: &DataType, to: &DataType, raises: bool) -> bool {
    let is_plain = |it: &DataType| it.is_numeric() || matches!(it, Boolean | String | Date);
    match (from, to) {
        (Null, _) | (Timestamp | TimestampNtz, Date | String) => true,
        (_, Float | Double) if from.is_numeric() => true,
        (_, String) => is_plain(from),
        _ => keeps_every_value(from, to) || (!raises && is_plain(from) && is_plain(to)),
    }
}

fn run(args: &Args) -> Result<arrow::array::ArrayRef> {
    run_in(args.rules.mode(), args)
}

fn run_in(mode: Mode, args: &Args) -> Result<arrow::array::ArrayRef> {
    let (values, from, zone) = (args.array(0)?, &args.types[0], &args.rules.zone);
    if args.rules.legacy.bracketed_casts
        && from.is_nested()
        && *from != Variant
        && *args.output == String
    {
        return text_array(&values, from, Style::BracketedCast, zone);
    }
    Converter { mode, zone }.convert(&values, from, args.output)
}

/// `DATE '2024-03-09'` and the like, whose argument is the cast of the text.
fn typed_literal(call: Call) -> Result<Typed> {
    let Some(value) = call.args[0].value().filter(|value| !value.is_null()) else {
        return Err(Class::Parse.error(
            "INVALID_TYPED_LITERAL",
            format!("The literal in {} is invalid.", call.args[0].name),
        ));
    };
    Typed::literal(
        &Literal { value: value.clone(), data_type: call.arg_type(0).clone() },
        call.rules,
    )
}
