"""Functions of float vectors, and the aggregates of vectors and bitmaps."""

from pyspark.sql import functions as F
from run import probe, raises

VECTORS = [[3.0, -4.0], [0.0, 0.0], [], None, [1.0, None], [0.5, 2.0, -8.0]]


def pairs(spark, rows):
    names = ["vector_cosine_similarity", "vector_inner_product", "vector_l2_distance"]
    return probe(spark, "a array<float>, b array<float>", rows, *(f"{n}(a, b)" for n in names))


def totals(spark, rows):
    frame = spark.createDataFrame(rows, "k int, v array<float>")
    return frame.groupBy("k").agg(F.vector_sum("v"), F.vector_avg("v")).orderBy("k")


def case_pairs_of_vectors(spark):
    others = [([1.0, 2.0], [3.0, 5.0]), ([1.0], None), ([0.1] * 19, [i / 7 for i in range(19)])]
    return pairs(spark, [(v, v) for v in VECTORS] + others)


@raises
def case_pairs_of_different_lengths(spark):
    return pairs(spark, [([1.0], [1.0, 2.0])])


@raises
def case_vector_of_doubles(spark):
    return spark.sql("select vector_norm(array(1d))")


def case_norms(spark):
    rows = [(v, d) for v in VECTORS for d in (1.0, 2.0, float("inf"), None)]
    calls = [F.vector_norm("v", "d"), F.vector_normalize("v", "d"), F.vector_norm("v")]
    return probe(spark, "v array<float>, d float", rows, *calls, "vector_normalize(v)")


@raises
def case_norm_of_another_degree(spark):
    return spark.sql("select vector_norm(array(1f), 3f)")


def case_vector_totals(spark):
    rows = [(9, [1.0, 2.0]), (9, None), (9, [None, 1.0]), (9, [4.0, 8.0])]
    return totals(spark, [*enumerate(VECTORS), *rows])


@raises
def case_totals_of_different_lengths(spark):
    return totals(spark, [(1, [1.0]), (1, [1.0, 2.0])])


def case_extreme_vectors(spark):
    rows = [[1e-40, 1e-42], [1e-30, 1e-30], [3e38, 3e38], [float("nan"), 1.0], [float("inf"), 1.0]]
    calls = ["vector_normalize(v)", "vector_norm(v)", "vector_norm(v, float('inf'))"]
    return probe(spark, "v array<float>", rows, *calls, "vector_cosine_similarity(v, v)")


def case_rounding_of_totals(spark):
    vector = "array(float(if(id = 0, 1e8, 1)), float(id / 7), float(sqrt(id)), float(exp(id / 9)))"
    frame = spark.range(0, 50, 1, 1).selectExpr(f"{vector} v")
    return frame.select(F.vector_sum("v"), F.vector_avg("v"))


def case_bitmaps_of_positions(spark):
    rows = [(1, 0), (1, 9), (1, 9), (1, 32767), (2, None)]
    groups = spark.createDataFrame(rows, "k int, n int").groupBy("k")
    return groups.agg(F.md5(F.bitmap_construct_agg("n"))).orderBy("k")


@raises
def case_position_outside_a_bitmap(spark):
    return spark.range(32768, 32769).select(F.bitmap_construct_agg("id"))


def case_combined_bitmaps(spark):
    rows = [(1, b"\x0f\x01"), (1, b"\x3c"), (2, None), (3, b""), (4, b"\x01" * 4096)]
    groups = spark.createDataFrame(rows, "k int, b binary").groupBy("k")
    return groups.agg(F.md5(F.bitmap_or_agg("b")), F.md5(F.bitmap_and_agg("b"))).orderBy("k")
