//! Which collection is meant, by the precedence of each connector's settings and options.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::uri::Uri;
use crate::error::{Error, Result};
use crate::settings::{Known, Options, Settings};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Generation {
    Three,
    Ten,
}

impl Generation {
    pub fn of_format(format: &str) -> Option<Self> {
        match format.to_lowercase().as_str() {
            "mongo" | "com.mongodb.spark.sql" | "com.mongodb.spark.sql.defaultsource" => {
                Some(Self::Three)
            }
            "mongodb"
            | "com.mongodb.spark.sql.connector.mongotableprovider"
            | "com.mongodb.spark.sql.connector.defaultsource" => Some(Self::Ten),
            _ => None,
        }
    }

    pub(super) fn uri_option(self) -> &'static str {
        self.pick("uri", "connection.uri")
    }

    pub(super) fn pick<T>(self, three: T, ten: T) -> T {
        if self == Self::Three { three } else { ten }
    }

    /// The options as connector 3 and as connector 10 see them. One of the two is empty.
    pub(super) fn divide(self, options: &Options) -> (Options, Options) {
        let (all, none) = (|| options.clone(), Options::default);
        self.pick((all(), none()), (none(), all()))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    Read,
    Write,
}

/// It shows as `database.collection`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    pub generation: Generation,
    pub access: Access,
    pub uri: Uri,
    pub database: String,
    pub collection: String,
}

impl Address {
    /// Also gives all the options that apply, without their prefixes.
    pub fn settle(
        generation: Generation,
        access: Access,
        given: &Options,
        settings: &Settings,
    ) -> Result<(Self, Options)> {
        let key = generation.uri_option();
        let (mut uri, mut pairs) = (Uri::parse("mongodb://localhost:27017/", key)?, Vec::new());
        let layers = layers(generation, access, given, settings);
        for layer in &layers {
            if let Some(text) = layer.text(key) {
                uri = Uri::parse(text, key)?;
                pairs.extend(uri.database().map(|name| ("database", name)));
                pairs.extend(uri.collection.clone().map(|name| ("collection", name)));
            }
            pairs.extend(layer.iter().map(|(key, value)| (key, value.to_owned())));
        }
        let options: Options = pairs.into_iter().collect();
        let required = |name: &str| {
            options.text(name).map(str::to_owned).ok_or_else(|| {
                Error::argument(format!(
                    "No MongoDB {name} is given. Set the option {name}, or end the path of {key} with /database.collection."
                ))
            })
        };
        let (database, collection) = (required("database")?, required("collection")?);
        Known::Mongo.check(options.iter())?;
        uri.check_java_properties(settings)?;
        Ok((Self { generation, access, uri, database, collection }, options))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.collection)
    }
}

/// The weakest comes first.
fn layers(
    generation: Generation,
    access: Access,
    given: &Options,
    settings: &Settings,
) -> Vec<Options> {
    let shared = "spark.mongodb.";
    let own = match access {
        Access::Read => generation.pick("spark.mongodb.input.", "spark.mongodb.read."),
        Access::Write => generation.pick("spark.mongodb.output.", "spark.mongodb.write."),
    };
    let conf: Options = settings.iter().collect();
    let under = |options: &Options, prefix: &str| options.under(prefix).collect::<Options>();
    let bare_or_own: Options = given.iter().chain(given.under(own)).collect();
    match generation {
        Generation::Three => vec![conf.under(own).chain(bare_or_own.iter()).collect()],
        Generation::Ten => {
            vec![under(&conf, shared), under(&conf, own), under(given, shared), bare_or_own]
        }
    }
}
