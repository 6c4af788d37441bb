"""Each reader and writer, on tables of several shapes. `data.py` has the tables."""

from benchmarks.race.case import Case

SHAPES = ["small", "flat", "skewed", "sparse", "wide", "nested"]
# What a file's name ends in, and its format.
KINDS = {"parquet": "parquet", "csv": "csv", "json": "json", "csv.gz": "csv"}


def kinds_for(shape: str) -> list[str]:
    if shape == "nested":
        return ["parquet", "json"]
    return [kind for kind in KINDS if shape == "flat" or not kind.endswith(".gz")]


def cases(data: str, out: str) -> dict[str, Case]:
    def read(shape, kind):
        """Every value is decoded, and each column gives one number."""
        path = f"{data}/{shape}.{kind}"

        def count_values(spark):
            options = {"header": True, "inferSchema": True} if KINDS[kind] == "csv" else {}
            frame = spark.read.load(path, KINDS[kind], **options)
            # Not a count alone, which a Parquet footer could answer.
            counts = [f"count(nullif({name} = {name}, false))" for name in sorted(frame.columns)]
            return [[sum(frame.selectExpr(counts).first())]]

        counts = "count(nullif(COLUMNS(*) = COLUMNS(*), false))"
        return Case(
            count_values, f"SELECT list_sum([*COLUMNS(*)]) FROM (SELECT {counts} FROM '{path}')"
        )

    def write(shape, kind):
        options = {"compression": "gzip"} if kind.endswith(".gz") else {}
        header = ", HEADER false" if KINDS[kind] == "csv" else ""
        return Case(
            lambda spark: spark.table(shape).write.save(f"{out}/x", KINDS[kind], **options),
            f"COPY (SELECT * FROM {shape}) TO '{out}/x.{kind}' (FORMAT {KINDS[kind]}{header})",
        )

    found = {
        f"{action.__name__}_{shape}_{kind}": action(shape, kind)
        for action in (read, write)
        for shape in SHAPES
        for kind in kinds_for(shape)
    }
    found["read_text"] = Case(
        lambda spark: spark.read.text(f"{data}/flat.csv").selectExpr("sum(length(value))"),
        f"SELECT sum(length(line)) FROM read_csv('{data}/flat.csv', columns={{'line': 'VARCHAR'}},"
        " delim='\1', quote='', header=false, auto_detect=false)",
    )
    found["write_text"] = Case(
        lambda spark: spark.table("flat").select("url").write.text(f"{out}/x"),
        f"COPY (SELECT url FROM flat) TO '{out}/x.csv' (FORMAT csv, HEADER false)",
    )
    found["write_partitioned"] = Case(
        lambda spark: spark.table("skewed").write.partitionBy("word").parquet(f"{out}/x"),
        f"COPY skewed TO '{out}/x' (FORMAT parquet, PARTITION_BY word)",
    )
    return found
