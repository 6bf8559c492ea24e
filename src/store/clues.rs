//! Which engine manages a directory.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::pointer::Pointer;
use super::{Access, Directory, encryption};
use crate::buffer::Buffer;
use crate::engine::Engine;
use crate::files;
use crate::redact::Redactor;

/// Trying an engine is no way to find out: the wrong one may rewrite the backend pointer.
pub fn usual_name(directory: &Directory, backend: &Pointer) -> Option<&'static str> {
    Some(match directory.lock_file().opentofu {
        _ if directory.unit.is_some() || directory.is_terragrunt_unit() => "terragrunt",
        _ if backend.by_recent_terraform || backend.by_0_11 => "terraform",
        Some(true) => "tofu",
        Some(false) => "terraform",
        None if directory.has_tofu_files() || encryption::is_declared(directory) => "tofu",
        None => match (which::which("terraform").is_ok(), which::which("tofu").is_ok()) {
            (true, true) => return None,
            (false, true) => "tofu",
            (_, false) => "terraform",
        },
    })
}

pub fn engine(directory: &Directory, backend: &Pointer, access: &Access) -> Result<Engine> {
    let engine = match &directory.unit {
        Some(unit) => unit.engine.clone().concealing(&backend.settings),
        None => {
            let program = access.program().or_else(|| usual_name(directory, backend).map(Into::into));
            let program = program.context("nothing here tells whether Terraform or OpenTofu manages this directory; say which with --engine")?;
            Engine::new(
                program,
                &directory.path,
                access.timeout,
                Redactor::from_environment_and_settings(&backend.settings),
            )
            .with_inputs(access.variables.clone())
        }
    };
    if backend.by_0_11 {
        let version = engine.run(&["version"], &[])?;
        let is_old = ["v0.9.", "v0.10.", "v0.11."]
            .iter()
            .any(|old| files::text(&version).lines().next().is_some_and(|line| line.contains(old)));
        ensure!(
            is_old,
            "Terraform 0.11 initialised this directory, and a later engine would \
             convert its state; name 0.11 with --engine"
        );
    }
    Ok(engine)
}

/// For commands that the wrong engine can do no harm with. `by_opentofu` is what the state itself tells.
pub fn engine_of(directory: &Directory, access: &Access, by_opentofu: bool) -> Result<Engine> {
    let backend = Pointer::read(&directory.data_directory())?.unwrap_or_default();
    let likely = usual_name(directory, &backend).unwrap_or(if by_opentofu { "tofu" } else { "terraform" });
    engine(
        directory,
        &backend,
        &Access { engine: access.engine.clone().or(Some(likely.into())), ..access.clone() },
    )
}

/// A saved plan as JSON, which only the engine that made it can give.
pub fn show_plan(directory: &Directory, plan: &Path, access: &Access) -> Result<Buffer> {
    let backend = Pointer::read(&directory.data_directory())?.unwrap_or_default();
    let plan = std::path::absolute(plan)?;
    let show = |access: &Access| {
        Ok(engine(directory, &backend, access)?.run(&["show", "-json", &plan.to_string_lossy()], &[])?)
    };
    if access.engine.is_some() || !backend.kind.is_empty() || usual_name(directory, &backend).is_some() {
        return show(access);
    }
    // Without a backend pointer the wrong engine has nothing to rewrite, and refuses the plan.
    let by = |engine: &str| show(&Access { engine: Some(engine.into()), ..access.clone() });
    by("terraform").or_else(|error| by("tofu").map_err(|_| error))
}
