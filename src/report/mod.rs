//! Reports: one model, built once, and one file for each format. Keys and ids come from users, so
//! each format escapes them in its own way.

pub mod chronicle;
mod command;
pub mod comparison;
mod coverage;
mod difference;
mod format;
mod github;
pub mod hcl;
mod ignore_entry;
mod incident;
mod json;
mod junit;
mod markdown;
mod model;
mod page;
pub mod picture;
pub mod reference;
mod remedy;
mod sarif;
mod summary;
mod syntax;
pub mod text;
mod text_repair;
mod verdict;

pub use command::{Commands, Input};
pub use coverage::Coverage;
pub use format::{Format, is_report};
pub use incident::{Incident, Triage};
pub use model::{Ending, Facts, FixReport, Identity, Report, StateReport, Survey};
pub use page::Page;
pub use syntax::Command;
pub use text_repair::repair_section;
