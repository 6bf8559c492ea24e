//! Edits are plain data. Each is defined once, under `kinds/`: its flag, and what it does to a
//! [`Draft`].

mod definition;
mod draft;
mod edges;
mod kinds;
mod list;
mod mend;
mod placement;
mod request;
mod select;
mod splices;

pub use definition::{Flag, SNAPSHOTS};
pub use draft::{Draft, Material, Source};
pub use edges::Edges;
pub use kinds::dependencies::{DropDependency, PruneDependencies};
pub use kinds::fields::{DropEmpty, DropField, Json, Record, SetField, SetLineage, UnwrapField};
pub use kinds::moves::{Move, Renumber};
pub use kinds::objects::{Forget, ForgetDeposed, Promote, Taint, Untaint};
pub use kinds::providers::{ReplaceProvider, SetProvider};
pub use kinds::restore::Restore;
pub use list::{Edit, FLAGS};
pub use mend::{Mend, Stage};
pub use placement::{Place, Placement};
pub use request::{Base, Guard, Request, Work};
pub use splices::Splices;
