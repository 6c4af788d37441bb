//! Which words sqlparser may take for keywords. It knows those of a dozen dialects, and would give
//! their meaning to a column or an alias named `global`, `sample` or `lambda`.

use sqlparser::keywords::Keyword::{self, *};
use sqlparser::tokenizer::Token;

/// The words of Spark's queries that sqlparser itself must recognise, wherever they stand.
#[rustfmt::skip]
const ALWAYS: &[Keyword] = &[
    ALL, AND, ANTI, ANY, ARRAY, AS, ASC, BETWEEN, BOTH, BUCKET, BY, CASE, COLLATE, CROSS, CURRENT,
    DESC, DISTINCT, DIV, ELSE, END, ESCAPE, EXCEPT, EXISTS, FALSE, FIRST, FOLLOWING, FOR, FROM,
    FULL, GROUP, GROUPING, HAVING, ILIKE, IN, INNER, INSERT, INTERSECT, INTO, IS, JOIN, LAST,
    LATERAL, LEADING, LEFT, LIKE, LIMIT, MAP, MINUS, NATURAL, NOT, NULL, NULLS, OF, OFFSET, ON, OR,
    ORDER, OUT, OUTER, OVER, OVERLAY, PARTITION, PERCENT, PIVOT, PLACING, POSITION, PRECEDING,
    QUALIFY, RANGE, RECURSIVE, REGEXP, REPEATABLE, RIGHT, RLIKE, ROW, ROWS, SELECT, SEMI, SETS,
    SOME, STRUCT, SUBSTR, SUBSTRING, TABLE, TABLESAMPLE, THEN, TO, TRAILING, TRIM, TRUE, UNBOUNDED,
    UNION, UNKNOWN, UNPIVOT, USING, VALUES, WHEN, WHERE, WINDOW, WITH, WITHIN,
];

pub fn keyword_of(token: &Token) -> Keyword {
    match token {
        Token::Word(word) => word.keyword,
        _ => NoKeyword,
    }
}

/// Whether a word is a keyword between these neighbours, and not a name.
pub fn is_keyword(previous: &Token, word: Keyword, next: &Token) -> bool {
    match word {
        _ if *previous == Token::Period => false,
        ASOF => keyword_of(next) == JOIN,
        CLUSTER | DISTRIBUTE | SORT => keyword_of(next) == BY,
        CUBE | ROLLUP => keyword_of(previous) == WITH,
        EXCLUDE | IGNORE | INCLUDE | RESPECT => keyword_of(next) == NULLS,
        FILTER | MATCH_CONDITION => *next == Token::LParen,
        VIEW => keyword_of(previous) == LATERAL,
        _ => ALWAYS.contains(&word),
    }
}
