//! Pure computations over states that several rules and commands share.

pub mod bulk;
pub mod compare;
pub mod cycles;
pub mod declared;
pub mod dependencies;
pub mod dropping;
pub mod hidden_resources;
pub mod import_id;
pub mod imports;
pub mod liveness;
pub mod moves;
pub mod natural_keys;
pub mod pairing;
pub mod runs;
pub mod sameness;
pub mod secrets;
pub mod shared_dependents;
pub mod stranded;
pub mod timeline;
pub mod tracking;
pub mod twins;
