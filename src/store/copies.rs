//! Finds the files that are other copies of a state.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::access::ERRORED_FILE;
use super::{Directory, Source, backup};
use crate::evidence::Origin;
use crate::files;

pub struct LocalCopy {
    pub path: PathBuf,
    pub origin: Origin,
    pub modified: Option<SystemTime>,
    /// `state rm` and its like name their backups by the time.
    pub by_state_command: bool,
}

impl LocalCopy {
    fn new(path: PathBuf, origin: Origin, by_state_command: bool) -> Self {
        let modified = path.metadata().and_then(|metadata| metadata.modified()).ok();
        Self { path, origin, modified, by_state_command }
    }
}

/// The most trusted first.
pub fn local_copies(source: &Source, directory: &Directory, home: &Path) -> Vec<LocalCopy> {
    // Engines put their backup beside the path that they were given, which may be a link.
    let homes = [home].into_iter().chain(source.file.as_deref().filter(|path| *path != home));
    let mut copies = Vec::new();
    for home in homes {
        let elsewhere = (files::parent(home) != directory.path).then(|| Directory::new(files::parent(home)));
        let (holder, state) = (elsewhere.as_deref().unwrap_or(directory), files::file_name(home));
        copies.extend(holder.names_starting_with(&state).filter_map(|name| {
            let infix = name[state.len()..].strip_suffix(".backup")?;
            let is_stamped = infix.strip_prefix('.').is_some_and(|seconds| seconds.parse::<u64>().is_ok());
            let origin = if infix.is_empty() { Origin::LastRun } else { Origin::Older };
            (infix.is_empty() || is_stamped || backup::number(&state, name).is_some())
                .then(|| LocalCopy::new(holder.join(name), origin, is_stamped))
        }));
    }
    if directory.has(ERRORED_FILE) && !home.ends_with(ERRORED_FILE) {
        copies.push(LocalCopy::new(directory.join(ERRORED_FILE), Origin::Errored, false));
    }
    copies.sort_by_cached_key(|copy| (copy.origin, Reverse((copy.modified, copy.path.clone()))));
    copies
}
