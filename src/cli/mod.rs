//! The command line, as it is typed.

mod commands;
mod request;
mod variables;

pub use commands::{
    Check, Cli, Command, DEFAULT_TIMEOUT, Diff, Examining, Fix, Graph, History, Reaching, Reporting,
    TextOrJson,
};
