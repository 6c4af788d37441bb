//! Avro's schemas and values, to and from Spark's types and Arrow.
