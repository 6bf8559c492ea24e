//! The suite that needs only Rust. It drives the real binary, except for the property tests.

#![allow(clippy::unwrap_used)]

mod advice;
mod committing;
mod comparing;
mod configuration;
mod data_loss;
mod docs;
mod edits;
mod false_alarms;
mod files;
mod fixtures;
mod harness;
#[cfg(unix)]
mod history;
mod interactive;
mod limits;
#[cfg(unix)]
mod live;
mod log_findings;
mod log_reading;
mod log_safety;
mod overwriting;
mod pairing;
mod properties;
mod provenance;
#[cfg(unix)]
mod pushing;
mod ranges;
mod recovery;
#[cfg(unix)]
mod redaction;
mod reports;
mod reviewing;
mod sameness;
mod secrets;
mod settings;
mod snapshots;
mod sources;
#[cfg(unix)]
mod stand_in;
mod structure;
mod suggestions;
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/transcript.rs"]
mod transcript;
#[cfg(unix)]
mod variables;
mod verdicts;
#[cfg(unix)]
mod writing;
