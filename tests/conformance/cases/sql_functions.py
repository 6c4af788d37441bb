"""Functions that are defined in SQL, named arguments, and the lists of functions."""

from run import outcomes


def case_scalar_functions(spark, tmp):
    script = """
        CREATE TEMPORARY FUNCTION area(w DOUBLE, h DOUBLE DEFAULT 2 COMMENT 'height')
          RETURNS DOUBLE COMMENT 'of a box' RETURN w * area.h
        SELECT area(3, 4), area(3), area(h => 1, w => '5'), area(NULL)
        SELECT sum(area(id)), area(max(id), count(*)) FROM range(4) WHERE area(id) > 2
        SELECT area(id % 2), count(*) FROM range(4) GROUP BY area(id % 2)
        SELECT area()
        SELECT area(1, 2, 3)
        SELECT area(array(1))
        CREATE TEMPORARY FUNCTION area() RETURN 1
        CREATE TEMPORARY FUNCTION cube_of(w INT) RETURN area(w, w) * w
        SELECT cube_of(w) FROM VALUES (2), (3) t(w)
        CREATE OR REPLACE TEMPORARY FUNCTION area(w INT, h INT) RETURNS STRING RETURN w + h
        SELECT area(1, 2), cube_of(2)
        CREATE OR REPLACE TEMPORARY FUNCTION area(w INT, h INT) RETURN cube_of(w)
        DROP TEMPORARY FUNCTION cube_of
        DROP TEMPORARY FUNCTION area
        DROP TEMPORARY FUNCTION area
        DROP TEMPORARY FUNCTION IF EXISTS area
        DROP TEMPORARY FUNCTION abs
        SELECT area(1)
    """
    return outcomes(spark, tmp, script)


def case_bodies_keep_their_own_names(spark, tmp):
    script = """
        CREATE TABLE prices AS SELECT * FROM VALUES ('tea', 4), ('tea', 6), ('jam', 30) t(item, price)
        CREATE TEMPORARY FUNCTION dearest(item STRING) RETURNS INT
          RETURN SELECT max(price) FROM prices WHERE item = dearest.item
        SELECT dearest('tea'), dearest('none')
        SELECT item, dearest(item) FROM prices
        CREATE TEMPORARY FUNCTION shifted(a ARRAY<INT>, n INT) RETURN transform(a, x -> x + n)
        SELECT shifted(array(1, 2), x) FROM VALUES (10) t(x)
        CREATE TEMPORARY FUNCTION nothing(n DOUBLE) DETERMINISTIC CONTAINS SQL LANGUAGE SQL RETURN n - n
        SELECT nothing(rand()) FROM range(2)
        CREATE TEMPORARY FUNCTION first_of(s STRUCT<a: INT>) RETURN (SELECT s.a + 1)
        SELECT first_of(named_struct('a', 1))
        DROP TEMPORARY FUNCTION dearest
        DROP TEMPORARY FUNCTION shifted
        DROP TEMPORARY FUNCTION nothing
        DROP TEMPORARY FUNCTION first_of
    """
    return outcomes(spark, tmp, script)


def case_table_functions(spark, tmp):
    script = """
        CREATE TEMPORARY FUNCTION below(top INT, label STRING DEFAULT 'x')
          RETURNS TABLE (n INT, tag STRING) RETURN SELECT id, label FROM range(9) WHERE id < top
        SELECT * FROM below(2)
        SELECT b.n, tag FROM below(label => 'y', top => 1) b
        SELECT below.n FROM below(1)
        SELECT * FROM VALUES (1), (2) t(id), LATERAL below(id)
        SELECT below(1)
        CREATE TEMPORARY FUNCTION pair() RETURNS TABLE RETURN SELECT 1 AS a, 'b' AS b
        SELECT b, a FROM pair()
        DROP TEMPORARY FUNCTION below
        DROP TEMPORARY FUNCTION pair
    """
    return outcomes(spark, tmp, script)


def case_bad_definitions(spark, tmp):
    script = """
        CREATE TEMPORARY FUNCTION f(a INT, A INT) RETURN 1
        CREATE TEMPORARY FUNCTION f(a INT) RETURN b
        CREATE TEMPORARY FUNCTION f(a INT) RETURN f(a)
        CREATE TEMPORARY FUNCTION f(a INT DEFAULT 1, b INT) RETURN a
        CREATE TEMPORARY FUNCTION f(a INT) RETURNS ARRAY<INT> RETURN a
        CREATE TEMPORARY FUNCTION f() RETURNS TABLE (a INT, b INT) RETURN SELECT 1
        CREATE TEMPORARY FUNCTION f() RETURNS TABLE (a INT) RETURN 1
        CREATE TEMPORARY FUNCTION db.f() RETURN 1
        CREATE TEMPORARY FUNCTION IF NOT EXISTS f() RETURN 1
    """
    return outcomes(spark, tmp, script)


def case_names_and_types_of_results(spark):
    spark.sql("CREATE TEMPORARY FUNCTION twice(n INT, m INT DEFAULT 2) RETURNS LONG RETURN n * m")
    spark.sql("CREATE TEMPORARY FUNCTION one(n INT) RETURNS TABLE (a LONG) RETURN SELECT n")
    results = [
        spark.range(2).selectExpr("twice(id)", "twice(1, 3)", "TWICE(m => 1, n => 2)"),
        spark.sql("SELECT * FROM one(4)"),
    ]
    spark.sql("DROP TEMPORARY FUNCTION twice")
    spark.sql("DROP TEMPORARY FUNCTION one")
    return results


def case_show_and_describe(spark, tmp):
    script = """
        CREATE TEMPORARY FUNCTION zz_add(a INT, other DECIMAL(5, 2) DEFAULT 1) RETURNS INT RETURN a + other
        CREATE TEMPORARY FUNCTION zz_rows() RETURNS TABLE (n INT, word STRING) RETURN SELECT 1, 'a'
        SHOW USER FUNCTIONS LIKE 'zz*'
        SHOW FUNCTIONS 'zz_a*|ABS|explode_o*'
        SHOW SYSTEM FUNCTIONS LIKE 'zz*|acos*'
        SHOW ALL FUNCTIONS IN db LIKE 'zz_r*'
        SHOW FUNCTIONS sqrt
        SHOW FUNCTIONS IN nowhere LIKE 'a'
        DESCRIBE FUNCTION zz_add
        DESC FUNCTION zz_rows
        DESCRIBE FUNCTION zz_none
        DROP TEMPORARY FUNCTION zz_add
        DROP TEMPORARY FUNCTION zz_rows
        DROP FUNCTION zz_none
        DROP FUNCTION IF EXISTS zz_none
    """
    described = spark.sql("DESCRIBE FUNCTION abs")
    return [outcomes(spark, tmp, script), described.columns, described.first()]


def case_named_arguments(spark, tmp):
    script = """
        SELECT mask('AbC-12', lowerChar => 'q', digitChar => NULL), mask(otherChar => '_', str => 'a b')
        SELECT * FROM explode(collection => array(1, 2))
        SELECT * FROM posexplode_outer(collection => map('a', 1))
        SELECT * FROM inline(input => array(struct(1, 'a')))
        SELECT explode(collection => array(3))
        SELECT mask(lowerChar => 'q')
        SELECT mask('a', colour => 'q')
        SELECT mask('a', str => 'b')
        SELECT mask(str => 'a', 'b')
        SELECT abs(n => 1)
    """
    return outcomes(spark, tmp, script)
