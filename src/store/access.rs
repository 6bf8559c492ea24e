//! How to reach states, as the command line says, and where engines keep them unless told otherwise.

use std::path::PathBuf;
use std::time::Duration;

use crate::engine::Variable;

pub const DEFAULT_WORKSPACE: &str = "default";
pub const STATE_FILE: &str = "terraform.tfstate";
pub const ERRORED_FILE: &str = "errored.tfstate";
pub const WORKSPACE_DIRECTORY: &str = "terraform.tfstate.d";

/// The files of a data directory that name its backend and its selected workspace.
pub const POINTER_FILE: &str = "terraform.tfstate";
pub const SELECTION_FILE: &str = "environment";

#[derive(Clone, Debug)]
pub struct Access {
    pub engine: Option<PathBuf>,
    pub workspace: Option<String>,
    pub timeout: Duration,
    pub through_engine: bool,
    /// For a URL. Empty if nobody has said.
    pub locking: Vec<Locking>,
    pub plaintext_backup: bool,
    pub variables: Vec<Variable>,
}

impl Access {
    /// That of `--engine`. It runs in another directory, so a path is made absolute.
    pub fn program(&self) -> Option<PathBuf> {
        let program = self.engine.clone()?;
        let is_path = program.components().count() > 1;
        Some(is_path.then(|| std::path::absolute(&program).ok()).flatten().unwrap_or(program))
    }
}

/// One way in which engines lock a state in S3.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Locking {
    File,
    Table(String),
    None,
}

impl std::str::FromStr for Locking {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text, text.strip_prefix("dynamodb:")) {
            ("file", _) => Ok(Self::File),
            ("none", _) => Ok(Self::None),
            (_, Some(table)) if !table.is_empty() => Ok(Self::Table(table.to_owned())),
            _ => Err("write file, dynamodb:TABLE or none"),
        }
    }
}

impl std::fmt::Display for Locking {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File => f.write_str("file"),
            Self::Table(table) => write!(f, "dynamodb:{table}"),
            Self::None => f.write_str("none"),
        }
    }
}
