//! All the forms of a state that are kept, for `tfdoctor history`.

use std::cmp::Reverse;

use anyhow::Result;
use foldhash::HashMap;
use jiff::Timestamp;

use super::copies::local_copies;
use super::{Directory, Source};
use crate::buffer::Buffer;
use crate::evidence::{Author, Origin, Version};
use crate::files;

pub struct Edition {
    /// It works as a SOURCE from the current directory.
    pub name: String,
    pub time: Option<Timestamp>,
    pub size: u64,
    pub role: Role,
    /// Whether it has the bytes of an older version, and not of the one just before it.
    pub repeats: bool,
    version: Option<Version>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Current,
    Earlier,
    Deletion,
    /// What a run could not save, and so what nothing follows from.
    Unsaved,
}

impl Edition {
    pub fn read(&self, source: &Source) -> Result<Buffer> {
        match &self.version {
            Some(version) => source.backend.fetch(&version.name),
            None if self.role == Role::Current => Ok(source.backend.read()?.bytes),
            None => source.backend.fetch(&self.name),
        }
    }

    pub fn is_version(&self) -> bool {
        self.version.is_some()
    }

    pub fn author(&self, source: &Source) -> Option<Author> {
        source.backend.archive()?.author(self.version.as_ref()?)
    }
}

/// Newest first: the `most` newest versions in a bucket or, where it keeps none, all the backups. The error
/// says why the versions could not be listed.
pub fn editions(source: &Source, most: usize) -> Result<(Vec<Edition>, Option<anyhow::Error>)> {
    let listed = source.backend.archive().map(|archive| archive.versions(most)).transpose();
    let (versions, error) = listed
        .map_or_else(|error| (Vec::new(), Some(error)), |versions| (versions.unwrap_or_default(), None));
    let is_versioned = versions.iter().any(|version| !version.name.ends_with(":null"));
    let mut editions = if is_versioned {
        in_bucket(source, versions)
    } else {
        Vec::from_iter(current(source, versions.first())?)
    };

    let Some(home) = &source.home else { return Ok((editions, error)) };
    let directory = source.directory.clone().unwrap_or_else(|| Directory::new(files::parent(home)));
    let mut copies = local_copies(source, &directory, home);
    // What a run has left in the current directory says nothing about a URL.
    copies.retain(
        |copy| if copy.origin == Origin::Errored { source.directory.is_some() } else { !is_versioned },
    );
    copies.sort_by_key(|copy| Reverse(copy.modified));
    editions.extend(copies.into_iter().map(|copy| Edition {
        name: files::argument(&copy.path),
        time: copy.modified.and_then(|time| time.try_into().ok()),
        size: copy.path.metadata().map_or(0, |metadata| metadata.len()),
        role: if copy.origin == Origin::Errored { Role::Unsaved } else { Role::Earlier },
        repeats: false,
        version: None,
    }));
    editions.sort_by_key(|edition| edition.role != Role::Unsaved);
    Ok((editions, error))
}

/// None if there is no state.
fn current(source: &Source, listed: Option<&Version>) -> Result<Option<Edition>> {
    let revision = source.backend.read()?;
    let modified = || source.file.as_ref()?.metadata().ok()?.modified().ok()?.try_into().ok();
    Ok((!revision.storage.absent).then(|| Edition {
        name: source.name.clone(),
        time: listed.map(|version| version.time).or_else(modified),
        size: revision.bytes.len() as u64,
        role: Role::Current,
        repeats: false,
        version: None,
    }))
}

fn in_bucket(source: &Source, versions: Vec<Version>) -> Vec<Edition> {
    let oldest: HashMap<_, _> = versions
        .iter()
        .enumerate()
        .filter_map(|(position, version)| Some((version.tag.as_ref()?, position)))
        .collect();
    let edition = |(position, version): (usize, &Version)| {
        let before = versions[position + 1..].iter().find(|older| !older.is_deletion);
        Edition {
            name: source.name_of_version(&version.name),
            time: Some(version.time),
            size: version.size,
            role: match (version.is_deletion, position) {
                (true, _) => Role::Deletion,
                (false, 0) => Role::Current,
                (false, _) => Role::Earlier,
            },
            repeats: version.tag.as_ref().is_some_and(|tag| oldest[tag] > position)
                && before.is_some_and(|before| before.tag != version.tag),
            version: Some(version.clone()),
        }
    };
    versions.iter().enumerate().map(edition).collect()
}
