"""Slow queries, which must not be taken for stalled connections."""


def test_a_slow_query_may_hold_the_only_connection(spark, source):
    source.insert([{"_id": 1}])
    uri = f"{source.mongo.uri(source.namespace)}&maxPoolSize=1&heartbeatFrequencyMS=500"
    slow = "[{$match: {$expr: {$function: {body: 'function() { sleep(5000); return true }', args: [], lang: 'js'}}}}]"
    reader = spark.read.format("mongo").schema("_id int").options(uri=uri, pipeline=slow)

    rows, reads = source.profile(reader.load().collect)

    assert rows == [(1,)]
    assert sum("$function" in str(read["command"]) for read in reads) == 1
