//! What one listing shows of every object under a prefix, so that no state needs a listing of its own.

use anyhow::Result;

use super::api::Api;
use super::listing::Listing;
use super::locks::LOCK_SUFFIX;
use super::settings::Settings;
use crate::evidence::Version;

#[derive(Default)]
pub struct Listed {
    /// Newest first.
    pub(super) versions: Vec<Version>,
    /// Why there is only the present one, if so.
    pub(super) unlisted: Option<String>,
    /// The newest version of its lock file, or the deletion of that.
    pub(super) lock_file: Option<Version>,
}

impl Listed {
    pub fn newest_content(&self) -> Option<&Version> {
        self.versions.iter().find(|version| version.size > 0)
    }

    pub fn is_current(&self, version: &Version) -> bool {
        self.versions.first().is_some_and(|newest| newest.name == version.name)
    }

    pub fn is_locked(&self) -> bool {
        self.lock_file.as_ref().is_some_and(|version| !version.is_deletion)
    }
}

/// By key, with the `most` newest versions of each. A lock file counts as part of its state.
pub fn survey(settings: &Settings, prefix: &str, most: usize) -> Result<Vec<(String, Listed)>> {
    let api = Api::connect(settings)?;
    let (listing, unlisted): (Listing, _) = match api.versions_under(prefix, most) {
        Err(failure) if failure.is_denial() || failure.is_unsupported() => {
            (api.objects(prefix)?, Some(failure.brief))
        }
        listing => (listing?, None),
    };
    let mut objects = indexmap::IndexMap::<String, Listed>::new();
    for (key, versions) in listing.into_iter().filter(|(key, _)| !key.ends_with('/')) {
        let state = key.strip_suffix(LOCK_SUFFIX);
        let listed = objects.entry(state.unwrap_or(&key).to_owned()).or_default();
        listed.unlisted.clone_from(&unlisted);
        match state {
            Some(_) => listed.lock_file = versions.into_iter().next(),
            None => listed.versions = versions,
        }
    }
    // A plan takes the lock even where no state has ever been.
    objects.retain(|_, listed| !listed.versions.is_empty() || listed.is_locked());
    Ok(objects.into_iter().collect())
}
