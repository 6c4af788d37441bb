//! The permissions of new files and folders, as Hadoop's settings give them.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::error::{Error, Result};
use crate::settings::Options;

pub const UMASK: &str = "fs.permissions.umask-mode";

/// The default is for one that is not set.
#[derive(Clone, Copy, Default)]
pub struct Umask(Option<u32>);

impl Umask {
    pub fn new(hadoop: &Options) -> Result<Self> {
        let parse = |text: &str| {
            u32::from_str_radix(text, 8).ok().filter(|mask| *mask <= 0o777).ok_or_else(|| {
                Error::argument(format!("{UMASK} must be an octal number like 022, not '{text}'."))
            })
        };
        hadoop.text(UMASK).map(parse).transpose().map(Self)
    }

    pub fn folder_mode(self) -> u32 {
        0o777 & !self.0.unwrap_or(0o022)
    }

    pub fn file_mode(self) -> u32 {
        self.folder_mode() & 0o666
    }

    /// Sets a local file's permissions. With no setting, those from the process's own umask stay.
    pub fn protect(self, file: &Path) -> io::Result<()> {
        self.0.map_or(Ok(()), |_| set_mode(file, self.file_mode()))
    }

    /// Creates a local folder and those above it. Those that exist keep their permissions.
    pub fn make_folders(self, path: &Path) -> io::Result<()> {
        let is_new = |folder: &&Path| self.0.is_some() && !folder.exists();
        let new: Vec<_> = path.ancestors().take_while(is_new).collect();
        fs::create_dir_all(path)?;
        new.into_iter().try_for_each(|folder| set_mode(folder, self.folder_mode()))
    }
}

fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    fs::set_permissions(path, Permissions::from_mode(mode))
}
