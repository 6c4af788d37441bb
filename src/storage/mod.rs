//! Where files are. A URL and Hadoop's settings become [`InputFile`]s to read, or a [`Folder`]
//! that [`Output`] commits files to. [`FileSystem`] handles single files. `removal` decides what
//! any of them may delete.

mod address;
mod answered;
mod commit;
mod delta_guard;
mod directory;
mod file_system;
mod folder;
mod hdfs;
mod heartbeat;
mod input;
mod local;
mod location;
mod removal;
mod s3;
mod table_folder;
mod umask;

use std::sync::Arc;

pub use answered::{has_answered, note_answer};
pub use commit::{Output, PortableStager, Stager, Written};
pub use delta_guard::not_plain;
pub use directory::Directory;
pub use file_system::{FileStatus, FileSystem};
pub use folder::{SUCCESS, Upload};
pub use input::DELTA_LOG;
pub use input::{
    FILE_DAMAGED, FILE_GONE, FileVersion, Glob, InputFile, Listing, LocalFile, PortableFiles, Root,
    absolute_path, file_name, list_each, list_inputs, parent,
};
pub use removal::{Level, Scope};
pub use s3::{Credentials as AwsCredentials, root_cause};
pub use table_folder::TableFolder;

use crate::error::Result;
use crate::settings::Options;
use folder::Folder;
use location::{HdfsLocation, Location};
use removal::Intent;
use umask::Umask;

async fn open_folder(path: &str, intent: Intent, hadoop: &Options) -> Result<Arc<dyn Folder>> {
    intent.check_path(path, hadoop)?;
    Ok(match Location::parse(path, hadoop)? {
        Location::Local(_) => {
            let path = absolute_path(path, hadoop)?;
            Arc::new(local::LocalFolder::new(&path, intent, Umask::new(hadoop)?)?)
        }
        Location::S3(location) => Arc::new(s3::S3Folder::open(location, intent, hadoop).await?),
        Location::Hdfs(HdfsLocation { service, path }) => {
            Arc::new(hdfs::HdfsFolder::open(service.open()?, path, intent).await?)
        }
    })
}
