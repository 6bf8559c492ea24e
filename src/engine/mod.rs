//! Runs the user's own `terraform`, `tofu` or `terragrunt`.

pub mod interrupt;
mod process;
mod runner;
pub mod scratch;
pub mod terragrunt;
mod variables;
mod wrapper;
pub use runner::{Engine, EngineError, KUBERNETES_REFUSAL, Output};
pub use variables::Variable;
