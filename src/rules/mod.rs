//! The rules, in folders by subject. Each is a constant in a file of its own: a name, its
//! documentation, the evidence that it needs, and a pure function from a [`Subject`] to findings.

mod across;
mod advice;
mod configuration;
mod dependencies;
mod existence;
mod file;
mod history;
mod keys;
mod list;
mod log;
mod objects;
mod plan;
mod policy;
mod provenance;
mod providers;
mod records;
mod recovery;
mod refactors;
mod rollback;
mod rule;
mod run;
mod storage;
mod subject;
mod symptom;
mod tried;
mod unique_imports;

pub use across::{Remains, run_across};
pub use list::{RULES, clues, named};
pub use policy::Policy;
pub use rule::{Rule, Scope};
pub use run::{load_errors, run};
pub use subject::Subject;
pub use symptom::Symptom;
