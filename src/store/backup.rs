//! tfdoctor's own backups: `STATE.tfdoctor-N.backup`, numbered upwards and never replaced.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::files;
use crate::state::{Document, INTERRUPTED_MARK, State};

pub trait Backups {
    /// Returns its name once it would survive a crash.
    fn keep(&self, bytes: &[u8]) -> Result<String>;
}

pub struct BackupFiles {
    /// The path after which they are named.
    home: PathBuf,
    staged: Mutex<Option<io::Result<NamedTempFile>>>,
}

impl BackupFiles {
    pub fn new(home: PathBuf) -> Self {
        Self { home, staged: Mutex::default() }
    }

    /// Does the slow part of keeping these bytes ahead, in a way that leaves nothing if they are not kept.
    pub fn stage(&self, bytes: &[u8]) {
        *self.staged.lock().unwrap_or_else(PoisonError::into_inner) = Some(files::stage(&self.home, bytes));
    }
}

impl Backups for BackupFiles {
    fn keep(&self, bytes: &[u8]) -> Result<String> {
        let (home, staged) = (&self.home, self.staged.lock().unwrap_or_else(PoisonError::into_inner).take());
        let next = list(home).first().map_or(1, |(number, _)| number.saturating_add(1));
        let path = home.with_file_name(format!("{}.tfdoctor-{next}.backup", files::file_name(home)));
        let staged = staged.unwrap_or_else(|| files::stage(home, bytes));
        staged
            .and_then(|staged| files::publish(staged, &path))
            .with_context(|| format!("cannot write the backup {}", path.display()))?;
        Ok(files::argument(&path))
    }
}

/// The number in the name of a backup of `state`.
pub fn number(state: &str, name: &str) -> Option<u64> {
    name.strip_prefix(state)?.strip_prefix(".tfdoctor-")?.strip_suffix(".backup")?.parse().ok()
}

/// Newest first.
fn list(home: &Path) -> Vec<(u64, PathBuf)> {
    let (directory, state) = (files::parent(home), files::file_name(home));
    let names = std::fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.file_name());
    let mut backups: Vec<_> = names
        .filter_map(|name| Some((number(&state, name.to_str()?)?, files::join(directory, name))))
        .collect();
    backups.sort_by(|a, b| b.cmp(a));
    backups
}

/// The backup that an interrupted write left, if the spoiled file shows that it is that one. A rescue
/// backs up the spoiled file too, so if that was interrupted in turn, the right one lies further back.
pub fn for_rescue(home: &Path, spoiled: &[u8]) -> Option<PathBuf> {
    let (_, path) = list(home).into_iter().find(|(_, path)| *files::head(path, 1) != [INTERRUPTED_MARK])?;
    let backup = files::read_found(&path).ok()?;
    let header = |bytes: &[u8]| State::read(&Document::decode(bytes)).ok().map(|state| state.header);
    let follows = || {
        let (before, now) = (header(&backup)?, header(spoiled)?);
        Some(before.lineage == now.lineage && now.serial?.checked_sub(before.serial.unwrap_or(0))? <= 1)
    };
    (backup.get(1..).unwrap_or_default() == &spoiled[1..] || follows() == Some(true)).then_some(path)
}
