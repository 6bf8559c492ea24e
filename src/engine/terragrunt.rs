//! Learns how Terragrunt would call the engine, by standing in for the engine once.
//!
//! A scratch data directory must never be in Terragrunt's environment: its auto-init, its hooks and its
//! dependencies would all use that, and `init` there can overwrite the real state.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::scratch::{self, Scratch};
use super::{Engine, KUBERNETES_REFUSAL, Variable, wrapper};
use crate::files;
use crate::json::Raw;
use crate::pattern::pattern;
use crate::terminal::Stream;

/// The name under which this program stands in.
const NAME: &str = "tfdoctor-stand-in";
/// The variable that names the real engine.
const REAL: &str = "TFDOCTOR_STANDS_IN_FOR";
/// The variable that tells the stand-in of `--through-engine`.
pub const THROUGH_ENGINE: &str = "TFDOCTOR_THROUGH_ENGINE";
/// A real engine refuses it, and so does nothing if it is called after all.
const QUESTION: &str = "-tfdoctor-asks";
/// By its name, and by the one that older releases know.
pub const ENGINE_SETTINGS: [&str; 2] = ["TG_TF_PATH", "TERRAGRUNT_TFPATH"];

#[derive(Serialize, Deserialize)]
struct Call {
    directory: PathBuf,
    args: Vec<String>,
    environment: BTreeMap<String, String>,
    /// The text of each `*.auto.tfvars` and `*.auto.tfvars.json` file, by name.
    auto_variable_files: BTreeMap<String, String>,
}

/// What Terragrunt is asked to run. Its hooks, arguments and environment can differ by command.
#[derive(Clone, Copy)]
pub enum Errand {
    /// It first fetches the source and initialises the unit, if that is due.
    State,
    Plan,
}

/// The engine as Terragrunt would run it: in its cache, with its inputs and its environment.
pub fn engine_behind(terragrunt: &Engine, errand: Errand) -> Result<Engine> {
    let program = program(terragrunt)?;
    let binary = files::argument(&wrapper::resolve_program(program.as_ref()));
    let scratch = Scratch::new()?;
    let stand_in = scratch.path(NAME).with_extension(std::env::consts::EXE_EXTENSION);
    let own = std::env::current_exe()?;
    // Windows lets few users make a link.
    scratch::link(&own, &stand_in).or_else(|_| std::fs::copy(&own, &stand_in).map(drop))?;
    let stand_in = stand_in.to_string_lossy();
    let mut settings = vec![(REAL, &*binary), ("TG_TF_FORWARD_STDOUT", "true")];
    settings.extend(ENGINE_SETTINGS.map(|name| (name, &*stand_in)));
    let args = match errand {
        Errand::State => ["state", "pull", QUESTION],
        Errand::Plan => {
            settings.extend([("TG_NO_AUTO_INIT", "true"), ("TG_NON_INTERACTIVE", "true")]);
            ["plan", "-json", QUESTION]
        }
    };
    let asking = settings
        .iter()
        .fold(terragrunt.clone(), |engine, (name, value)| engine.with_variable(name, Some(value)));
    let output = asking.attempt(&args, &[], &|_, _| {})?;
    // A hook that comes after may well fail, since nothing was done.
    let Some(mut call) =
        files::text(&output.stdout).lines().find_map(|line| serde_json::from_str::<Call>(line).ok())
    else {
        asking
            .checked(output)
            .map_err(|error| anyhow!(error.to_string().replace(&format!(" {QUESTION}"), "")))?;
        bail!("Terragrunt ran no engine for this unit; it may be excluded, or have no configuration");
    };
    call.environment.retain(|name, _| settings.iter().all(|(own, _)| own != name));
    let mut engine = terragrunt.clone().with_program(program.into()).in_directory(&call.directory);
    let mut inputs = Vec::new();
    if matches!(errand, Errand::Plan) {
        inputs = restore_auto_variable_files(&call, &scratch)?;
        engine = engine.with_scratch(scratch);
    }
    inputs.extend(Variable::among(call.args, &call.directory));
    Ok(engine.with_inputs(inputs).with_environment(call.environment))
}

/// Terragrunt passes null inputs in an auto-loaded file, which it deletes after the command. This copies such files
/// into `scratch`. It returns them with the auto-loaded files that follow them, which must still take precedence.
fn restore_auto_variable_files(call: &Call, scratch: &Scratch) -> Result<Vec<Variable>> {
    let mut inputs = Vec::new();
    for (name, text) in &call.auto_variable_files {
        let original = call.directory.join(name);
        if !original.exists() {
            std::fs::write(scratch.path(name), text)?;
            inputs.push(Variable::File(scratch.path(name)));
        } else if !inputs.is_empty() {
            inputs.push(Variable::File(original));
        }
    }
    Ok(inputs)
}

/// The text of each file in the current directory whose name ends in one of `extensions`, by name.
fn read_files(extensions: &[&str]) -> Result<BTreeMap<String, String>> {
    let mut texts = BTreeMap::new();
    for entry in std::fs::read_dir(".")? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if extensions.iter().any(|extension| name.ends_with(extension))
            && let Some(text) = files::read_text(name.as_ref())?
        {
            texts.insert(name, text);
        }
    }
    Ok(texts)
}

/// Terragrunt's automatic `init`, and its `output` of a dependency, load the state as `state pull` does.
fn ensure_backend_is_safe_to_load(args: &[OsString]) -> Result<()> {
    let loads_state = args.first().is_some_and(|command| !command.to_string_lossy().ends_with("version"));
    if loads_state && std::env::var_os(THROUGH_ENGINE).is_none() {
        let backend = pattern!(r#"(?m)^[^#/]*\bbackend"?[\s:{\[]*"kubernetes""#);
        let configuration = read_files(&[".tf", ".tf.json", ".tofu", ".tofu.json"])?;
        ensure!(!configuration.values().any(|text| backend.is_match(text)), KUBERNETES_REFUSAL);
    }
    Ok(())
}

/// In Terragrunt's own order of precedence.
fn program(terragrunt: &Engine) -> Result<String> {
    let plain = terragrunt.clone().with_inputs(Vec::new());
    let setting = |args: &[&str], field: &str| -> Result<Option<String>> {
        let printed = plain.run(args, &[])?;
        let name = Raw(files::text(&printed).trim()).get(field).as_str().map(String::from);
        Ok(name.filter(|name| !name.is_empty()))
    };
    let name = match ENGINE_SETTINGS.iter().find_map(|name| terragrunt.variable(name)) {
        Some(name) => Some(name),
        None => match setting(&["render", "--json"], "terraform_binary") {
            Ok(None) => setting(&["info", "print"], "terraform_binary")?,
            // Releases from before `render` have another command for it.
            Err(error) => setting(&["terragrunt-info"], "TerraformBinary").map_err(|_| error)?,
            named => named?,
        },
    };
    let name = name.context("Terragrunt does not name its engine")?;
    let is_path = Path::new(&name).components().count() > 1;
    Ok(if is_path { files::argument(&std::path::absolute(terragrunt.directory().join(name))?) } else { name })
}

/// None unless this program was started as the stand-in. All but the question goes to the real engine.
pub fn answer() -> Option<ExitCode> {
    let mut args = std::env::args_os();
    args.next().filter(|own| Path::new(own).file_stem() == Some(NAME.as_ref()))?;
    let args: Vec<_> = args.collect();
    let text = |text: OsString| text.to_string_lossy().into_owned();
    let run = || -> Result<Option<i32>> {
        if !args.iter().any(|arg| arg == QUESTION) {
            ensure_backend_is_safe_to_load(&args)?;
            return Ok(Command::new(std::env::var_os(REAL).context("no engine")?)
                .args(&args)
                .status()?
                .code());
        }
        let call = Call {
            directory: std::env::current_dir()?,
            args: args.iter().cloned().map(text).collect(),
            environment: std::env::vars_os().map(|(name, value)| (text(name), text(value))).collect(),
            auto_variable_files: read_files(&[".auto.tfvars", ".auto.tfvars.json"])?,
        };
        // What a hook has printed need not end its line.
        Stream::Output.write(format!("\n{}\n", serde_json::to_string(&call)?).as_bytes())?;
        Ok(Some(0))
    };
    let code =
        run().inspect_err(|error| crate::terminal::error(&format!("cannot run the engine: {error:#}")));
    Some(code.ok().flatten().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}
