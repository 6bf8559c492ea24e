//! Terragrunt units. Terragrunt says where and how it runs the engine, and from there on a unit is a working
//! directory like any other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use anyhow::Result;

use super::directory::{Directory, UNIT_FILES, Unit};
use super::{Access, POINTER_FILE, STATE_FILE};
use crate::engine::Engine;
use crate::engine::terragrunt::{self, ENGINE_SETTINGS, Errand};
use crate::files;
use crate::pattern::pattern;
use crate::redact::Redactor;

/// The directory in which the engine runs. For all but a unit, that is the directory itself.
pub fn enter(directory: &Arc<Directory>, access: &Access) -> Result<Arc<Directory>> {
    static ENTERED: Mutex<BTreeMap<PathBuf, Arc<Directory>>> = Mutex::new(BTreeMap::new());
    let entered = || ENTERED.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(terragrunt) = terragrunt_for(directory, access) else { return Ok(directory.clone()) };
    if let Some(known) = entered().get(&directory.path) {
        return Ok(known.clone());
    }
    let unit = Unit { path: directory.path.clone(), engine: ask(&terragrunt)?, terragrunt };
    Ok(entered().entry(directory.path.clone()).or_insert(Directory::of_unit(unit)).clone())
}

/// None for a directory that is no unit, or that has been used as it is and has no Terragrunt to ask.
fn terragrunt_for(directory: &Directory, access: &Access) -> Option<Engine> {
    directory.is_terragrunt_unit().then_some(())?;
    let is_engine =
        |program: &Path| ["terraform", "tofu"].iter().any(|name| files::file_name(program).starts_with(name));
    let (engine, wrapper) = match access.program() {
        Some(program) if is_engine(&program) => (Some(program), None),
        wrapper => (None, wrapper),
    };
    let stands_alone = directory.has(STATE_FILE) || directory.data_directory().join(POINTER_FILE).is_file();
    if stands_alone && wrapper.is_none() && (engine.is_some() || which::which("terragrunt").is_err()) {
        return None;
    }
    let program = wrapper.unwrap_or_else(|| "terragrunt".into());
    let terragrunt = Engine::new(program, &directory.path, access.timeout, Redactor::from_environment());
    let terragrunt = terragrunt
        .with_inputs(access.variables.clone())
        .with_variable(terragrunt::THROUGH_ENGINE, access.through_engine.then_some("1"));
    Some(
        engine.iter().fold(terragrunt, |terragrunt, engine| {
            terragrunt.with_variable(ENGINE_SETTINGS[0], engine.to_str())
        }),
    )
}

/// Units that depend on each other, or share a cache of providers, can get in each other's way while they
/// are initialised. So one that fails among others is asked again, alone.
fn ask(terragrunt: &Engine) -> Result<Engine> {
    static TURN: RwLock<()> = RwLock::new(());
    let among_others = {
        let _turn = TURN.read();
        terragrunt::engine_behind(terragrunt, Errand::State)
    };
    among_others.or_else(|error| {
        if rayon::current_thread_index().is_none() {
            return Err(error);
        }
        let _turn = TURN.write();
        terragrunt::engine_behind(terragrunt, Errand::State)
    })
}

/// For a `terragrunt.hcl` that has units beneath it: whether it only holds what those include.
pub fn is_root_file(directory: &Directory) -> bool {
    let text = files::read_text(&directory.join(UNIT_FILES[0])).ok().flatten().unwrap_or_default();
    let has_source = pattern!(r"(?m)^\s*source\s*=").is_match(&text) && !text.contains("path_relative_");
    !directory.has_configuration() && !has_source && !pattern!(r"(?m)^\s*include\b").is_match(&text)
}
