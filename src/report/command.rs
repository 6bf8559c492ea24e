//! Commands that reach one state under the settings of this run.

use std::path::{Path, PathBuf};

use super::ignore_entry;
use super::syntax::Command;
use crate::edit::Request;
use crate::engine::Variable;
use crate::files;
use crate::finding::Action;
use crate::settings::IgnoreScope;
use crate::store::EngineCall;

const PLAN_FILE: &str = "tfdoctor.tfplan";

#[derive(Clone, Default)]
pub struct Commands {
    /// The SOURCE of a `fix`.
    pub source: String,
    /// Whether that cannot be repaired in place.
    pub needs_output: bool,
    /// The flags of this run that a command must repeat, each with its values.
    pub flags: Vec<Vec<String>>,
    pub inputs: Vec<Input>,
    pub engine: Option<EngineCall>,
    /// The FILE of `--plan`, if an engine can apply that.
    pub saved_plan: Option<PathBuf>,
    pub ignore_scope: IgnoreScope,
}

/// A `--var` or `--var-file` of this run.
#[derive(Clone)]
pub enum Input {
    Shown(Variable),
    /// The name of a variable whose value may be a secret.
    Hidden(String),
}

impl Input {
    /// The variable of the environment from which a command takes a hidden value.
    pub fn holder(name: &str) -> String {
        format!("TF_VAR_{}", name.replace(|character: char| !character.is_ascii_alphanumeric(), "_"))
    }

    /// As tfdoctor takes it, unless it is hidden.
    fn args(&self) -> Option<Vec<String>> {
        match self {
            Self::Shown(Variable::File(path)) => Some(vec!["--var-file".to_owned(), files::argument(path)]),
            Self::Shown(Variable::Value { name, value }) => {
                Some(vec!["--var".to_owned(), format!("{name}={value}")])
            }
            Self::Hidden(_) => None,
        }
    }
}

impl Command {
    /// `spell` gives the words of an input that is shown, and `flag` introduces one that is not.
    fn inputs(self, inputs: &[Input], flag: &str, spell: impl Fn(&Input) -> Option<Vec<String>>) -> Self {
        inputs.iter().fold(self, |command, input| match input {
            Input::Hidden(name) => command.ending_in(flag, &format!("{name}="), &Input::holder(name)),
            shown => command.groups(&spell(shown)),
        })
    }
}

impl Commands {
    /// For an undo, which must still work when the files of this run are gone.
    pub fn without_evidence(&self) -> Self {
        let mut commands = self.clone();
        commands.flags.retain(|flag| {
            !["--plan", "--log", "--live", "--schemas", "--select", "--baseline"].contains(&&*flag[0])
        });
        commands
    }

    /// What follows `tfdoctor fix SOURCE`.
    pub fn args(&self, request: &Request) -> Vec<String> {
        let inputs = self.inputs.iter().filter_map(Input::args);
        self.flags.iter().cloned().chain(inputs).chain(request.args()).flatten().collect()
    }

    pub fn fix(&self, request: &Request) -> Command {
        let command = Command::running(&["tfdoctor", "fix", &self.source])
            .groups(&self.flags)
            .inputs(&self.inputs, "--var", Input::args)
            .groups(&request.args());
        if self.needs_output { command.words(&["--output", "repaired.tfstate"]) } else { command }
    }

    /// None if there is nothing to run, or no directory to run it in.
    pub fn of(&self, action: &Action) -> Option<Command> {
        match action {
            Action::Mend(_) | Action::Edit(_) => action.request().map(|request| self.fix(&request)),
            Action::Engine(args) => self.engine(args),
            Action::CheckPlan => self.check_plan(),
            Action::Apply => match &self.saved_plan {
                Some(plan) => self.engine(&["apply".to_owned(), self.seen_by_engine(plan)?]),
                // A plain apply would make another plan than the one that was checked.
                None if self.flags.iter().any(|flag| flag[0] == "--plan") => None,
                None => self.engine(&["apply"]),
            },
            Action::SetAside(file) => Some(Command::renaming(file, &format!("{file}.old"))),
            Action::Blocks(_) | Action::Ignore { .. } | Action::ByHand => None,
        }
    }

    /// The TOML that `action` appends to the settings file, if it does.
    pub fn render_ignore_entry(&self, action: &Action) -> Option<String> {
        let Action::Ignore { rule, address } = action else { return None };
        Some(ignore_entry::render(rule, address, &self.ignore_scope))
    }

    /// Has the engine store what `request` gives, past its checks of lineage and serial.
    pub fn forced_push(&self, request: &Request) -> Option<Command> {
        let fix = self.fix(request).words(&["--exit-zero", "--output", "-"]);
        Some(fix.feeding(self.engine(&["state", "push", "-force", "-"])?))
    }

    fn engine(&self, args: &[impl AsRef<str>]) -> Option<Command> {
        let call = self.engine.as_ref()?;
        let words: Vec<_> = [&*call.program].into_iter().chain(args.iter().map(AsRef::as_ref)).collect();
        let directory = (!call.is_here()).then(|| files::argument(&call.directory));
        Some(self.with_inputs(&words).placed(directory.as_deref(), call.workspace.as_deref()))
    }

    /// Every command of OpenTofu takes variables, since its encryption may read them. A saved plan has its own.
    fn with_inputs(&self, words: &[&str]) -> Command {
        let takes_inputs =
            words[0].contains("tofu") || matches!(words[1..], ["plan" | "import", ..] | ["apply"]);
        if self.inputs.is_empty() || !takes_inputs {
            return Command::running(words);
        }
        let spell = |input: &Input| match input {
            Input::Shown(Variable::File(path)) => {
                Some(vec![format!("-var-file={}", self.seen_by_engine(path)?)])
            }
            Input::Shown(value) => Some(vec![value.argument()]),
            Input::Hidden(_) => None,
        };
        let (name, rest) = words.split_at(if words[1] == "state" { 3 } else { 2 });
        let command = Command::running(name).inputs(&self.inputs, "-var", spell);
        if rest.is_empty() { command } else { command.words(rest) }
    }

    /// Terragrunt runs the engine in its cache.
    fn seen_by_engine(&self, path: &Path) -> Option<String> {
        let call = self.engine.as_ref()?;
        let is_relative = call.is_here() && !call.program.contains("terragrunt");
        Some(files::argument(&if is_relative { path.to_owned() } else { std::path::absolute(path).ok()? }))
    }

    fn check_plan(&self) -> Option<Command> {
        let call = self.engine.as_ref()?;
        let file = files::join(&call.directory, PLAN_FILE);
        let out = if call.program.contains("terragrunt") {
            self.seen_by_engine(&file)?
        } else {
            PLAN_FILE.to_owned()
        };
        // A selection of rules would hide what the plan is checked for.
        let flags = self.flags.iter().filter(|flag| {
            !["--plan", "--select", "--workspace", "--plaintext-backup", "--accept-missing"]
                .contains(&&*flag[0])
        });
        let workspace =
            call.workspace.iter().map(|workspace| vec!["--workspace".to_owned(), workspace.clone()]);
        let check = Command::running(&["tfdoctor", "check", &files::argument(&call.directory)]);
        let check = check
            .groups(&workspace.collect::<Vec<_>>())
            .groups(flags)
            .inputs(&self.inputs, "--var", Input::args)
            .words(&["--plan", &files::argument(&file)]);
        Some(self.engine(&["plan".to_owned(), format!("-out={out}")])?.then("&&", check))
    }
}
