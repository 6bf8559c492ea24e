//! One engine, with the directory and the environment that it runs in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::process::{self, Ending, Limits, Watcher};
use super::scratch::Scratch;
use super::{Variable, interrupt, wrapper};
use crate::buffer::Buffer;
use crate::files;
use crate::redact::Redactor;

/// Terraform reads a `kubernetes` state by its labels. If they match no Secret or several, it writes an empty
/// state by name, whichever command is running.
pub const KUBERNETES_REFUSAL: &str = "the backend is kubernetes, where `state pull` can overwrite the state with an empty \
    one. Export the state with kubectl and check that file. Or, if the state's Secret has its labels and no copy of it \
    has the same labels, add --through-engine";

/// Variables that could add `-force` or `-lock=false` to a push.
const EXTRA_ARGUMENTS: [&str; 4] =
    ["TF_CLI_ARGS", "TF_CLI_ARGS_state", "TF_CLI_ARGS_state_push", "TF_CLI_ARGS_state_pull"];

/// Variables that start like this mix a log, which holds requests and their secrets, into errors.
const LOG_SETTINGS: [&str; 3] = ["TF_LOG", "TG_LOG_LEVEL", "TERRAGRUNT_LOG_LEVEL"];

/// Engines finish a `state push` that is under way, and release its lock, before they heed Ctrl-C.
const GRACE_FOR_WRITING: Duration = Duration::from_secs(10);
const GRACE_FOR_READING: Duration = Duration::from_secs(2);

/// Old releases print only their usage.
const UNKNOWN_FLAG: [&str; 2] = ["flag provided but not defined", "Usage: terraform"];

/// In characters.
const LONGEST_ERROR: usize = 1500;

#[derive(Clone)]
pub struct Engine {
    program: PathBuf,
    directory: PathBuf,
    timeout: Duration,
    redactor: Redactor,
    /// Variables to set or, with None, to remove.
    environment: BTreeMap<String, Option<String>>,
    inputs: Vec<Variable>,
    /// Holds the files that `inputs` name, where tfdoctor wrote them.
    _scratch: Option<Arc<Scratch>>,
}

pub struct Output {
    /// For messages.
    command: String,
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("cannot run `{command}`: {reason}; name your engine with --engine")]
    NotStarted { command: String, reason: std::io::Error },
    #[error("`{command}` failed: {message}")]
    Failed {
        command: String,
        message: String,
        /// For classifying the error, which must not depend on what was masked. It is never printed.
        unredacted_message: String,
    },
    #[error("`{command}` did not finish within {seconds} s, and was stopped; --timeout allows longer")]
    TimedOut { command: String, seconds: u64, killed: bool },
    #[error("`{command}` was interrupted")]
    Interrupted { command: String, killed: bool },
}

impl EngineError {
    /// Whether the engine had no chance to release a lock.
    pub fn was_killed(&self) -> bool {
        matches!(self, Self::TimedOut { killed: true, .. } | Self::Interrupted { killed: true, .. })
    }

    /// Whether the engine ended by itself, with one of these in its message.
    pub fn mentions(&self, signs: &[&str]) -> bool {
        self.unredacted_message().is_some_and(|message| signs.iter().any(|sign| message.contains(sign)))
    }

    /// `None` unless the engine ended by itself.
    pub fn unredacted_message(&self) -> Option<&str> {
        if let Self::Failed { unredacted_message, .. } = self { Some(unredacted_message) } else { None }
    }
}

impl Output {
    pub fn refuses_a_flag(&self) -> bool {
        !self.status.success() && UNKNOWN_FLAG.iter().any(|sign| files::text(&self.stderr).contains(sign))
    }
}

impl Engine {
    pub fn new(program: PathBuf, directory: &Path, timeout: Duration, redactor: Redactor) -> Self {
        let settings = [("CHECKPOINT_DISABLE", Some("1".to_owned())), ("TF_INPUT", Some("0".to_owned()))];
        let environment = EXTRA_ARGUMENTS.map(|name| (name, None)).into_iter().chain(settings);
        let environment = environment.map(|(name, value)| (name.to_owned(), value)).collect();
        Self {
            program,
            directory: directory.to_owned(),
            timeout,
            redactor,
            environment,
            inputs: Vec::new(),
            _scratch: None,
        }
    }

    pub fn name(&self) -> String {
        files::file_name(&self.program)
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// Sets or removes a variable of the environment.
    pub fn with_variable(mut self, name: &str, value: Option<&str>) -> Self {
        self.environment.insert(name.to_owned(), value.map(str::to_owned));
        self
    }

    /// A variable of its environment that is set, and not empty.
    pub fn variable(&self, name: &str) -> Option<String> {
        let value = self.environment.get(name).cloned().unwrap_or_else(|| std::env::var(name).ok());
        value.filter(|value| !value.is_empty())
    }

    /// The names of the variables in which its environment differs from this process's.
    pub fn own_variables(&self) -> impl Iterator<Item = &str> {
        let differing = self.environment.iter().filter(|(name, value)| std::env::var(name).ok() != **value);
        differing.map(|(name, _)| &**name)
    }

    pub fn concealing(mut self, settings: &serde_json::Map<String, serde_json::Value>) -> Self {
        self.redactor.add_settings(settings);
        self
    }

    /// Takes on the environment of a wrapper, and hides its secrets.
    pub fn with_environment(mut self, environment: BTreeMap<String, String>) -> Self {
        for (name, value) in &environment {
            self.redactor.add_setting(name, value);
        }
        self.environment.extend(environment.into_iter().map(|(name, value)| (name, Some(value))));
        self
    }

    /// Whether the user has added a flag to `state push`, by one of the variables that are not passed on.
    pub fn was_told_to_push_with(&self, flag: &str) -> bool {
        let added = EXTRA_ARGUMENTS.iter().filter_map(|name| shlex::split(&std::env::var(name).ok()?));
        added.flatten().any(|word| word == flag)
    }

    pub fn without_deadline(self) -> Self {
        Self { timeout: Duration::MAX, ..self }
    }

    pub fn inputs(&self) -> &[Variable] {
        &self.inputs
    }

    pub fn with_inputs(mut self, inputs: Vec<Variable>) -> Self {
        Variable::add_values_to(&mut self.redactor, &inputs);
        Self { inputs, ..self }
    }

    /// Keeps `scratch` until this engine and its clones are dropped.
    pub(super) fn with_scratch(self, scratch: Scratch) -> Self {
        Self { _scratch: Some(Arc::new(scratch)), ..self }
    }

    pub fn with_program(self, program: PathBuf) -> Self {
        Self { program, ..self }
    }

    pub fn in_directory(self, directory: &Path) -> Self {
        Self { directory: directory.to_owned(), ..self }
    }

    /// In a directory of its own, whatever data directory and workspace the user has chosen.
    pub fn alone_in(self, directory: &Path) -> Self {
        self.in_directory(directory).with_variable("TF_DATA_DIR", None).with_variable("TF_WORKSPACE", None)
    }

    /// Never empty.
    pub fn workspaces(&self) -> Result<Vec<String>, EngineError> {
        let listed = self.run(&["workspace", "list"], &[])?;
        let listed = anstream::adapter::strip_str(&files::text(&listed)).to_string();
        // Prose may stand around the list.
        let names = listed.lines().filter_map(|line| line.strip_prefix("* ").or(line.strip_prefix("  ")));
        let names: Vec<_> = names
            .map(str::trim_end)
            .filter(|name| !name.is_empty() && !name.contains(' '))
            .map(str::to_owned)
            .collect();
        if names.is_empty() {
            let command = format!("{} workspace list", self.name());
            let message = "it named no workspace".to_owned();
            return Err(EngineError::Failed { command, unredacted_message: message.clone(), message });
        }
        Ok(names)
    }

    /// Returns standard output. Only the exit code says whether it worked.
    pub fn run(&self, args: &[&str], input: &[u8]) -> Result<Buffer, EngineError> {
        self.checked(self.run_unchecked(args, input)?)
    }

    /// Like `run`, but returns both streams, whatever the exit code.
    pub fn run_unchecked(&self, args: &[&str], input: &[u8]) -> Result<Output, EngineError> {
        let output = self.attempt(args, input, &|_, _| {})?;
        // Which commands take variables differs from release to release. Flags are read before anything is done.
        if !self.inputs.is_empty() && output.refuses_a_flag() {
            return self.clone().with_inputs(Vec::new()).run_unchecked(args, input);
        }
        Ok(output)
    }

    /// For a command whose output counts even if it fails. It always gets the input variables.
    pub fn attempt(&self, args: &[&str], input: &[u8], watch: Watcher<'_>) -> Result<Output, EngineError> {
        let shown = args.iter().filter(|arg| {
            !["-target=", "-out=", "-state=", "-chdir="].iter().any(|flag| arg.starts_with(flag))
        });
        let command = shown.fold(self.name(), |command, arg| format!("{command} {arg}"));
        if interrupt::is_requested() {
            return Err(EngineError::Interrupted { command, killed: false });
        }
        let grace = if input.is_empty() { GRACE_FOR_READING } else { GRACE_FOR_WRITING };
        let start = Instant::now();
        tracing::debug!("running `{command}` in {}", self.directory.display());
        let limits = Limits { timeout: self.timeout, grace };
        let finished = match process::run(self.command(args), input, &limits, watch) {
            Ok(finished) => finished,
            Err(reason) => return Err(EngineError::NotStarted { command, reason }),
        };
        let summary = match finished.ending {
            Ending::Exited(status) => status.to_string(),
            Ending::Stopped { killed, .. } => (if killed { "killed" } else { "stopped" }).to_owned(),
        };
        tracing::debug!("`{command}`: {summary}, {} bytes in {:.1?}", finished.stdout.len(), start.elapsed());
        match finished.ending {
            Ending::Exited(status) => {
                Ok(Output { command, status, stdout: finished.stdout, stderr: finished.stderr })
            }
            Ending::Stopped { by_user: true, killed } => Err(EngineError::Interrupted { command, killed }),
            Ending::Stopped { by_user: false, killed } => {
                Err(EngineError::TimedOut { command, seconds: self.timeout.as_secs(), killed })
            }
        }
    }

    /// Standard output, or the error of a command that failed.
    pub fn checked(&self, output: Output) -> Result<Buffer, EngineError> {
        if output.status.success() {
            return Ok(output.stdout.into());
        }
        let unredacted_message = plain_error(&output.stderr);
        let message = match self.redactor.redact(&unredacted_message) {
            message if message.is_empty() => output.status.to_string(),
            message => message.chars().take(LONGEST_ERROR).collect(),
        };
        Err(EngineError::Failed { command: output.command, message, unredacted_message })
    }

    pub fn conceal(&self, text: &str) -> String {
        self.redactor.mask_known_values(text)
    }

    fn command(&self, args: &[&str]) -> Command {
        let is_own_flag = |arg: &&str| arg.starts_with('-') && *arg != "--" && !arg.starts_with("-chdir=");
        let (words, flags) = args.split_at(args.iter().position(is_own_flag).unwrap_or(args.len()));
        let mut command = Command::new(wrapper::resolve_program(&self.program));
        command.args(words).args(self.inputs.iter().map(Variable::argument)).args(flags);
        command.current_dir(&self.directory);
        for (name, value) in &self.environment {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        let inherited = std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned());
        for name in inherited.chain(self.environment.keys().cloned()) {
            if LOG_SETTINGS.iter().any(|start| name.starts_with(start)) {
                command.env_remove(name);
            }
        }
        // A script or a Terragrunt hook may still call a wrapper that `resolve_program` would have bypassed.
        if cfg!(unix) && std::env::var_os("GITHUB_OUTPUT").is_some() {
            command.env("GITHUB_OUTPUT", "/dev/null");
        }
        command
    }
}

/// An engine's error on one line, without colours, frames, log lines or quoted configuration.
fn plain_error(stderr: &[u8]) -> String {
    let text = anstream::adapter::strip_str(&files::text(stderr)).to_string();
    let lines = text.lines().map(|line| line.trim_start_matches(['│', '╷', '╵', '├', '─', ' ']));
    let is_source =
        |line: &&str| line.split_once(':').is_some_and(|(number, _)| number.parse::<u32>().is_ok());
    // A wrapper may switch the log on again.
    let is_log =
        |line: &&str| [" [TRACE] ", " [DEBUG] ", " [INFO] "].iter().any(|level| line.contains(level));
    let kept = lines.filter(|line| !is_source(line) && !is_log(line));
    kept.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}
