//! The versions that a bucket keeps of a state.

use jiff::Timestamp;

use crate::pattern::pattern;
use crate::state::{Document, State};

/// How the name of a snapshot starts that is a version in a bucket, and no file.
pub const VERSION_PREFIX: &str = "s3-version:";

/// How much of a state holds its serial and its lineage, which engines write first.
pub const HEADER_SIZE: u64 = 1 << 10;

#[derive(Clone, Debug)]
pub struct Version {
    pub name: String,
    pub time: Timestamp,
    pub size: u64,
    /// Versions with equal tags have equal bytes.
    pub tag: Option<String>,
    /// It has no content, and marks that the state was deleted.
    pub is_deletion: bool,
}

/// Where a version stands in its line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mark {
    pub lineage: Option<String>,
    pub serial: u64,
}

/// A write, or a deletion.
#[derive(Clone, Debug)]
pub struct Event {
    pub time: Timestamp,
    pub author: Option<Author>,
}

/// What made a write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Author {
    /// As its lock has it, such as `apply` or `state-rm`.
    pub command: String,
    /// `USER@HOST`.
    pub who: Option<String>,
}

impl Mark {
    pub fn of(state: &State<'_>) -> Option<Self> {
        Some(Self { lineage: state.header.lineage.clone(), serial: state.header.serial? })
    }

    /// From the start of a state, which may be encrypted. Engines write both fields first.
    pub fn at_start(bytes: &[u8]) -> Option<Self> {
        let document = Document::decode(bytes);
        let sealed = || {
            let fields = pattern!(r#"^\{"serial":(\d+),"lineage":"([^"]+)""#).captures(&document.text)?;
            Some(Self { lineage: Some(fields[2].to_owned()), serial: fields[1].parse().ok()? })
        };
        let plain = State::read(&document).ok().and_then(|state| Self::of(&state));
        plain.filter(|mark| mark.lineage.is_some()).or_else(sealed)
    }
}

impl std::fmt::Display for Event {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} UTC", self.time.strftime("%F %T"))?;
        self.author.iter().try_for_each(|author| write!(f, " ({author})"))
    }
}

impl Author {
    pub fn tfdoctor() -> Self {
        Self { command: "tfdoctor fix".to_owned(), who: None }
    }

    pub fn is_tfdoctor(&self) -> bool {
        self.command == Self::tfdoctor().command
    }

    /// A destroy is one too.
    pub fn is_apply(&self) -> bool {
        self.command == "apply"
    }

    pub fn may_write(&self) -> bool {
        self.command != "plan"
    }
}

impl std::fmt::Display for Author {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.command)?;
        self.who.iter().try_for_each(|who| write!(f, " by {who}"))
    }
}
