//! What the place that holds a state says about it.

use crate::buffer::Buffer;

/// A state as it was stored at one moment.
#[derive(Default)]
pub struct Revision {
    pub bytes: Buffer,
    pub storage: Storage,
    /// What the user should know about how it was read.
    pub remarks: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Storage {
    /// There is no state at all, as opposed to an empty file.
    pub absent: bool,
    /// The bytes are what an engine printed, and a write goes through that engine too.
    pub is_rendering: bool,
    /// That engine silently leaves out a resource with a malformed provider.
    pub may_omit_resources: bool,
    /// Whether its lock and checksum were looked at.
    pub is_inspected: bool,
    pub checksum_mismatch: Option<ChecksumMismatch>,
    pub lock: Option<Holder>,
    /// Whether `lock` would show one that outlives its holder, as a local file's cannot.
    pub shows_lasting_lock: bool,
    /// The apply that left the record of its lock beside a local file, and so was killed.
    pub dead_apply: Option<Holder>,
    /// The backup that is known to precede an interrupted write.
    pub rescue_backup: Option<String>,
    /// Its name among the versions of a bucket.
    pub version: Option<String>,
    /// What could not be looked at, each as a clause.
    pub unseen: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChecksumMismatch {
    /// Where the backend records it, in words.
    pub kept_in: String,
    pub recorded: String,
    /// None if the state is gone.
    pub actual: Option<String>,
}

/// Who holds a lock.
#[derive(Clone, Debug)]
pub struct Holder {
    /// Completes "locked …".
    pub description: String,
    /// What `force-unlock` takes. None for a lock without a readable record.
    pub id: Option<String>,
    pub is_apply: bool,
    /// The system releases it when its holder dies, so a run is under way.
    pub ends_with_process: bool,
    /// It is a PostgreSQL advisory lock, which ends with its holder's connection and which `force-unlock` ignores.
    pub ends_with_session: bool,
}

impl Storage {
    pub const UNKNOWN: Self = Self {
        absent: false,
        is_rendering: false,
        may_omit_resources: false,
        is_inspected: false,
        checksum_mismatch: None,
        lock: None,
        shows_lasting_lock: false,
        dead_apply: None,
        rescue_backup: None,
        version: None,
        unseen: Vec::new(),
    };

    /// How far the stored serial may end up above the one that is written.
    pub fn extra_serials(&self) -> u64 {
        if self.is_rendering { 2 } else { 0 }
    }
}

impl Revision {
    pub fn absent() -> Self {
        Self { storage: Storage { absent: true, ..Storage::default() }, ..Self::default() }
    }

    pub fn of(bytes: impl Into<Buffer>) -> Self {
        Self { bytes: bytes.into(), ..Self::default() }
    }
}
