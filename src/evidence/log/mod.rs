//! The output of an engine's runs, read as a stream. Each stage feeds the next:
//!
//! 1. `lines` cuts the stream into lines, and skips those that cannot matter.
//! 2. `prefix` takes off colour and what CI systems and Terragrunt put in front.
//! 3. `human` and `json` turn the lines of one channel into events.
//! 4. `recorder` folds the events into runs, and `blame` finds the object of each error.

mod blame;
mod diagnostic;
mod dump;
mod echo;
mod event;
mod human;
mod id;
mod json;
mod lines;
mod lock;
mod prefix;
mod progress;
mod reader;
mod recorder;
mod run;
mod unparsed;

pub use diagnostic::{Clue, Diagnostic, Step, Weight};
pub use dump::Dump;
pub use id::{LoggedId, Named, is_masked};
pub use lock::holder_in;
pub use reader::Log;
pub use run::{Deletion, Doings, Progress, Provenance, Run};
