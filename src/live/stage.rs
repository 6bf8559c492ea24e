//! The working directory in which rehearsals run, and how its engine is called.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::key::Key;
use crate::engine::terragrunt::{self, Errand};
use crate::engine::{Engine, Variable};
use crate::store::{self, Access, Directory, Source, Unit, encryption};
use crate::terminal;

/// What these add to a command may hold variables, but also `-target`, `-refresh=false` or `-destroy`.
const EXTRA_ARGUMENTS: [&str; 7] = [
    "TF_CLI_ARGS",
    "TF_CLI_ARGS_plan",
    "TF_CLI_ARGS_refresh",
    "TF_CLI_ARGS_show",
    "TF_CLI_ARGS_output",
    "TF_CLI_ARGS_providers",
    "TF_CLI_ARGS_providers_schema",
];

pub struct Stage {
    /// Never Terragrunt, and with no deadline.
    pub(super) engine: Engine,
    pub(super) directory: Arc<Directory>,
    pub(super) data_directory: PathBuf,
    pub(super) workspace: String,
    /// None if the state is not encrypted.
    pub(super) key: Option<Key>,
    /// What progress is told of, unless none is.
    title: Option<String>,
}

impl Stage {
    /// `directory` holds the configuration. It need not be the source's own.
    pub fn new(
        source: &Source,
        directory: &Arc<Directory>,
        access: &Access,
        by_opentofu: bool,
        title: Option<String>,
    ) -> Result<Self> {
        let prepared = |engine: Engine| {
            engine
                .without_deadline()
                .with_variable("TF_CLI_ARGS", std::env::var("TF_CLI_ARGS").ok().as_deref())
        };
        let directory = store::enter(directory, access)?;
        let (engine, directory, workspace) = match &directory.unit {
            Some(unit) => {
                let asked = source.workspace.clone().filter(|_| source.names_workspace);
                let asked = asked.or_else(|| unit.terragrunt.variable("TF_WORKSPACE"));
                let terragrunt =
                    prepared(unit.terragrunt.clone()).with_variable("TF_WORKSPACE", asked.as_deref());
                let engine = terragrunt::engine_behind(&terragrunt, Errand::Plan)?;
                (engine.clone(), Directory::of_unit(Unit { engine, ..unit.clone() }), None)
            }
            None => (
                prepared(store::engine_of(&directory, access, by_opentofu)?),
                directory.clone(),
                source.own_workspace(),
            ),
        };
        let engine = without_extra_arguments(engine)?;
        let key = encryption::is_possible(&directory).then(Key::new);
        Ok(Self {
            engine: if let Some(key) = &key { key.impose(engine)? } else { engine },
            workspace: directory.selected_workspace(workspace.as_deref())?,
            data_directory: directory.data_directory(),
            directory,
            key,
            title,
        })
    }

    pub(super) fn tell(&self, progress: &str) {
        self.title.iter().for_each(|title| terminal::progress(&format!("{title}: {progress}")));
    }
}

/// Keeps only the variables, which come before those of the command line.
fn without_extra_arguments(engine: Engine) -> Result<Engine> {
    let mut inputs = Vec::new();
    for name in &EXTRA_ARGUMENTS[..2] {
        let words = shlex::split(&engine.variable(name).unwrap_or_default());
        inputs.extend(Variable::among(
            words.with_context(|| format!("{name} has an open quote"))?,
            engine.directory(),
        ));
    }
    inputs.extend_from_slice(engine.inputs());
    Ok(EXTRA_ARGUMENTS
        .iter()
        .fold(engine.with_inputs(inputs), |engine, name| engine.with_variable(name, None)))
}
