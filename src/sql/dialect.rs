//! Spark's SQL syntax, where sqlparser's own Spark dialect departs from it.

use std::cell::Cell;

use sqlparser::ast::{
    CastKind, DataType, DateTimeField, Expr, ExtractSyntax, Function, FunctionArg, FunctionArgExpr,
    FunctionArgumentList, FunctionArguments, Ident, ObjectName, TypedString, UnaryOperator,
    WindowSpec, WindowType,
};
use sqlparser::dialect::{Dialect, GenericDialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use super::keywords::keyword_of;
use super::name_parts;
use super::respell::UNSIGNED_SHIFT;
use crate::plan::TABLE_ARGUMENT;

/// Marks the expression that holds an interval's text.
pub const INTERVAL_PREFIX: &str = "interval#";
const INTERVAL_UNITS: [&str; 9] =
    ["year", "month", "week", "day", "hour", "minute", "second", "millisecond", "microsecond"];

macro_rules! enable {
    ($($flag:ident)*) => {
        $(fn $flag(&self) -> bool {
            true
        })*
    };
}

#[derive(Debug, Default)]
pub struct Spark {
    /// How many more expressions the parser may begin. It tries a second reading where the first
    /// fails, so a mistake inside nested calls would take exponential time.
    attempts: Cell<usize>,
}

impl Spark {
    pub fn for_tokens(count: usize) -> Self {
        Self { attempts: Cell::new(20_000 + 32 * count) }
    }

    pub fn has_given_up(&self) -> bool {
        self.attempts.get() == 0
    }
}

impl Dialect for Spark {
    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '`'
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_'
    }

    enable! {
        supports_bang_not_operator
        supports_bitwise_shift_operators
        supports_comma_separated_trim
        supports_comment_optimizer_hint
        supports_cross_join_constraint
        supports_cte_without_as
        supports_filter_during_aggregation
        supports_from_first_select
        supports_group_by_with_modifier
        supports_lambda_functions
        supports_nested_comments
        supports_parens_around_table_factor
        supports_table_versioning
        supports_select_item_multi_column_alias
        supports_select_wildcard_except
        // Without this, a star among a function's arguments takes no EXCEPT.
        supports_select_wildcard_exclude
        supports_string_literal_backslash_escape
        supports_string_literal_concatenation
        supports_values_as_table_factor
        supports_window_clause_named_window_reference
        supports_window_function_null_treatment_arg
    }

    /// sqlparser's own, but that a comparison binds more tightly than BETWEEN and IN.
    fn prec_value(&self, precedence: Precedence) -> u8 {
        GenericDialect.prec_value(match precedence {
            Precedence::Between => Precedence::Like,
            other => other,
        })
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        let like = match &parser.peek_token_ref().token {
            // sqlparser binds `||` like `*`.
            Token::StringConcat => Precedence::PlusMinus,
            // This stands for `DIV`.
            Token::Word(word) if word.keyword == Keyword::XOR => Precedence::MulDivModOp,
            // Shifts lie between `+` and `&`, which is where sqlparser puts XOR.
            Token::ShiftLeft | Token::ShiftRight => Precedence::Xor,
            Token::CustomBinaryOperator(name) if name == UNSIGNED_SHIFT => Precedence::Xor,
            Token::CustomBinaryOperator(_) => Precedence::Is,
            // A path into a variant binds as tightly as a cast.
            Token::Colon
                if matches!(
                    parser.peek_nth_token_ref(1).token,
                    Token::Word(_) | Token::LBracket
                ) =>
            {
                Precedence::DoubleColon
            }
            _ => return None,
        };
        Some(Ok(self.prec_value(like)))
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        self.attempts.update(|left| left.saturating_sub(1));
        if self.has_given_up() {
            // The one error after which sqlparser tries nothing else.
            return Some(Err(ParserError::RecursionLimitExceeded));
        }
        if parser.consume_token(&Token::Tilde) {
            // sqlparser would read `~a * b` as `~(a * b)`.
            let operand = parser.parse_subexpr(self.prec_value(Precedence::MulDivModOp));
            let op = UnaryOperator::BitwiseNot;
            return Some(operand.map(|operand| Expr::UnaryOp { op, expr: Box::new(operand) }));
        }
        if parser.consume_tokens(&[Token::LParen, Token::RParen]) {
            // The empty grouping set.
            return Some(Ok(Expr::Tuple(Vec::new())));
        }
        if is_row_with_names(parser) {
            return Some(parse_members(parser));
        }
        let Token::Word(word) = &parser.peek_token_ref().token else { return None };
        let name = word.quote_style.is_none().then(|| word.value.to_lowercase())?;
        let [_, next, third, fourth] = parser.peek_tokens();
        let is_word = |token: &Token, keywords: &[Keyword]| matches!(token, Token::Word(word) if keywords.contains(&word.keyword));
        Some(match (name.as_str(), next) {
            ("cast", Token::LParen) => parse_cast(parser, CastKind::Cast),
            ("try_cast", Token::LParen) => parse_cast(parser, CastKind::TryCast),
            ("interval", _) => Ok(parse_interval(parser)),
            ("extract", Token::LParen) if is_word(&fourth, &[Keyword::FROM]) => {
                parse_extract(parser)
            }
            ("exists", Token::LParen)
                if third == Token::LParen
                    || is_word(&third, &[Keyword::SELECT, Keyword::WITH, Keyword::VALUES]) =>
            {
                return None;
            }
            ("table", Token::LParen) => parse_table_argument(parser),
            ("struct", Token::LParen) if third != Token::Mul => parse_struct(parser),
            ("array" | "exists" | "map" | "struct", Token::LParen) => parse_plain_call(parser),
            (
                "date" | "time" | "timestamp" | "timestamp_ltz" | "timestamp_ntz",
                Token::SingleQuotedString(_) | Token::DoubleQuotedString(_),
            ) => parse_typed_string(parser),

            // sqlparser would insist on the call.
            ("array" | "overlay" | "struct" | "substr" | "substring" | "trim", next)
                if next != Token::LParen =>
            {
                Ok(Expr::Identifier(Ident::new(parser.next_token().to_string())))
            }
            _ => return None,
        })
    }
}

/// Keeps the target type as text, for the one parser of Spark's types.
fn parse_cast(parser: &mut Parser, kind: CastKind) -> Result<Expr, ParserError> {
    parser.advance_token();
    parser.advance_token();
    let expr = Box::new(parser.parse_expr()?);
    parser.expect_keyword_is(Keyword::AS)?;
    let data_type = named_type(text_until_closed(parser)?);
    Ok(Expr::Cast { kind, expr, data_type, array: false, format: None })
}

/// The text up to the bracket that closes the one just taken, which is taken too.
pub fn text_until_closed(parser: &mut Parser) -> Result<String, ParserError> {
    let (mut words, mut depth) = (Vec::new(), 0);
    loop {
        let next = parser.next_token();
        match next.token {
            Token::RParen if depth == 0 => return Ok(words.join(" ")),
            Token::RParen => depth -= 1,
            Token::LParen => depth += 1,
            Token::EOF => return parser.expected(")", next),
            _ => {}
        }
        words.push(spelling(&next.token));
    }
}

/// The text from which a token is read again.
pub fn spelling(token: &Token) -> String {
    match token {
        Token::Word(word) if word.quote_style.is_some() => {
            format!("`{}`", word.value.replace('`', "``"))
        }
        other => other.to_string(),
    }
}

fn is_amount(token: &Token) -> bool {
    matches!(token, Token::Number(..) | Token::SingleQuotedString(_) | Token::DoubleQuotedString(_))
}

pub fn is_unit(token: &Token) -> bool {
    let Token::Word(word) = token else { return false };
    let unit = word.value.to_lowercase();
    word.quote_style.is_none() && INTERVAL_UNITS.contains(&unit.strip_suffix('s').unwrap_or(&unit))
}

/// How many tokens the next part of an interval has, such as `-2 days` or `TO SECOND`.
fn interval_part(parser: &Parser, is_first: bool) -> Option<usize> {
    let tokens: [Token; 3] = parser.peek_tokens();
    let sign = usize::from(matches!(tokens[0], Token::Minus | Token::Plus));
    match &tokens[sign..] {
        [amount, unit, ..] if is_amount(amount) && is_unit(unit) => Some(sign + 2),
        [amount, ..] if is_first && is_amount(amount) => Some(sign + 1),
        [Token::Word(to), unit, _] if !is_first && to.keyword == Keyword::TO && is_unit(unit) => {
            Some(2)
        }
        _ => None,
    }
}

/// Keeps an interval as text, for the one parser of those. With no amount, INTERVAL is a name.
fn parse_interval(parser: &mut Parser) -> Expr {
    let (first, mut words) = (parser.next_token().to_string(), Vec::new());
    while let Some(length) = interval_part(parser, words.is_empty()) {
        words.extend((0..length).map(|_| parser.next_token().to_string()));
    }
    if words.is_empty() {
        return Expr::Identifier(Ident::new(first));
    }
    let value = Box::new(Expr::Identifier(Ident::new(words.join(" "))));
    Expr::Prefixed { prefix: Ident::new(INTERVAL_PREFIX), value }
}

fn parse_plain_call(parser: &mut Parser) -> Result<Expr, ParserError> {
    let name = Ident::new(parser.next_token().to_string());
    parser.parse_function(ObjectName::from(vec![name]))
}

/// `TABLE(name)` or `TABLE(query)` among a call's arguments, with how its rows are partitioned and
/// ordered. It becomes a subquery, or a window over one.
fn parse_table_argument(parser: &mut Parser) -> Result<Expr, ParserError> {
    parser.advance_token();
    parser.advance_token();
    let is_query = matches!(parser.peek_tokens(), [first, _] if first == Token::LParen
        || matches!(keyword_of(&first), Keyword::SELECT | Keyword::WITH | Keyword::VALUES | Keyword::FROM));
    let rows = match is_query {
        true => Expr::Subquery(parser.parse_query()?),
        false => {
            let name = name_parts(&parser.parse_object_name(false)?);
            Expr::CompoundIdentifier(name.into_iter().map(Ident::new).collect())
        }
    };
    parser.expect_token(&Token::RParen)?;
    let mut window = WindowSpec {
        window_name: None,
        partition_by: Vec::new(),
        order_by: Vec::new(),
        window_frame: None,
    };
    let is_single = matches!(parser.peek_tokens(), [with, single] if keyword_of(&with) == Keyword::WITH
        && single.to_string().eq_ignore_ascii_case("single"));
    if is_single {
        parser.advance_token();
        parser.advance_token();
        parser.expect_keyword_is(Keyword::PARTITION)?;
    } else if parser.parse_keywords(&[Keyword::PARTITION, Keyword::BY]) {
        window.partition_by = one_or_several(parser, Parser::parse_expr)?;
    }
    let is_partitioned = is_single || !window.partition_by.is_empty();
    if is_partitioned && parser.parse_keywords(&[Keyword::ORDER, Keyword::BY]) {
        window.order_by = one_or_several(parser, Parser::parse_order_by_expr)?;
    }
    let args = vec![FunctionArg::Unnamed(FunctionArgExpr::Expr(rows))];
    Ok(Expr::Function(Function {
        name: ObjectName::from(vec![Ident::new(TABLE_ARGUMENT)]),
        uses_odbc_syntax: false,
        parameters: FunctionArguments::None,
        args: FunctionArguments::List(FunctionArgumentList {
            duplicate_treatment: None,
            args,
            clauses: Vec::new(),
        }),
        filter: None,
        null_treatment: None,
        over: is_partitioned.then_some(WindowType::WindowSpec(window)),
        within_group: Vec::new(),
    }))
}

/// Several stand in brackets, since a comma would start the call's next argument.
fn one_or_several<'a, T>(
    parser: &mut Parser<'a>,
    item: fn(&mut Parser<'a>) -> Result<T, ParserError>,
) -> Result<Vec<T>, ParserError> {
    if !parser.consume_token(&Token::LParen) {
        return Ok(vec![item(parser)?]);
    }
    let items = parser.parse_comma_separated(item)?;
    parser.expect_token(&Token::RParen).map(|_| items)
}

/// Each member may be a star, or carry an alias.
fn parse_struct(parser: &mut Parser) -> Result<Expr, ParserError> {
    parser.advance_token();
    parse_members(parser)
}

/// Whether a row such as `(0 AS total, 0 AS n)` starts here. Only its first member is looked at.
fn is_row_with_names(parser: &Parser) -> bool {
    let [open, _, word, _, comma] = parser.peek_tokens_ref().map(|next| &next.token);
    *open == Token::LParen && keyword_of(word) == Keyword::AS && *comma == Token::Comma
}

fn parse_members(parser: &mut Parser) -> Result<Expr, ParserError> {
    parser.advance_token();
    let member = |parser: &mut Parser| {
        let expr = parser.parse_wildcard_expr()?;
        let has_alias = parser.parse_keyword(Keyword::AS)
            || matches!(parser.peek_token_ref().token, Token::Word(_));
        Ok(match has_alias {
            true => Expr::Named { expr: Box::new(expr), name: parser.parse_identifier()? },
            false => expr,
        })
    };
    let values = parser.parse_comma_separated0(member, Token::RParen)?;
    parser.expect_token(&Token::RParen)?;
    Ok(Expr::Struct { values, fields: Vec::new() })
}

/// `extract(unit FROM value)`, with any of Spark's units.
fn parse_extract(parser: &mut Parser) -> Result<Expr, ParserError> {
    parser.advance_token();
    parser.advance_token();
    let field = DateTimeField::Custom(Ident::new(parser.next_token().to_string()));
    parser.advance_token();
    let expr = Box::new(parser.parse_expr()?);
    parser.expect_token(&Token::RParen)?;
    Ok(Expr::Extract { field, syntax: ExtractSyntax::From, expr })
}

fn parse_typed_string(parser: &mut Parser) -> Result<Expr, ParserError> {
    let data_type = named_type(parser.next_token().to_string());
    Ok(Expr::TypedString(TypedString {
        data_type,
        value: parser.parse_value()?,
        uses_odbc_syntax: false,
    }))
}

fn named_type(text: String) -> DataType {
    DataType::Custom(ObjectName::from(vec![Ident::new(text)]), Vec::new())
}
