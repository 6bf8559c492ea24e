//! One typed model for formats v3 and v4. It borrows from the input and keeps each record's
//! span. A bad record is data here, not a failure.

pub mod cty;
mod damage;
mod defect;
mod dependency;
mod document;
mod fields;
mod format;
mod framing;
mod header;
mod ids;
mod list;
mod model;
mod names;
mod outputs;
mod place;
mod reader;
mod renaming;
mod tags;
mod v3;
mod v4;
mod writer;

pub use damage::{Damage, NotAState, Wrapper};
pub use defect::{Cure, Defect, Flaw};
pub use dependency::{Dependency, Referent, Spelling};
pub use document::{Document, INTERRUPTED_MARK, MAX_SIZE};
pub use fields::{entry_fields, header_fields, is_plain_field, object_fields};
pub use format::Format;
pub use ids::{DependencyId, EntryId, ModuleId, ObjectId, ProviderId, ResourceId, Symbol};
pub use model::{Entry, Header, IdDigest, Module, Object, Output, State};
pub use names::{Names, Provider, Resource, StoredKey};
pub use v3::{path_json, v3_key};
pub use writer::{Engines, Version, Writer};
