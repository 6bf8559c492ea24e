//! The object that holds a state, and its digest in DynamoDB.

use anyhow::Result;
use md5::{Digest, Md5};

use super::api::Api;
use crate::evidence::{ChecksumMismatch, Revision, VERSION_PREFIX};
use crate::wording::hex;

#[derive(Clone, Copy)]
pub struct Stored<'s> {
    pub api: &'s Api,
    pub key: &'s str,
}

/// What a write must match.
#[derive(Default)]
pub struct Seen {
    pub etag: Option<String>,
    pub recorded: Option<String>,
}

pub fn digest(bytes: &[u8]) -> String {
    hex(&Md5::digest(bytes))
}

impl Stored<'_> {
    /// Its name in the lock table.
    pub fn path(&self) -> String {
        format!("{}/{}", self.api.bucket, self.key)
    }

    pub fn digest_id(&self) -> String {
        format!("{}-md5", self.path())
    }

    pub fn load(&self) -> Result<(Revision, Seen)> {
        let object = self.api.get(self.key, None)?;
        // Engines go on without a digest that they cannot read, or that is not hexadecimal.
        let (recorded, unseen) = match self.api.get_item(&self.digest_id(), "Digest") {
            Ok(recorded) => (recorded, None),
            Err(failure) => {
                (None, Some(format!("the digest in DynamoDB could not be read ({})", failure.brief)))
            }
        };
        let recorded = recorded
            .filter(|digest| digest.len() == 32 && digest.bytes().all(|digit| digit.is_ascii_hexdigit()));
        let actual = object.as_ref().filter(|_| recorded.is_some()).map(|object| digest(&object.bytes));
        let differing = recorded.clone().filter(|recorded| Some(recorded.to_ascii_lowercase()) != actual);
        let kept_in = format!("the DynamoDB table {}", self.api.table.as_deref().unwrap_or_default());

        let (mut revision, etag, version) = match object {
            Some(object) => (Revision::of(object.bytes), object.etag, object.version),
            None => (Revision::absent(), None, None),
        };
        revision.storage.version = version.map(|id| format!("{VERSION_PREFIX}{id}"));
        revision.storage.checksum_mismatch =
            differing.map(|recorded| ChecksumMismatch { kept_in, recorded, actual });
        revision.storage.unseen.extend(unseen);
        Ok((revision, Seen { etag, recorded }))
    }
}
