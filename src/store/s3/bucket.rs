//! A state in a bucket, as a backend.

use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, anyhow, bail};

use super::api::{Api, Object};
use super::client::Failure;
use super::locks::{self, Held, LOCK_SUFFIX, Lock};
use super::settings::{Origin, Settings};
use super::stored::{Seen, Stored, digest};
use super::survey::Listed;
use super::writing::LockedObject;
use crate::buffer::Buffer;
use crate::evidence::{Author, Revision, Storage, VERSION_PREFIX, Version};
use crate::store::{Archive, Backend, DEFAULT_WORKSPACE, Locked, WriteError};

const UNKNOWN_LOCKS: &str = "a URL does not say how its state is locked, and a write that leaves out a lock or the digest \
    can lose a run or stop every engine. Look at its backend block, and add --lock file for `use_lockfile`, \
    --lock dynamodb:TABLE for `dynamodb_table`, both with a comma, or --lock none";

pub struct Bucket {
    settings: Settings,
    key: String,
    /// What to say if nothing is stored or ever was. None where a first apply may be yet to come.
    if_unknown: Option<String>,
    /// The SDK starts only when it is needed.
    api: OnceLock<Api>,
    /// What a listing of its prefix has shown.
    surveyed: Option<Listed>,
    /// Its versions, and how many were asked for.
    listed: Mutex<Option<(Vec<Version>, usize)>>,
    lock_versions: OnceLock<Vec<Version>>,
}

impl Bucket {
    pub fn new(settings: Settings, workspace: &str) -> Self {
        let if_unknown =
            (workspace != DEFAULT_WORKSPACE).then(|| format!("the workspace `{workspace}` does not exist"));
        let key = settings.backend.s3_key(workspace);
        Self { if_unknown, ..Self::at(settings, &key, None) }
    }

    pub fn at(settings: Settings, key: &str, surveyed: Option<Listed>) -> Self {
        let if_unknown = Some("there is no such object; `check --recursive` takes a prefix".to_owned());
        let (api, listed, lock_versions) = Default::default();
        Self { settings, key: key.to_owned(), if_unknown, api, surveyed, listed, lock_versions }
    }

    fn stored(&self) -> Result<Stored<'_>> {
        let api = match self.api.get() {
            Some(api) => api,
            None => Api::connect(&self.settings).map(|api| self.api.get_or_init(|| api))?,
        };
        Ok(Stored { api, key: &self.key })
    }

    /// To be called on the default workspace.
    pub fn workspaces(&self) -> Result<Vec<String>> {
        let prefix = self.settings.backend.s3_workspace_prefix();
        let objects = self.stored()?.api.objects(&prefix)?;
        let names = objects
            .keys()
            .filter_map(|key| key.strip_prefix(&prefix)?.split_once('/').filter(|(_, key)| *key == self.key));
        Ok([DEFAULT_WORKSPACE].into_iter().chain(names.map(|(name, _)| name)).map(str::to_owned).collect())
    }

    fn lock_file(&self) -> String {
        format!("{}{LOCK_SUFFIX}", self.key)
    }

    fn knows_locks(&self) -> bool {
        self.settings.origin != Origin::Url { knows_locks: false }
    }

    /// In the order in which engines take them. The file is among them if it is configured, or else on request.
    fn locks(&self, stored: Stored<'_>, with_file: bool) -> Vec<Lock> {
        let file = (with_file || self.settings.is_on("use_lockfile")).then(|| Lock::File(self.lock_file()));
        file.into_iter().chain(stored.api.table.as_ref().map(|_| Lock::Item(stored.path()))).collect()
    }

    fn add_locks(&self, stored: Stored<'_>, storage: &mut Storage) {
        storage.shows_lasting_lock = true;
        for lock in self.locks(stored, self.settings.origin != Origin::Backend) {
            if matches!((&lock, &self.surveyed), (Lock::File(_), Some(listed)) if !listed.is_locked()) {
                continue;
            }
            match lock.holder(stored.api) {
                Ok(None) => {}
                Ok(Some(holder)) => storage.lock = Some(holder.holder()),
                // A role that may read the state need not be allowed to read its lock.
                Err(error) => {
                    storage.shows_lasting_lock = false;
                    storage.unseen.push(format!(
                        "{} could not be read ({})",
                        lock.name(),
                        Failure::brief_of(&error)
                    ));
                }
            }
        }
        if !self.knows_locks() && storage.lock.is_none() {
            storage.shows_lasting_lock = false;
            storage.unseen.push(
                "any lock and digest in DynamoDB (name the table with --lock, which `fix` needs too)"
                    .to_owned(),
            );
        }
    }

    pub fn current_start(&self, length: u64) -> Result<Buffer> {
        Ok(self
            .stored()?
            .api
            .get_start(&self.key, None, Some(length))?
            .map(|object| object.bytes)
            .unwrap_or_default()
            .into())
    }

    fn version(&self, name: &str, length: Option<u64>) -> Result<Object> {
        let id = name.strip_prefix(VERSION_PREFIX).context("that is no version")?;
        let Stored { api, key } = self.stored()?;
        api.get_start(key, Some(id), length)?
            .with_context(|| format!("s3://{}/{key} has no version {id}", api.bucket))
    }
}

/// Without the key, so that a report on many states says it once.
fn briefly(error: anyhow::Error) -> anyhow::Error {
    anyhow!(Failure::brief_of(&error))
}

impl Backend for Bucket {
    fn read(&self) -> Result<Revision> {
        let stored = self.stored()?;
        let mut revision = stored.load()?.0;
        if revision.storage.checksum_mismatch.is_some() {
            // An engine may have been between its two writes.
            revision = stored.load()?.0;
        }
        let storage = &mut revision.storage;
        storage.is_inspected = true;
        self.add_locks(stored, storage);
        let is_blind = self.surveyed.as_ref().is_some_and(|listed| listed.unlisted.is_some());
        storage.unseen.extend(is_blind.then(|| "any state that was deleted".to_owned()));
        let is_known = !storage.absent
            || storage.checksum_mismatch.is_some()
            || storage.lock.is_some()
            || self.versions(1).is_ok_and(|versions| !versions.is_empty());
        match self.if_unknown.as_ref().filter(|_| !is_known) {
            Some(reason) => bail!("{reason}"),
            None => Ok(revision),
        }
    }

    fn lock(&self) -> Result<Box<dyn Locked + '_>, WriteError> {
        if !self.knows_locks() {
            return Err(WriteError::Refused(anyhow!(UNKNOWN_LOCKS)));
        }
        let stored = self.stored().map_err(WriteError::Refused)?;
        let held = Held::take(stored.api, stored.path(), self.locks(stored, false))?;
        Ok(Box::new(LockedObject { stored, held, seen: Seen::default() }))
    }

    fn archive(&self) -> Option<&dyn Archive> {
        Some(self)
    }
}

impl Archive for Bucket {
    fn versions(&self, most: usize) -> Result<Vec<Version>> {
        if let Some(Listed { versions, unlisted, .. }) = &self.surveyed {
            return unlisted.as_ref().map_or_else(
                || Ok(versions.iter().take(most).cloned().collect()),
                |reason| bail!("{reason}"),
            );
        }
        let mut listed = self.listed.lock().unwrap_or_else(PoisonError::into_inner);
        if listed.as_ref().is_none_or(|(_, asked)| *asked < most) {
            let versions = match self.stored()?.api.versions_of(&self.key, most) {
                Err(failure) if failure.is_unsupported() => Vec::new(),
                versions => versions.map_err(|failure| briefly(failure.into()))?,
            };
            *listed = Some((versions, most));
        }
        Ok(listed.iter().flat_map(|(versions, _)| versions).take(most).cloned().collect())
    }

    fn whole(&self, name: &str) -> Result<Buffer> {
        Ok(self.version(name, None)?.bytes.into())
    }

    fn start(&self, version: &Version, length: u64) -> Result<Buffer> {
        Ok(self
            .version(&version.name, (version.size > length).then_some(length))
            .map_err(briefly)?
            .bytes
            .into())
    }

    fn author(&self, version: &Version) -> Option<Author> {
        if !version.is_deletion
            && self.version(&version.name, (version.size > 0).then_some(1)).ok()?.by_tfdoctor
        {
            return Some(Author::tfdoctor());
        }
        let (api, file) = (self.stored().ok()?.api, self.lock_file());
        let taken = self
            .lock_versions
            .get_or_init(|| api.versions_of(&file, locks::MOST_SEARCHED).unwrap_or_default());
        locks::author(api, &file, taken, version.time)
    }

    fn has_checksum(&self, version: &Version, checksum: &str) -> bool {
        // The ETag is the digest, unless KMS encrypts the object or it was uploaded in parts.
        version.tag.as_deref().is_some_and(|tag| tag.trim_matches('"').eq_ignore_ascii_case(checksum))
            || self.whole(&version.name).is_ok_and(|bytes| digest(&bytes).eq_ignore_ascii_case(checksum))
    }
}
