//! The suite in which real engines are the judges. Its tests are ignored unless asked for:
//!
//! ```sh
//! scripts/install-engines
//! cargo test --test engines -- --ignored
//! ```

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

mod action;
mod advice;
#[cfg(feature = "s3")]
mod aws;
mod crashes;
mod cures;
mod differential;
mod engine;
#[cfg(feature = "s3")]
mod estate;
mod generated;
mod hcp;
mod health;
#[cfg(feature = "s3")]
mod history;
mod incidents;
#[cfg(feature = "s3")]
mod killed;
mod live;
mod locking;
mod logs;
#[cfg(feature = "s3")]
mod manual;
mod plans;
mod powershell;
mod remote;
#[cfg(feature = "s3")]
mod s3;
#[cfg(feature = "s3")]
mod s3_access;
#[cfg(feature = "s3")]
mod safety;
mod servers;
mod stacks;
#[path = "../support/mod.rs"]
mod support;
#[cfg(feature = "s3")]
mod terragrunt;
#[path = "../support/transcript.rs"]
mod transcript;
mod workspaces;
