//! Runs the engine in the real directory, on a candidate state in a scratch data directory.
//!
//! An engine compares only the hash in its backend pointer with the backend block, and then builds whatever backend
//! the pointer names. So a copy of the pointer that names a local one needs no `init`. That is undocumented, and
//! every run therefore has to prove that it read the candidate. `init` must never run with this data directory: it
//! would copy the candidate over the real state. Nor may the saved plan leave it: applying that would change real
//! objects behind the back of the real state.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Stage;
use super::candidate::Candidate;
use super::stream::Stream;
use crate::buffer::Buffer;
use crate::engine::scratch::{self, Scratch};
use crate::engine::{Engine, EngineError, Output};
use crate::evidence::Plan;
use crate::evidence::plan::Stamp;
use crate::files;
use crate::store::{POINTER_FILE, SELECTION_FILE, STATE_FILE, WORKSPACE_DIRECTORY};
use crate::wording::count;

const UNPROVEN: &str = "the engine did not read the state that it was to rehearse, so nothing that it said can be used. \
    A wrapper may set TF_DATA_DIR, or this release may not allow it, as 0.11 does not in a workspace without a backend \
    block. No lock was taken and nothing was written";

pub struct Rehearsal<'r> {
    stage: &'r Stage,
    scratch: Scratch,
    engine: Engine,
    state_file: PathBuf,
    /// Without a backend block there is no pointer, and engines heed `-state`.
    has_pointer: bool,
    /// Made only without a pointer, or to add files.
    mirror: Option<PathBuf>,
    has_added_files: bool,
    mark: &'r str,
}

pub struct Performance {
    pub output: Output,
    /// None for an engine from before `-json`.
    pub stream: Option<Stream>,
}

impl<'r> Rehearsal<'r> {
    pub fn of(stage: &'r Stage, candidate: &'r Candidate) -> Result<Self> {
        let sealed = stage.key.as_ref().map(|key| key.seal(&stage.engine, &candidate.bytes));
        let sealed = sealed
            .transpose()
            .context("the state may be encrypted, and no encrypted copy can be made to rehearse with")?;
        let scratch = Scratch::new().context("cannot make a scratch directory")?;
        let (data, workspaces) = (scratch.path("data"), scratch.path(WORKSPACE_DIRECTORY));
        let state_file = workspaces.join(&stage.workspace).join(STATE_FILE);
        fs::create_dir_all(files::parent(&state_file))?;
        fs::write(&state_file, sealed.as_deref().unwrap_or(&candidate.bytes))?;
        fs::create_dir(&data)?;
        if stage.data_directory.is_dir() {
            scratch::link_entries(&stage.data_directory, &data, |name| {
                ![POINTER_FILE, SELECTION_FILE].contains(&name)
            })?;
        }
        fs::write(data.join(SELECTION_FILE), &stage.workspace)?;

        let pointer = files::read_text(&stage.data_directory.join(POINTER_FILE))?.unwrap_or_default();
        let mut pointer: Value = serde_json::from_str(&pointer).unwrap_or_default();
        let has_pointer = pointer["backend"]["type"].as_str().is_some_and(|kind| !kind.is_empty());
        if has_pointer {
            pointer["backend"]["type"] = json!("local");
            pointer["backend"]["config"] =
                json!({"path": state_file.to_str(), "workspace_dir": workspaces.to_str()});
            fs::write(data.join(POINTER_FILE), pointer.to_string())?;
        }
        let data = data.to_str().context("the path of the temporary directory is not UTF-8")?;
        let engine =
            stage.engine.clone().with_variable("TF_DATA_DIR", Some(data)).with_variable("TF_WORKSPACE", None);
        // A wrapper may run `init` by itself. An engine refuses a flag that it does not know.
        let engine = engine.with_variable("TF_CLI_ARGS_init", Some("-not-during-a-rehearsal"));
        let rehearsal = Self {
            stage,
            scratch,
            engine,
            state_file,
            has_pointer,
            mirror: None,
            has_added_files: false,
            mark: &candidate.mark,
        };
        Ok(Self { mirror: (!has_pointer).then(|| rehearsal.make_mirror()).transpose()?, ..rehearsal })
    }

    /// Adds files to the configuration, each with its name. Only `abspath()` then differs.
    pub fn adding(self, files: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let mirror = self.mirror.clone().map_or_else(|| self.make_mirror(), Ok)?;
        for (name, text) in files {
            fs::write(mirror.join(name), text)?;
        }
        Ok(Self { mirror: Some(mirror), has_added_files: true, ..self })
    }

    /// The working directory, with the candidate as its local state.
    fn make_mirror(&self) -> Result<PathBuf> {
        let mirror = self.scratch.mirror(&self.stage.directory.path, |name| !name.starts_with(STATE_FILE))?;
        if !self.has_pointer {
            scratch::link(&self.state_file, &mirror.join(STATE_FILE))?;
            scratch::link(&self.scratch.path(WORKSPACE_DIRECTORY), &mirror.join(WORKSPACE_DIRECTORY))?;
        }
        Ok(mirror)
    }

    /// For a command that takes no `-state`, and evaluates nothing.
    pub fn show(&self, args: &[&str]) -> Result<Buffer> {
        let directory = self.mirror.as_deref().unwrap_or(self.engine.directory());
        Ok(self.engine.clone().in_directory(directory).run(args, &[])?)
    }

    fn state_flag(&self) -> Option<String> {
        (!self.has_pointer).then(|| format!("-state={}", self.state_file.display()))
    }

    /// Runs `plan` or `refresh`, which may take any time.
    fn walk(&self, command: &str, flags: &[&str], targets: &[String]) -> Result<Output> {
        let change = self
            .mirror
            .iter()
            .filter(|_| self.has_added_files)
            .map(|mirror| format!("-chdir={}", mirror.display()));
        let fixed = [command, "-lock=false", "-input=false"]
            .into_iter()
            .chain(flags.iter().copied())
            .map(str::to_owned);
        let targets = targets.iter().map(|target| format!("-target={target}"));
        let args: Vec<_> = change.chain(fixed).chain(self.state_flag()).chain(targets).collect();
        let watch = |elapsed: Duration, stdout: &[u8]| {
            let read = memchr::memmem::find_iter(stdout, b": Refreshing state").count();
            self.stage.tell(&format!(
                "still at it after {} s, with {} looked up",
                elapsed.as_secs(),
                count(read, "object")
            ));
        };
        Ok(self.engine.attempt(&args.iter().map(String::as_str).collect::<Vec<_>>(), &[], &watch)?)
    }

    fn plan_file(&self) -> PathBuf {
        self.scratch.path("plan")
    }

    pub fn plan(&self, targets: &[String]) -> Result<Performance> {
        let out = format!("-out={}", self.plan_file().display());
        let output = self.walk("plan", &["-json", &out], targets)?;
        let performance = if output.stdout.is_empty() && output.refuses_a_flag() {
            Performance { output: self.walk("plan", &["-no-color", &out], targets)?, stream: None }
        } else {
            Performance { stream: Some(Stream::read(&output.stdout)), output }
        };
        if !performance.stream.as_ref().is_some_and(|stream| stream.shows(self.mark)) {
            let is_sound = match self.saved_lineage_is_mark() {
                Some(is_mark) => is_mark,
                None if performance.output.status.success() => false,
                // An engine that can load no state has said nothing of another one either.
                None => self.outputs_have_mark()?.unwrap_or(true),
            };
            ensure!(is_sound, UNPROVEN);
        }
        Ok(performance)
    }

    /// None if no plan was saved, or an encrypted one.
    fn saved_lineage_is_mark(&self) -> Option<bool> {
        let saved = files::read(&self.plan_file()).ok()?;
        if saved.starts_with(b"tfplan") {
            return Some(memchr::memmem::find(&saved, self.mark.as_bytes()).is_some());
        }
        Some(Stamp::read(&saved).ok()?.lineage.as_deref() == Some(self.mark))
    }

    /// For a run that fails before it shows anything. None if the engine can load no state at all.
    fn outputs_have_mark(&self) -> Result<Option<bool>> {
        let flag = self.state_flag();
        match self.engine.run(&Vec::from_iter(["output", "-json"].into_iter().chain(flag.as_deref())), &[]) {
            Ok(outputs) => Ok(Some(files::text(&outputs).contains(self.mark))),
            Err(error @ EngineError::Interrupted { .. }) => Err(error.into()),
            Err(_) => Ok(None),
        }
    }

    pub fn has_saved_plan(&self) -> bool {
        self.plan_file().exists()
    }

    /// None if there is none, or one of 0.11.
    pub fn saved_plan(&self) -> Result<Option<Plan>> {
        if !self.has_saved_plan() || files::head(&self.plan_file(), 6).starts_with(b"tfplan") {
            return Ok(None);
        }
        let json = self.show(&["show", "-json", &self.plan_file().to_string_lossy()])?;
        Plan::parse(&files::text(&json), None).map(Some)
    }

    /// For old engines. It stores its result, so here the proof comes first. Returns the state afterwards, too.
    pub fn refresh(&self, targets: &[String]) -> Result<(Output, Buffer)> {
        ensure!(self.outputs_have_mark()? == Some(true), UNPROVEN);
        let output = self.walk("refresh", &["-no-color", "-backup=-"], targets)?;
        Ok((output, files::read(&self.state_file)?))
    }
}
