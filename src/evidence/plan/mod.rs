//! A plan, from the output of `show -json`.

mod belonging;
mod blocks;
mod change;
mod saved;
mod whole;
mod wire;

pub use belonging::Misfit;
pub use blocks::{Block, Blocks};
pub use change::{Action, Change, Reason};
pub use saved::Stamp;
pub use whole::{Plan, Totals};
