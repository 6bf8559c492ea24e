//! The runs of a log, held against a state and its snapshots.

mod assignment;
mod failures;
mod outcomes;
mod ownership;
mod records;
mod verification;

pub use assignment::{Exclusions, RunClaim, assign_runs};

pub use failures::{Failure, failures};
pub use outcomes::{Destroyed, Holder, Unfinished, Unsaved, destroyed, unfinished, unsaved};
pub use ownership::{Misfit, OwnRuns, Owner};
pub use records::{Records, is_made_up, may_recur};
