"""SQL expressions, queries and statements."""

import functools

from firesteel import _native
from tests.fuzz.mutate import Grammar
from tests.fuzz.target import Target, outcome, valid

# Nothing here names a file, or makes as many rows or bytes as a number says.
RULES = {
    "number": "n|1|2.5|3L|1e3|1.5BD|7Y|«edge»|NULL|-«number»|(«number»)|«number» «arithmetic» «number»"
    "|a[«number»]|m['k']|p.x|length(«text»)|CAST(«any» AS «numeric»)|«number»::«numeric»"
    "|CASE WHEN «test» THEN «number» ELSE «number» END|CASE «number» WHEN 1 THEN 2 END"
    "|position(«text» IN «text»)|extract(«unit» FROM «time»)|floor(«number»)|size(«array»)"
    "|aggregate(«array», 0, (x, y) -> x + y)|timestampdiff(«unit», «time», «time»)",
    "arithmetic": "+|-|*|/|%|DIV|&|^|<<|>>|>>>",
    "numeric": "int|bigint|double|decimal(38, 10)|tinyint",
    "text": [
        *r"""s|'a'|"\u00e9\ud83d\ude00"|r'\d'|'it''s' '\101'|'«edge»'|X'0aF'""".split("|"),
        *"trim(BOTH «text» FROM «text»)|substring(«text» FROM «number» FOR «number»)".split("|"),
        *"overlay(«text» PLACING «text» FROM «number»)|try_cast(«any» AS string)".split("|"),
        "«text» || «text»",
    ],
    "time": "t|DATE '2020-02-29'|TIMESTAMP '«edge»-01-01 00:00'|«time» + «interval»|current_date",
    "interval": "INTERVAL 1 DAY|INTERVAL «edge» «unit»|INTERVAL '«edge» weeks -2 hours'"
    "|INTERVAL -'«edge»-2' YEAR TO MONTH|INTERVAL '1 02:03:«edge»' DAY TO SECOND",
    "unit": "DAY|YEAR|MONTH|SECOND",
    "array": "a|array(«number», «number»)|transform(«array», x -> x + «number»)",
    "test": "true|«number» < «number»|«text» <=> «text»|«test» AND «test»|«test» OR «test»|NOT «test»"
    "|«any» IS NOT NULL|«number» NOT IN («number», «number»)|«number» BETWEEN 1 AND «number»"
    "|«text» LIKE «text» ESCAPE '#'|«text» ILIKE ANY ('a%', «text»)|«text» RLIKE «text»"
    "|(n, s) = (1, 'a')|«test» IS NOT TRUE|exists(«array», x -> «test»)|n IS DISTINCT FROM «number»",
    "any": "«number»|«number»|«text»|«test»|«time»|«interval»|«array»|struct(«any» AS f)|map('k', «any»)",
    "item": "«any»|«any» AS c|*|p.*|* EXCEPT (s)|«aggregate» OVER «window»|(«scalar»)|explode(«array»)",
    "aggregate": "count(*)|sum(DISTINCT «number»)|max(«any») FILTER (WHERE «test»)|first(s) IGNORE NULLS",
    "window": "()|(ORDER BY n)|(PARTITION BY «any» ORDER BY n «frame» BETWEEN «bound» AND «bound»)",
    "frame": "ROWS|RANGE",
    "bound": "CURRENT ROW|UNBOUNDED PRECEDING|«edge» PRECEDING|«edge» FOLLOWING",
    "scalar": "SELECT 1|SELECT «aggregate» FROM «table»|SELECT max(i.n) FROM items i WHERE i.s = items.s",
    "table": "items|items|(SELECT * FROM «table» WHERE «filter») items|«table» «join» JOIN «other»"
    "|items LATERAL VIEW OUTER explode(«array») e AS v|items PIVOT (sum(n) FOR s IN ('a', «text» AS b))"
    "|items UNPIVOT (v FOR k IN (n))",
    "join": "|LEFT|FULL OUTER|LEFT ANTI|CROSS",
    "other": "(SELECT 1 AS k) o ON k = «number»|VALUES (1), («number») o(n) USING (n)",
    "filter": "«test»|«test»|n IN («scalar»)|NOT EXISTS («scalar»)",
    "keys": "s|1|ALL|s, n WITH ROLLUP|CUBE (s, «any»)|GROUPING SETS ((s), (s, n), ())|s, ROLLUP (n)",
    "select": "SELECT «item» FROM «table»|SELECT DISTINCT «item», «item» FROM «table» WHERE «filter»"
    "|SELECT s, «aggregate» FROM «table» GROUP BY «keys» HAVING «aggregate» IS NOT NULL"
    "|SELECT /*+ COALESCE(1) */ «aggregate» OVER (w) FROM «table» WINDOW w AS «window» -- note\n",
    "query": "«select»|«select»|«select» ORDER BY «any» DESC NULLS LAST LIMIT «edge» OFFSET «edge»"
    "|(«query») «operation» («query»)|WITH items AS («query») «select»|TABLE items|VALUES («any»), («any»)",
    "operation": "UNION ALL|UNION|INTERSECT|EXCEPT ALL",
}
QUERIES = Grammar(**RULES)
STATEMENTS = Grammar(
    **RULES,
    statement="«query»;|CREATE OR REPLACE GLOBAL TEMP VIEW v (a, b) AS «query»"
    "|CREATE TEMP VIEW v («columns») USING csv OPTIONS (path 'a', header = true)"
    "|CREATE TABLE IF NOT EXISTS «name» («columns») USING parquet PARTITIONED BY («columns»)"
    "|CREATE TABLE «name» COMMENT 'a' TBLPROPERTIES ('a.b' = «edge») AS «query»"
    "|INSERT OVERWRITE TABLE «name» PARTITION (a = «any», b) (c, d) «query»|DROP VIEW IF EXISTS «name»"
    "|CREATE DATABASE d LOCATION 'a'|DROP SCHEMA d CASCADE|SHOW TABLES IN d LIKE 'a*'|DESCRIBE «name»"
    "|ALTER TABLE «name»|CACHE LAZY TABLE «name»",
    name="t|d.t|`a``b`.`c.d`",
    columns="a int|`b c` array<struct<d: decimal(10, 2)>> NOT NULL, «columns»",
)
# From the loosest to the tightest.
PRECEDENCE = [["|"], ["^"], ["&"], ["<<", ">>", ">>>"], ["+", "-"], ["*", "%", "DIV"]]


@functools.cache
def items(spark):
    spark.sql(
        """CREATE TEMP VIEW items AS
        SELECT *, array(n, 2) a, map('k', n) m, named_struct('x', n) p, TIMESTAMP '2020-01-31 01:02' t
        FROM VALUES (1, 'a'), (-2147483648, ''), (NULL, NULL) v(n, s)"""
    )
    return spark.table("items").cache()


def arithmetic(random, depth):
    """One expression with only the brackets that it needs, with all of them, and its level."""
    if depth == 0:
        number = f"{random.choice(['', '', '~'])}{random.randint(1, 9)}"
        return number, f"({number})", len(PRECEDENCE)
    level = random.randrange(len(PRECEDENCE))
    operator = random.choice(PRECEDENCE[level])
    left, full_left, left_level = arithmetic(random, random.randrange(depth))
    right, full_right, right_level = arithmetic(random, random.randrange(depth))
    left = left if left_level >= level else f"({left})"
    right = right if right_level > level else f"({right})"
    return f"{left} {operator} {right}", f"({full_left} {operator} {full_right})", level


def make_expression(random):
    return arithmetic(random, 4)[:2] if random.random() < 0.1 else QUERIES.fuzz(random, "any")


def check_expression(bench, case):
    if isinstance(case, str):
        return items(bench.spark).selectExpr(case).show()
    with valid():
        sparse, full = (bench.spark.range(1).selectExpr(text) for text in case)
    assert sparse.columns == full.columns
    assert outcome(sparse.collect) == outcome(full.collect)


def make_query(random):
    return QUERIES.fuzz(random, "query")


def check_query(bench, text):
    items(bench.spark)
    bench.spark.sql(text).show()


def make_statement(random):
    return STATEMENTS.fuzz(random, "statement", 6)


def check_statement(bench, text):
    """It is only parsed, since it could write or delete anywhere."""
    _native.statement_needs(text, {})


TARGETS = {
    "expression": Target(make_expression, check_expression),
    "query": Target(make_query, check_query),
    "statement": Target(make_statement, check_statement),
}
