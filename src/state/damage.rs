//! What can be wrong with a file as a whole.

use crate::json::MAX_DEPTH;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Damage {
    Empty,
    /// The file starts with [`INTERRUPTED_MARK`](super::INTERRUPTED_MARK).
    Interrupted,
    Truncated,
    Conflict {
        offset: u32,
    },
    Syntax {
        offset: u32,
        message: String,
    },
}

/// Text before or after an intact state.
#[derive(Clone, Copy, Debug)]
pub struct Wrapper {
    pub offset: u32,
    /// Whether it looks like part of another state, which stripping would lose.
    pub holds_records: bool,
    /// Whether it is the log of a run that printed its state.
    pub is_log: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotAState {
    #[error("this is a saved plan, not a state; pass it with --plan, and name the state or its directory")]
    SavedPlan,
    #[error(
        "this is a plan from `show -json`, not a state; pass it with --plan, and \
         name the state or its directory"
    )]
    JsonPlan,
    #[error(
        "this is the output of `show -json` or a similar export, not a state; use `terraform state pull`"
    )]
    Export,
    #[error("this is a backend pointer, which says where the state is; name the working directory instead")]
    BackendPointer,
    #[error("this state is encrypted; name its working directory, so that OpenTofu can decrypt it")]
    Encrypted,
    #[error(
        "this state has format v{0}, which is older than v3; run `terraform refresh` with 0.11 to upgrade it"
    )]
    TooOld(u64),
    #[error(
        "this state has format v{0}, which is newer than v4; use the engine that \
         wrote it, or a newer tfdoctor"
    )]
    TooNew(u64),
    #[error("this file is compressed with gzip; unpack it first")]
    Compressed,
    #[error(
        "this is JSON but no state: it has neither a format version nor resources; use `terraform state pull`"
    )]
    OtherJson,
    #[error("this file is 4 GiB or larger, which is over tfdoctor's limit")]
    TooLarge,
    #[error(
        "this file nests more than {MAX_DEPTH} levels deep, which is over the engines' limit and tfdoctor's"
    )]
    TooDeep,
}
