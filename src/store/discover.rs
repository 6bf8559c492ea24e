//! From a SOURCE to the place where its state lives.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

use super::access::{ERRORED_FILE, WORKSPACE_DIRECTORY};
use super::history::is_own_backup;
use super::local::StandardInput;
use super::locator::{Locator, VersionName};
use super::site::Site;
use super::walk::walk;
use super::{Access, Backend, Directory, Found, Locked, Skipped, Source, WriteError, encryption, urls};
use crate::evidence::Revision;
use crate::files;
use crate::repair::SnapshotFile;

pub fn resolve(source: &Path, access: &Access) -> Result<Source> {
    match Locator::of(source) {
        Locator::Path(path) if path.is_dir() => own_state(Directory::new(path), access),
        Locator::Version(version) => resolve_version(&version, access),
        _ if access.workspace.is_some() => {
            Err(anyhow!("--workspace needs a working directory as the source"))
        }
        Locator::Input => Ok(Source::new("-".to_owned(), Box::new(StandardInput))),
        Locator::Url(url) => urls::resolve(url, access),
        Locator::Path(path) if path.to_string_lossy().contains("://") && !path.exists() => {
            Err(anyhow!("only s3:// URLs are supported; for another backend, name its working directory"))
        }
        Locator::Path(path) => {
            let is_copy =
                path.ends_with(ERRORED_FILE) || path.extension().is_some_and(|ending| ending == "backup");
            let directory = directory_of(path);
            Ok(match is_copy && encryption::is_sealed(&directory, path) {
                true => {
                    Past::source(own_state(directory, access)?, files::argument(path), files::argument(path))
                }
                false => Source::file(path, directory),
            })
        }
    }
}

/// Every state beneath a directory or a prefix. None for any other SOURCE.
pub fn resolve_all(source: &Path, access: &Access) -> Option<Result<(Vec<Found>, Vec<Skipped>)>> {
    match Locator::of(source) {
        Locator::Path(path) if path.is_dir() => Some(Ok(walk(path, access))),
        Locator::Url(prefix) if access.workspace.is_none() => Some(urls::walk(prefix, access)),
        _ => None,
    }
}

fn own_state(directory: Arc<Directory>, access: &Access) -> Result<Source> {
    let site = Site::of(directory, access)?;
    site.source(&site.selected_workspace()?)
}

fn resolve_version(version: &VersionName<'_>, access: &Access) -> Result<Source> {
    let workspace = version.workspace.map(str::to_owned).or(access.workspace.clone());
    let holder = resolve(version.holder.unwrap_or(".").as_ref(), &Access { workspace, ..access.clone() })?;
    let name = holder.name_of_version(version.name);
    Ok(Past::source(holder, version.name.to_owned(), name))
}

/// The directory that a SOURCE is, or whose state it would be.
pub fn directory_of(source: &Path) -> Arc<Directory> {
    let source = match Locator::of(source) {
        Locator::Version(version) => return directory_of(version.holder.unwrap_or(".").as_ref()),
        Locator::Path(path) => path,
        Locator::Input | Locator::Url(_) => Path::new("."),
    };
    let holder = if source.is_dir() { source } else { files::parent(source) };
    let in_workspace = !source.is_dir() && files::parent(holder).ends_with(WORKSPACE_DIRECTORY);
    Directory::new(if in_workspace { files::parent(files::parent(holder)) } else { holder })
}

/// Reads the FILE of `--adopt` or `--restore`.
pub fn snapshot_file(source: &Source, name: &str, access: &Access) -> Result<SnapshotFile> {
    let bytes = match Locator::of(name.as_ref()) {
        Locator::Path(_) | Locator::Input => source.backend.fetch(name)?,
        Locator::Version(version)
            if version.holder.is_none_or(|holder| holder == source.name)
                && version
                    .workspace
                    .is_none_or(|workspace| source.workspace.as_deref() == Some(workspace)) =>
        {
            source.backend.fetch(version.name)?
        }
        Locator::Version(_) | Locator::Url(_) => {
            let revision =
                resolve(name.as_ref(), &Access { workspace: None, ..access.clone() })?.backend.read()?;
            ensure!(!revision.storage.absent, "there is no state at {name}");
            revision.bytes
        }
    };
    Ok(SnapshotFile { bytes, own_backup: is_own_backup(source, name) })
}

/// A snapshot that only the backend of its state can read.
struct Past {
    holder: Box<dyn Backend>,
    snapshot: String,
}

impl Past {
    fn source(holder: Source, snapshot: String, name: String) -> Source {
        Source {
            directory: holder.directory,
            ..Source::new(name, Box::new(Self { holder: holder.backend, snapshot }))
        }
    }
}

impl Backend for Past {
    fn read(&self) -> Result<Revision> {
        self.holder.fetch(&self.snapshot).map(Revision::of)
    }

    fn may_be_encrypted(&self) -> bool {
        self.holder.may_be_encrypted()
    }

    fn lock(&self) -> Result<Box<dyn Locked + '_>, WriteError> {
        Err(WriteError::Refused(anyhow!("an earlier version cannot be written")))
    }
}
