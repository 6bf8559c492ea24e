//! Records that are repeated, malformed or hollow.

pub mod duplicate_address;
pub mod duplicate_key;
pub mod empty_resource;
pub mod identity_mismatch;
pub mod invalid_address;
pub mod invalid_field;
pub mod null_identity;
pub mod null_record;
pub mod phantom_object;
pub mod split_resource;
