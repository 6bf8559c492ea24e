//! Masks secrets in text that tfdoctor did not write: errors of Terraform, providers and backends, and ids.
//!
//! A secret is found by its value, where that is known (`secret_set`), or by the syntax around it (`patterns`).

mod names;
mod normalize;
mod patterns;
mod redactor;
mod secret_set;

pub use names::is_secret_name;
pub use patterns::{has_credentials, mask_credentials, redact_diagnostic};
pub use redactor::Redactor;
pub use secret_set::{MIN_SECRET_LENGTH, SecretSet, mask_secrets};

/// Replaces each secret.
pub const HIDDEN: &str = "(hidden)";
