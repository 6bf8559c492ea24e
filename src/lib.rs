//! Diagnose and repair Terraform and OpenTofu state.
//!
//! Data flows one way: bytes become a [`state::State`], the [`rules`] turn that into findings,
//! [`repair`] turns a request into a proposal, and [`commit`] writes it. The command line is the
//! stable interface; this library is not.

pub mod address;
pub mod analysis;
pub mod baseline;
pub mod buffer;
pub mod cli;
pub mod commands;
pub mod commit;
pub mod edit;
pub mod engine;
pub mod evidence;
pub mod files;
pub mod finding;
mod grouping;
pub mod json;
pub mod knowledge;
pub mod live;
pub mod parallel;
mod pattern;
pub mod redact;
pub mod repair;
pub mod report;
pub mod rules;
pub mod settings;
mod shell;
pub mod state;
pub mod store;
pub mod terminal;
mod wording;
