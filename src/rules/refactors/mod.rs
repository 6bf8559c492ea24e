//! Changes of the configuration that destroy objects by accident, and the `moved` blocks that prevent it.

pub mod blocked_move;
pub mod count_shift;
mod explained;
pub mod key_switch;
pub mod missing_move;
pub mod pending_move;
mod telling;

pub use explained::Explained;
