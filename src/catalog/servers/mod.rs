//! The metastores that a program shares with others: Hive's and AWS Glue's.
//!
//! Both keep the same [`records`]. A [`records::Server`] moves those, and [`layout`] says what they
//! mean, as Spark has it.

mod address;
mod client;
mod glue;
mod hive;
mod layout;
mod predicate;
mod records;
mod thrift;

pub use address::Address;
