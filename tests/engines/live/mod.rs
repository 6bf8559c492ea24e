//! `--live`.

#[cfg(feature = "s3")]
mod accounts;
#[cfg(feature = "s3")]
mod blocks;
mod existence;
mod repairs;
mod settings;
mod untouched;
