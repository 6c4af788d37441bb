//! Which of the listed files are read.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::{LoggedFile, logs};
use crate::codecs::records::zone_of;
use crate::error::{Class, Error, Result};
use crate::formats::Setup;
use crate::formats::partitions::{ListedPartitions, Partitioning, partitions_above};
use crate::plan::Field;
use crate::storage::{
    Glob, InputFile, Listing, Root, absolute_path, file_name, list_each, list_inputs, parent,
};
use crate::values::time::parse_timestamp;

/// Hive leaves the files of each side of a UNION in such a folder.
const HIVE_SUBFOLDER: &str = "HIVE_UNION_SUBDIR_";

pub struct Selection {
    /// The files and folders that were looked at.
    pub roots: Vec<String>,
    /// None of them is empty.
    pub files: Vec<InputFile>,
    pub partitioning: Partitioning,
    /// Whether there was any file, even an empty one.
    pub found_any: bool,
}

/// Where a read's files come from.
pub enum Files<'a> {
    AtPaths,
    InPartitions(&'a ListedPartitions),
    Logged(&'a [LoggedFile]),
}

pub fn logged(logged: &[LoggedFile], given: &[Field], setup: &Setup) -> Result<Selection> {
    let files: Vec<_> = logged.iter().map(|it| it.file.clone()).collect();
    let parts: Vec<_> = logged.iter().map(|it| &it.partition[..]).collect();
    let partitioning = Partitioning::new(&files, &parts, given, setup)?;
    Ok(Selection { roots: Vec::new(), files, partitioning, found_any: true })
}

/// `given` is the user's schema, which settles the types of the partition columns in it.
pub async fn at_paths(
    paths: &[String],
    format: &'static str,
    given: &[Field],
    setup: &Setup<'_>,
) -> Result<Selection> {
    let paths = match setup.options.get("path") {
        Some(path) if paths.is_empty() => &[path.to_owned()],
        _ => paths,
    };
    let listing = list_inputs(paths, &setup.settings.hadoop(&setup.options)).await?;
    among(logs::follow(listing, paths, format, setup).await?, given, setup)
}

/// The files of partitions that a catalog lists.
pub async fn in_partitions(
    ListedPartitions { columns, partitions }: &ListedPartitions,
    format: &'static str,
    setup: &Setup<'_>,
) -> Result<Selection> {
    let roots: Vec<_> = partitions.iter().map(|(location, _)| location.clone()).collect();
    let listings = list_each(&roots, &setup.settings.hadoop(&setup.options)).await?;
    let (mut files, mut owners, mut parts) = (Vec::new(), Vec::new(), Vec::new());
    for (listing, (location, values)) in listings.into_iter().zip(partitions) {
        let location = std::slice::from_ref(location);
        let mut listing = logs::follow(listing, location, format, setup).await?;
        apply_filters(&mut listing, setup)?;
        for root in &listing.roots {
            for file in root.files.iter().filter(|file| file.size() > 0) {
                if is_of_partition(file, root, setup)? {
                    files.push(file.clone());
                    owners.push(parts.len());
                }
            }
        }
        let names = columns.iter().map(|column| column.name.clone());
        parts.push(Vec::from_iter(names.zip(values.iter().cloned())));
    }
    let parts: Vec<_> = owners.into_iter().map(|owner| &parts[owner][..]).collect();
    let partitioning = Partitioning::new(&files, &parts, columns, setup)?;
    Ok(Selection { roots, files, partitioning, found_any: true })
}

/// Spark passes over a partition's subfolders without a word. They may as well be other partitions,
/// unless its own folder is named as a partition's is.
fn is_of_partition(file: &InputFile, root: &Root, setup: &Setup) -> Result<bool> {
    let folder = parent(file.path());
    if !root.is_folder || folder == root.path {
        return Ok(true);
    }
    if setup.options.get("recursiveFileLookup").is_some() {
        return setup.options.flag("recursiveFileLookup", false);
    }
    match file_name(&root.path).contains('=') || file_name(folder).starts_with(HIVE_SUBFOLDER) {
        true => Ok(true),
        false => Err(Error::DataLoss(format!(
            "{file} lies in a subfolder of the partition at {root}. Set the option \
             recursiveFileLookup to true to read such files, or to false to skip them."
        ))),
    }
}

fn among(mut listing: Listing, given: &[Field], setup: &Setup) -> Result<Selection> {
    let roots = listing.roots.iter().map(ToString::to_string).collect();
    apply_filters(&mut listing, setup)?;
    let is_recursive = setup.options.flag("recursiveFileLookup", false)?;
    let is_direct = |root: &Root, file: &InputFile| {
        is_recursive || !root.is_folder || parent(file.path()) == root.path
    };
    let listed =
        listing.roots.iter().flat_map(|root| root.files.iter().map(move |file| (root, file)));
    let found_any = listed.clone().any(|(root, file)| is_direct(root, file));
    let mut listed: Vec<_> = listed.filter(|(_, file)| file.size() > 0).collect();
    put_largest_first(&mut listed);
    // As in Spark, a file that several paths lead to is read once if subfolders are read, and
    // otherwise once for each path.
    let mut seen = HashSet::new();
    let mut is_new = |file: &InputFile| listing.roots.len() == 1 || seen.insert(file.url());
    if is_recursive {
        listed.retain(|(_, file)| is_new(file));
    }

    let bases = bases(&listing, setup)?;
    let above = |(_, file): &(&Root, &InputFile)| partitions_above(parent(file.path()), &bases);
    let paths: Vec<_> = listed.iter().filter(|_| !is_recursive).map(above).collect();
    let Some(example) = paths.iter().position(|path| !path.parts.is_empty()) else {
        // As in Spark, folders that are not partitions are not looked into.
        let direct = listed.into_iter().filter(|(root, file)| is_direct(root, file));
        let files = direct.map(|(_, file)| file.clone()).collect();
        let partitioning = Partitioning::new(&[], &[], given, setup)?;
        return Ok(Selection { roots, files, partitioning, found_any });
    };
    let ignores_invalid = setup.options.flag("ignoreInvalidPartitionPaths", false)?;
    let (mut files, mut parts) = (Vec::new(), Vec::new());
    let (model, model_file) = (&paths[example], listed[example].1);
    for (path, (_, file)) in paths.iter().zip(&listed) {
        let has_same_names = path.parts.len() == model.parts.len()
            && path.parts.iter().zip(&model.parts).all(|(a, b)| setup.rules.same_name(&a.0, &b.0));
        let conflict = |fix: &str| {
            format!("{file} and {model_file} do not lie in the same partition folders. {fix}")
        };
        if (path.parts.is_empty() && ignores_invalid) || !is_new(file) {
            continue;
        } else if path.parts.is_empty() {
            return Err(Error::DataLoss(conflict(
                "Set the option recursiveFileLookup to true to read both with no partition columns, \
                 or ignoreInvalidPartitionPaths to true to skip the first.",
            )));
        } else if path.base != model.base && !ignores_invalid {
            let message =
                conflict("Give their table's folder in the option basePath, or read them apart.");
            return Err(Class::Runtime.error("CONFLICTING_DIRECTORY_STRUCTURES", message));
        } else if !has_same_names {
            let message = conflict("Every file of a table needs the same partition columns.");
            return Err(Class::Runtime.error("CONFLICTING_PARTITION_COLUMN_NAMES", message));
        }
        files.push(InputFile::clone(file));
        parts.push(&path.parts[..]);
    }
    let partitioning = Partitioning::new(&files, &parts, given, setup)?;
    Ok(Selection { roots, files, partitioning, found_any: true })
}

/// The job in a name that Spark's writer or ours has given, `part-00000-<job>...`.
pub fn job_of(file: &InputFile) -> Option<&str> {
    let (_, rest) = file_name(file.path()).strip_prefix("part-")?.split_once('-')?;
    rest.get(..uuid::fmt::Hyphenated::LENGTH).filter(|job| uuid::Uuid::try_parse(job).is_ok())
}

/// This is Spark's order, except that the part files of one write stay together in the order of
/// their names, so that sorted rows read back sorted.
fn put_largest_first(listed: &mut [(&Root, &InputFile)]) {
    fn write_of(file: &InputFile) -> &str {
        job_of(file).unwrap_or(file.path())
    }
    // For each write, its largest file and where its first one stands.
    let mut ranks = HashMap::new();
    for (position, &(_, file)) in listed.iter().enumerate() {
        let (Reverse(size), _) = ranks.entry(write_of(file)).or_insert((Reverse(0), position));
        *size = file.size().max(*size);
    }
    listed.sort_by_cached_key(|(_, file)| ranks[write_of(file)]);
}

/// The folders above which no partition is looked for.
fn bases(listing: &Listing, setup: &Setup) -> Result<HashSet<String>> {
    let Some(given) = setup.options.get("basePath") else {
        let folder =
            |root: &Root| if root.is_folder { &root.path } else { parent(&root.path) }.to_owned();
        return Ok(listing.roots.iter().map(folder).collect());
    };
    let base = absolute_path(given, &setup.settings.hadoop(&setup.options))?;
    let is_outside = |root: &&Root| !format!("{}/", root.path).starts_with(&format!("{base}/"));
    match listing.roots.iter().find(is_outside) {
        Some(root) => {
            Err(Error::argument(format!("{} is not inside the basePath {base}.", root.path)))
        }
        None => Ok(HashSet::from([base])),
    }
}

fn apply_filters(listing: &mut Listing, setup: &Setup) -> Result<()> {
    let (options, zone) = (&setup.options, zone_of(&setup.options, &setup.rules.zone)?);
    let time = |key| {
        let parse = |text| {
            parse_timestamp(text, Some(&zone)).ok_or_else(|| {
                let message = format!(
                    "The option {key} must be a time such as 2024-03-09T10:00:00, not '{text}'."
                );
                Class::Analysis.error("_LEGACY_ERROR_TEMP_1294", message)
            })
        };
        options.get(key).map(parse).transpose()
    };
    let (after, before) = (time("modifiedAfter")?, time("modifiedBefore")?);
    let glob = options.get("pathGlobFilter").map(Glob::new).transpose()?;
    for root in &mut listing.roots {
        root.files.retain(|file| {
            glob.as_ref().is_none_or(|glob| glob.matches(file_name(file.path())))
                && after.is_none_or(|after| file.modified() > after)
                && before.is_none_or(|before| file.modified() < before)
        });
    }
    Ok(())
}
