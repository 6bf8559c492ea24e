//! What the configuration declares. Nothing is evaluated, so every answer may be "unknown".

mod expression;
mod json_syntax;
mod lock_file;
mod module;
mod moves;
mod simplify;
mod source;
mod tree;

pub use expression::{Argument, Keys};
pub use lock_file::LockFile;
pub use module::{Backend, Call, Declared, Module, Repetition, ResourceBlock};
pub use moves::Moved;
pub use source::{Declaration, SourceFile};
pub use tree::{Configuration, Fate, Step};
