//! Replaces the object and its digest, under the locks.

use anyhow::{Result, anyhow};

use super::api::{Api, Over};
use super::client::Failure;
use super::locks::Held;
use super::stored::{Seen, Stored, digest};
use crate::evidence::Revision;
use crate::store::{Locked, WriteError};

const UNCONDITIONAL: &str =
    "This store takes no conditional write, so only the lock and a last comparison guarded this one.";

pub struct LockedObject<'l> {
    pub stored: Stored<'l>,
    pub held: Held<'l>,
    pub seen: Seen,
}

/// Why a write did not land.
enum Miss {
    Changed,
    /// The store answered every attempt, and rejected it.
    Refused(Failure),
    /// An attempt got no response, so it may have been applied, or may yet be.
    Unanswered(Failure),
}

impl LockedObject<'_> {
    fn api(&self) -> &Api {
        self.stored.api
    }

    /// Ceph and DigitalOcean Spaces want the ETag without its quotes, and Backblaze B2 takes no condition.
    /// So where a condition is refused although it holds, the next weaker one is tried.
    fn put_object(&self, new: &[u8]) -> Result<Option<&'static str>, Miss> {
        let (key, etag) = (self.stored.key, self.seen.etag.as_deref());
        let conditions = etag
            .map_or(vec![Over::Nothing], |etag| vec![Over::Etag(etag), Over::Etag(etag.trim_matches('"'))]);
        for over in conditions {
            match self.try_put(new, over) {
                Err(Miss::Refused(failure)) if failure.is_conflict() || failure.is_unsupported() => {
                    tracing::debug!(
                        "{key} is unchanged, so the store does not take that condition: {failure}"
                    );
                }
                result => return result.map(|()| None),
            }
        }
        self.try_put(new, Over::Anything).map(|()| Some(UNCONDITIONAL))
    }

    fn try_put(&self, new: &[u8], over: Over<'_>) -> Result<(), Miss> {
        let Err(failure) = self.api().put(self.stored.key, new, over) else { return Ok(()) };
        let is_about_condition = failure.is_conflict() || failure.is_unsupported();
        match self.api().get(self.stored.key, None) {
            Ok(Some(object)) if object.bytes == new => Ok(()),
            _ if !failure.is_refusal() => Err(Miss::Unanswered(failure)),
            Ok(object)
                if is_about_condition
                    && object.as_ref().and_then(|object| object.etag.as_ref()) != self.seen.etag.as_ref() =>
            {
                Err(Miss::Changed)
            }
            // Without the comparison, a weaker condition could overwrite another run's write.
            Err(error) if is_about_condition => Err(Miss::Refused(Failure::own(
                "compare the state after a failed condition",
                format!("{error:#}"),
            ))),
            _ => Err(Miss::Refused(failure)),
        }
    }

    /// Puts back the digest of an object that is certainly as it was.
    fn refused(&self, failure: Failure) -> WriteError {
        let id = self.stored.digest_id();
        match self
            .seen
            .recorded
            .iter()
            .try_for_each(|recorded| self.api().put_item(&id, "Digest", recorded, true))
        {
            Ok(()) => WriteError::Refused(failure.into()),
            Err(_) => WriteError::Refused(anyhow!(
                "{failure}; the state's digest is gone until the next write, which engines accept"
            )),
        }
    }
}

impl Locked for LockedObject<'_> {
    fn read(&mut self) -> Result<Revision> {
        let (revision, seen) = self.stored.load()?;
        self.seen = seen;
        Ok(revision)
    }

    /// The object and its digest cannot be written together. Engines accept a missing digest, so
    /// removing it first leaves a state that loads wherever this stops.
    fn put(&mut self, _: &Revision, new: &[u8]) -> Result<Vec<String>, WriteError> {
        let (api, digest_id) = (self.api(), self.stored.digest_id());
        api.delete_item(&digest_id).map_err(|failure| WriteError::Refused(failure.into()))?;
        let remark = self.put_object(new).map_err(|miss| match miss {
            Miss::Changed => {
                let digest = if self.seen.recorded.is_some() {
                    "; it has no digest until the next write, which engines accept"
                } else {
                    ""
                };
                WriteError::Refused(anyhow!(
                    "the object has changed since it was read, although it was locked{digest}"
                ))
            }
            Miss::Refused(failure) => self.refused(failure),
            Miss::Unanswered(failure) => WriteError::Unanswered(failure.into()),
        })?;
        let undigested = api.put_item(&digest_id, "Digest", &digest(new), false).err().map(|failure| {
            format!("The state may have no digest until the next write, which engines accept ({failure}).")
        });
        Ok(remark.into_iter().map(str::to_owned).chain(undigested).collect())
    }

    fn put_checksum(&mut self, stored: &Revision) -> Result<(), WriteError> {
        let digest_id = self.stored.digest_id();
        let result = match stored.storage.absent {
            true => self.api().delete_item(&digest_id),
            false => self.api().put_item(&digest_id, "Digest", &digest(&stored.bytes), false),
        };
        result.map_err(|failure| match failure.is_refusal() {
            true => WriteError::Refused(failure.into()),
            false => WriteError::Unanswered(failure.into()),
        })
    }

    fn unlock(mut self: Box<Self>) -> Result<()> {
        self.held.release()
    }
}
