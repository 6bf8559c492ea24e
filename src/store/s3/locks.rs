//! The two locks of an S3 backend. An engine honours only those that it is configured for, so each
//! configured one is taken.

use anyhow::{Result, anyhow, bail};

use jiff::Timestamp;

use super::api::{Api, Over};
use crate::evidence::{Author, VERSION_PREFIX, Version};
use crate::store::{LockInfo, WriteError};

/// Makes the key of a lock file from that of its state.
pub const LOCK_SUFFIX: &str = ".tflock";

/// How many versions of a lock file are searched for the author of a write. Every plan adds two.
pub const MOST_SEARCHED: usize = 3000;

#[derive(Clone)]
pub enum Lock {
    /// The key of a `.tflock` object.
    File(String),
    /// The id of an item in DynamoDB.
    Item(String),
}

impl Lock {
    pub fn name(&self) -> &'static str {
        match self {
            Self::File(_) => "the lock file",
            Self::Item(_) => "the lock in DynamoDB",
        }
    }

    pub fn holder(&self, api: &Api) -> Result<Option<LockInfo>> {
        let json = match self {
            Self::File(key) => api.get(key, None)?.map(|object| object.bytes),
            Self::Item(id) => api.get_item(id, "Info")?.map(String::into_bytes),
        };
        Ok(json.map(|json| LockInfo::parse(&json)))
    }
}

/// Who held the lock at a time, going by the `versions` of its file. None if that could be several.
pub fn author(api: &Api, file: &str, versions: &[Version], time: Timestamp) -> Option<Author> {
    // Within one second a lock and a release have no order, so they are paired by their number.
    let (releases, taken): (Vec<_>, Vec<_>) = versions.iter().partition(|version| version.is_deletion);
    let open = usize::from(versions.first().is_some_and(|newest| !newest.is_deletion));
    let ends = std::iter::repeat_n(Timestamp::MAX, open).chain(releases.iter().map(|release| release.time));
    let held = taken.iter().zip(ends).filter(|(lock, end)| (lock.time..=*end).contains(&time));
    let read = |(lock, _): (&&Version, _)| {
        let object = api.get(file, lock.name.strip_prefix(VERSION_PREFIX)).ok()??;
        Some(LockInfo::parse(&object.bytes).author())
    };
    let mut authors = held.map(read).collect::<Option<Vec<_>>>()?;
    authors.retain(Author::may_write);
    authors.dedup();
    authors.pop().filter(|_| authors.is_empty())
}

/// Releases its locks when dropped.
pub struct Held<'h> {
    api: &'h Api,
    info: LockInfo,
    locks: Vec<Lock>,
    /// Whether the request for the last of `locks` got no response, and was not seen to be applied.
    is_pending: bool,
}

impl<'h> Held<'h> {
    pub fn take(api: &'h Api, path: String, locks: Vec<Lock>) -> Result<Self, WriteError> {
        let mut held = Self { api, info: LockInfo::new(path), locks: Vec::new(), is_pending: false };
        match locks.into_iter().try_for_each(|lock| held.add(lock)) {
            Ok(()) => Ok(held),
            Err(error) => Err(match held.release() {
                Ok(()) => error,
                Err(advice) => WriteError::Refused(anyhow!("{error}. {advice}")),
            }),
        }
    }

    fn add(&mut self, lock: Lock) -> Result<(), WriteError> {
        // Noted first, since a request that gets no answer may still have been carried out.
        self.locks.push(lock.clone());
        let taken = match &lock {
            Lock::File(key) => self.api.put(key, self.info.to_json().as_bytes(), Over::Nothing),
            Lock::Item(id) => self.api.put_item(id, "Info", &self.info.to_json(), true),
        };
        let Err(failure) = taken else { return Ok(()) };
        self.is_pending = !failure.is_refusal();
        if !failure.is_conflict() {
            return Err(WriteError::Refused(failure.into()));
        }
        let holder = lock.holder(self.api).map_err(WriteError::Refused)?.unwrap_or_default();
        // A retry collides with its own first attempt.
        if holder.id == self.info.id {
            self.is_pending = false;
            return Ok(());
        }
        Err(WriteError::Locked(holder.holder()))
    }

    /// The error says what the user must do about a lock that stays.
    pub fn release(&mut self) -> Result<()> {
        let release = |lock: &Lock| {
            if lock.holder(self.api)?.is_some_and(|holder| holder.id == self.info.id) {
                match lock {
                    Lock::File(key) => self.api.delete(key),
                    Lock::Item(id) => self.api.delete_item(id),
                }?;
            }
            anyhow::Ok(())
        };
        // After a failure the earlier lock stays too: `force-unlock` expects to find the file.
        match std::mem::take(&mut self.locks).iter().rev().find_map(|lock| release(lock).err()) {
            Some(failure) => bail!(
                "The lock may still be held ({failure}). Release it with `terraform force-unlock {}`.",
                self.info.id
            ),
            // Retries may be in flight too, so even a lock that was found and deleted can be recreated.
            None if std::mem::take(&mut self.is_pending) => bail!(
                "The lock request got no response, and may still be applied. If the next run finds the lock {0}, release \
                 it with `terraform force-unlock {0}`.",
                self.info.id
            ),
            None => Ok(()),
        }
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        // Only a panic gets here with locks still held, and has nowhere to report to.
        let _ = self.release();
    }
}
