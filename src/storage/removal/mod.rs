//! What may be removed. Every write, `DROP`, `TRUNCATE`, `delete` and `rename` asks here, and the
//! stores only carry the answer out. `docs/removal.md` states the rules.
//!
//! Nothing goes that Spark would keep. The top of a bucket or file system is never emptied, and of a
//! symbolic link only the link goes.

pub(super) mod edits;
mod replay;
mod scope;

use std::fmt;

pub(super) use replay::{leaves_folder, newer_file};
pub use scope::{Level, Scope};
pub(super) use scope::{Removal, folders_above};

use super::input::absolute_path;
use super::location::Location;
use crate::error::{Error, Result};
use crate::settings::Options;

/// What a write wants of its folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    /// Nothing may be there yet.
    Create,
    /// It adds files or replaces partitions, and the folder itself stays.
    Update,
    /// Whatever is there goes.
    Replace,
}

/// What may stand at an output's path, other than a folder.
pub(super) enum Occupant {
    /// Or a link to one.
    File,
    /// Such as `/dev/null`, or a pipe.
    Device,
    LinkToFolder,
    /// Its target is missing, or is the link itself.
    BrokenLink,
}

impl Intent {
    /// Makes no request: the path's text decides, however it is spelt.
    pub fn check_path(self, path: &str, hadoop: &Options) -> Result<()> {
        if self != Self::Replace || !absolute_path(path, hadoop)?.is_empty() {
            return Ok(());
        }
        Err(Error::argument(format!(
            "Cannot replace all that {}/ holds: it is the root of its bucket or file system. Name a \
             folder in it, and check the path for an empty variable.",
            Location::parse(path, hadoop)?.origin()
        )))
    }

    /// Whether a new folder takes the occupant's place once the write has committed.
    pub fn displaces(self, occupant: Occupant, path: impl fmt::Display) -> Result<bool> {
        match (occupant, self) {
            // The target may be on a disk that is not mounted.
            (Occupant::BrokenLink, _) => Err(Error::argument(format!(
                "{path} is a symbolic link that leads nowhere. Create its target, or remove it."
            ))),
            (Occupant::Device, _) => Err(Error::argument(format!(
                "{path} is a device, pipe or socket, and a write needs a folder."
            ))),
            (Occupant::File, Self::Update) => Err(Error::argument(format!(
                "{path} is a file, and a write can only append to a folder."
            ))),
            _ => Ok(self == Self::Replace),
        }
    }
}
