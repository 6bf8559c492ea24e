//! What a place that holds a state can do. How these add up to a safe write is `commit`'s concern.

use anyhow::{Result, anyhow, bail};

use crate::buffer::Buffer;
use crate::evidence::{Author, Holder, Revision, VERSION_PREFIX, Version};
use crate::files;
use crate::shell::shell_word;

pub trait Backend: Send + Sync {
    /// Takes no lock, and changes nothing.
    fn read(&self) -> Result<Revision>;

    /// Keeps engines out, as far as this backend can, until the result is unlocked or dropped.
    fn lock(&self) -> Result<Box<dyn Locked + '_>, WriteError>;

    fn archive(&self) -> Option<&dyn Archive> {
        None
    }

    /// Whether `read` may return the plain text of a state that is stored encrypted.
    fn may_be_encrypted(&self) -> bool {
        false
    }

    /// Decrypts a snapshot, if it needs that.
    fn unseal(&self, bytes: Buffer) -> Result<Buffer> {
        Ok(bytes)
    }

    /// What to back up in place of these bytes, if they must not lie on disk as they are.
    fn seal(&self, _bytes: &[u8]) -> Result<Option<Buffer>> {
        Ok(None)
    }
}

/// The versions that a backend keeps, as they are stored.
pub trait Archive: Sync {
    /// Newest first, and the present one among them.
    fn versions(&self, most: usize) -> Result<Vec<Version>>;

    fn whole(&self, name: &str) -> Result<Buffer>;

    /// At least its first `length` bytes, if it has so many.
    fn start(&self, version: &Version, length: u64) -> Result<Buffer>;

    /// None where nothing tells.
    fn author(&self, version: &Version) -> Option<Author>;

    fn has_checksum(&self, version: &Version, checksum: &str) -> bool;
}

impl dyn Backend {
    /// Reads a snapshot: a file, or one of its versions.
    pub fn fetch(&self, name: &str) -> Result<Buffer> {
        self.unseal(match self.archive() {
            _ if !name.starts_with(VERSION_PREFIX) => files::read(name.as_ref())?,
            Some(archive) => archive.whole(name)?,
            None => bail!("{name} needs a state in S3 that is reached directly"),
        })
    }
}

pub trait Locked {
    fn read(&mut self) -> Result<Revision>;

    /// True if exactly these bytes are stored, where that can be told more cheaply than by reading.
    fn is_known_to_hold(&mut self, _bytes: &[u8]) -> Result<bool> {
        Ok(false)
    }

    /// Replaces `old`, which has just been found to be stored. Returns remarks for the user.
    fn put(&mut self, old: &Revision, new: &[u8]) -> Result<Vec<String>, WriteError>;

    /// Makes the recorded checksum that of `stored`.
    fn put_checksum(&mut self, _stored: &Revision) -> Result<(), WriteError> {
        Err(WriteError::Refused(anyhow!("this backend keeps no digest that tfdoctor can reach")))
    }

    /// The error says what the user must do about a lock that stays.
    fn unlock(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("the state is locked {}; {}", .0.description, advice(.0))]
    Locked(Holder),
    #[error("the state has changed since it was read and before it was locked; run the command again")]
    Conflict,
    #[error("interrupted")]
    Interrupted,
    #[error(
        "the engine takes a state of another lineage only with `state push -force`, which tfdoctor never runs"
    )]
    NeedsForce,
    /// The stored state is certainly as it was.
    #[error("{0:#}")]
    Refused(anyhow::Error),
    /// The write has ended, and only a look tells how.
    #[error("{0:#}")]
    Failed(anyhow::Error),
    /// The write got no answer, and may still land.
    #[error("{0:#}")]
    Unanswered(anyhow::Error),
    #[error("the repair was sent, but could not be verified: {0:#}")]
    Unverified(anyhow::Error),
}

fn advice(holder: &Holder) -> String {
    let release = match &holder.id {
        _ if holder.ends_with_process => return "wait for that run to finish".to_owned(),
        _ if holder.ends_with_session => "end its database session".to_owned(),
        Some(id) => format!("run the engine's `force-unlock {}`", shell_word(id)),
        None => "delete the lock in the backend".to_owned(),
    };
    format!("wait for that run or, if it is dead, {release}")
}
