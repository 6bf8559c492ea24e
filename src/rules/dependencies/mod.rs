//! The dependencies that a state stores.

pub mod dangling_dependency;
pub mod dependency_cycle;
pub mod invalid_dependency;
