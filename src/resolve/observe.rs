//! `df.observe`: aggregates over the rows that pass a step, and their final values.
