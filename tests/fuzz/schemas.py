"""Types and schemas, as DDL and as JSON."""

import json

from firesteel.sql import functions as F
from firesteel.sql.types import ArrayType, DataType, MapType, StructType
from tests.fuzz.mutate import Grammar
from tests.fuzz.target import Target, valid

DDL = Grammar(
    schema="«fields»|«type»",
    fields="«field»|«field», «fields»",
    field="«name» «type»|«name»: «type»|«name» «type» NOT NULL|«name» «type» COMMENT 'it\\'s'",
    name="a|B|_1|table|1a|not|`a b`|`a``b.c`|한|select",
    type="«simple»|«simple»|array<«type»>|MAP<«type», «type»>|struct<«fields»>|struct<>",
    simple="int|STRING|long|void|real|date|timestamp_ntz|binary|decimal|dec(«size»)|varchar(«size»)"
    "|numeric(«size», «size»)|interval|interval «unit»|interval «unit» to «unit»",
    size="1|10|38|«edge»",
    unit="day|year|month|hour|second",
)
JSON = Grammar(
    type='"integer"|"«simple»"|«array»|«map»|«struct»|«struct»',
    simple="string|void|decimal(«edge»,2)|decimal(10, «edge»)|char(3)|interval day to second|udt",
    array='{"type": "array", "elementType": «type», "containsNull": «flag»}',
    map='{"type": "map", "keyType": «type», "valueType": «type», "valueContainsNull": «flag»}',
    struct='{"type": "struct", "fields": []}|{"fields": [«field», «field»], "type": "struct"}',
    field='{"name": "«name»", "type": «type», "nullable": «flag», "metadata": «metadata»}',
    name=r"a|\u00e9|\ud83d\ude00|a b|",
    flag="true|false|null",
    metadata='{}|null|{"comment": "a", "n": [«edge»]}',
)


def ddl(data_type):
    match data_type:
        case ArrayType():
            return f"array<{ddl(data_type.elementType)}>"
        case MapType():
            return f"map<{ddl(data_type.keyType)}, {ddl(data_type.valueType)}>"
        case StructType():
            return f"struct<{', '.join(map(field_ddl, data_type))}>"
        case _:
            return data_type.simpleString()


def field_ddl(field):
    text = f"`{field.name.replace('`', '``')}` {ddl(field.dataType)}"
    text += "" if field.nullable else " not null"
    if (comment := field.metadata.get("comment")) is None:
        return text
    return f"{text} comment {json.dumps(comment)}"


def make_ddl(random):
    return DDL.fuzz(random, "schema", 7)


def check_ddl(bench, text):
    """What was parsed is printed, as DDL and as JSON, and parses back to the same type."""
    parsed = DataType.fromDDL(text)
    with valid():
        assert DataType.fromDDL(ddl(parsed)) == parsed
        assert str(F.lit(None).cast(parsed)) == str(F.lit(None).cast(ddl(parsed)))


def make_json(random):
    return JSON.fuzz(random, "type")


def check_json(bench, text):
    bench.spark.range(1).select(F.lit(None).cast(text)).show()


TARGETS = {"ddl": Target(make_ddl, check_ddl), "type-json": Target(make_json, check_json)}
