//! The commands and their options.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::request::Asked;
use super::variables::Variables;
use crate::address::Selector;
use crate::finding::Severity;
use crate::report::Format;
use crate::report::picture::Syntax;
use crate::store::Locking;

pub const DEFAULT_TIMEOUT: u32 = 120;

const OVERVIEW: &str = "\
Examples:
  tfdoctor check                                      What is wrong with this directory's state
  tfdoctor check --plan saved.tfplan --fail-on error  The gate before an apply
  tfdoctor fix --dry-run --log apply.log              What a failed apply left, and what to do

Exit codes:
  0  Nothing at or above --fail-on remains
  1  Such findings remain, a dry run would change something, or diff found a difference
  2  The job could not be done";

const CHECK_EXAMPLES: &str = "\
Examples:
  tfdoctor check                                      This directory's state, local or remote
  tfdoctor check --plan saved.tfplan --fail-on error  The gate before an apply
  tfdoctor check --plan saved.tfplan --format hcl     The moved blocks that a refactor lacks
  tfdoctor check --log apply.log --format hcl         The import blocks for what a killed run lost
  tfdoctor check --live                               Make the plan, and ask the providers what exists
  tfdoctor check --recursive envs --format json       Every state beneath a directory, for a script
  tfdoctor check --recursive s3://states/             Every state in a bucket
  terraform state pull | tfdoctor check -             A state on standard input";

const FIX_EXAMPLES: &str = "\
Edits repeat, and combine into one write. `tfdoctor check` prints the ones that fit.

Examples:
  tfdoctor fix --dry-run                         Preview the automatic repairs
  tfdoctor fix --interactive                     Decide finding by finding
  tfdoctor fix --untaint 'aws_instance.web[2]'   Keep an object that is marked as broken
  tfdoctor fix --move module.old module.new      Follow a rename
  tfdoctor fix --adopt terraform.tfstate.backup  Go back to a backup";

const DIFF_EXAMPLES: &str = "\
Examples:
  tfdoctor diff terraform.tfstate.backup .  What the last run changed
  tfdoctor diff . errored.tfstate           What a run could not save";

const HISTORY_EXAMPLES: &str = "\
Examples:
  tfdoctor history                                 The newest twenty, with breaks marked
  tfdoctor history --address aws_db_instance.main  The life of one object
  tfdoctor history s3://states/prod.tfstate --all  Without a working directory";

/// Diagnose and repair Terraform and OpenTofu state.
#[derive(Parser)]
#[command(name = "tfdoctor", version, after_help = OVERVIEW, max_term_width = 100, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Log engine commands, requests, and what was skipped and why, to standard error
    #[arg(long, global = true, display_order = 100)]
    pub debug: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Report what is wrong with a state, what the next run will do about it, and what to do
    #[command(after_help = CHECK_EXAMPLES)]
    Check(Check),
    /// Make the automatic repairs, and the edits asked for
    #[command(after_help = FIX_EXAMPLES)]
    Fix(Box<Fix>),
    /// Compare two snapshots, object by object
    #[command(after_help = DIFF_EXAMPLES)]
    Diff(Diff),
    /// List the snapshots of a state (versions in S3, or backups), with what changed in each
    #[command(after_help = HISTORY_EXAMPLES)]
    History(History),
    /// Draw the findings among their neighbours
    Graph(Graph),
    /// List the rules, explain one, or find the one for an error
    Explain {
        /// The name of a rule, or some of the text of an error
        #[arg(value_name = "RULE_OR_ERROR")]
        topic: Option<String>,
        /// Print the whole rule reference as Markdown
        #[arg(long, conflicts_with = "topic")]
        markdown: bool,
        /// Print the error texts that the rules know, as Markdown
        #[arg(long, conflicts_with_all = ["topic", "markdown"])]
        errors: bool,
    },
    /// Print a completion script
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, or write one for each command into a directory
    Man { directory: Option<PathBuf> },
}

#[derive(Args)]
pub struct Check {
    /// State files, working directories, s3://BUCKET/KEY, names from `history`, or - for standard input
    #[arg(value_name = "SOURCE", default_value = ".")]
    pub sources: Vec<PathBuf>,
    /// Check every working directory, workspace and state file beneath each directory, or each state under a prefix
    #[arg(short, long, conflicts_with = "plan")]
    pub recursive: bool,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub examining: Examining,
}

#[derive(Args)]
pub struct Fix {
    /// A state file, a working directory, s3://BUCKET/KEY, a name from `history`, or - for standard input
    #[arg(default_value = ".")]
    pub source: PathBuf,
    /// Show what would change, and write nothing
    #[arg(short = 'n', long)]
    pub dry_run: bool,
    /// Write the result here and leave the source alone; - is standard output
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Decide finding by finding, then confirm the diff
    #[arg(short, long, conflicts_with_all = ["format", "output"])]
    pub interactive: bool,
    /// Let the backup of an encrypted state, or its --output file, be written as plain text
    #[arg(long)]
    pub plaintext_backup: bool,
    #[command(flatten)]
    pub asked: Asked,
    #[command(flatten)]
    pub reporting: Reporting,
    #[command(flatten)]
    pub examining: Examining,
}

#[derive(Args)]
pub struct Diff {
    /// A state file, a working directory, s3://BUCKET/KEY, a name from `history`, or - for standard input
    pub old: PathBuf,
    /// The snapshot to compare it with, in any of the same forms
    pub new: PathBuf,
    #[arg(long, value_enum, default_value = "text")]
    pub format: TextOrJson,
    /// Print the values that changed, secrets included
    #[arg(long)]
    pub show_values: bool,
    #[command(flatten)]
    pub reaching: Reaching,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

#[derive(Args)]
pub struct History {
    /// A working directory, a state file, or s3://BUCKET/KEY
    #[arg(default_value = ".")]
    pub source: PathBuf,
    /// Tell only what became of this object, resource or module, in all snapshots
    #[arg(long, value_parser = address)]
    pub address: Option<Selector>,
    /// Look at the newest N snapshots [default: 20]
    #[arg(long, value_name = "N")]
    pub limit: Option<NonZeroUsize>,
    /// Look at every snapshot
    #[arg(long, conflicts_with = "limit")]
    pub all: bool,
    #[arg(long, value_enum, default_value = "text")]
    pub format: TextOrJson,
    #[command(flatten)]
    pub reaching: Reaching,
}

#[derive(Args)]
pub struct Graph {
    /// A state file, a working directory, s3://BUCKET/KEY, a name from `history`, or - for standard input
    #[arg(default_value = ".")]
    pub source: PathBuf,
    #[arg(long, value_enum, default_value = "mermaid")]
    pub format: Syntax,
    #[command(flatten)]
    pub examining: Examining,
}

#[derive(Args)]
#[command(next_help_heading = "Report")]
pub struct Reporting {
    /// The format of the report on standard output
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// Also write the report to a file, as in sarif=tfdoctor.sarif; may be repeated
    #[arg(long, value_name = "FORMAT=FILE", value_parser = extra_report)]
    pub report: Vec<(Format, PathBuf)>,
    /// The lowest level that gives exit code 1 [default: warning]
    #[arg(long, value_enum, value_name = "LEVEL")]
    pub fail_on: Option<Severity>,
    /// An earlier JSON report, whose findings are only counted and fail nothing
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Exit 0 instead of 1; never instead of 2
    #[arg(long)]
    pub exit_zero: bool,
    /// Show every note in full
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Rules and evidence")]
pub struct Examining {
    /// Report only these rules; one that lacks its evidence gives exit code 2
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule)]
    pub select: Vec<&'static str>,
    /// Neither report nor repair these rules
    #[arg(long, value_name = "RULE", value_delimiter = ',', value_parser = rule)]
    pub ignore: Vec<&'static str>,
    /// The settings file [default: the nearest tfdoctor.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// A saved plan, or the output of `show -json` for one
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// The output of a failed init, plan, apply or destroy; - is standard input; repeat it, the oldest first
    #[arg(long, value_name = "FILE")]
    pub log: Vec<PathBuf>,
    /// Plan a copy of the state, and ask the providers what exists; a repair is rehearsed first. Runs data sources
    #[arg(long, conflicts_with = "no_root_module")]
    pub live: bool,
    /// The output of `providers schema -json`
    #[arg(long, value_name = "FILE")]
    pub schemas: Option<PathBuf>,
    /// Read the configuration from here [default: the state's directory]
    #[arg(long, value_name = "DIR")]
    pub root_module: Option<PathBuf>,
    /// Judge the state without the configuration
    #[arg(long, conflicts_with = "root_module")]
    pub no_root_module: bool,
    /// Print attribute values, secrets included
    #[arg(long)]
    pub show_values: bool,
    #[command(flatten)]
    pub reaching: Reaching,
}

#[derive(Args)]
#[command(next_help_heading = "Backends")]
pub struct Reaching {
    /// The workspace [default: TF_WORKSPACE, or the selected one]
    #[arg(long, value_name = "NAME")]
    pub workspace: Option<String>,
    /// The terraform, tofu or terragrunt to run [default: by the directory's clues]
    #[arg(long, value_name = "PROGRAM")]
    pub engine: Option<PathBuf>,
    /// Use `state pull` and `state push` also for S3, and for kubernetes, where a pull can overwrite the state
    #[arg(long)]
    pub through_engine: bool,
    /// How the state at a URL is locked: file, dynamodb:TABLE, both with a comma, or none; a write requires it
    #[arg(long, value_name = "HOW", value_delimiter = ',')]
    pub lock: Vec<Locking>,
    /// How long one engine command or request may take
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT, value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
    #[command(flatten)]
    pub variables: Variables,
}

fn rule(name: &str) -> Result<&'static str, String> {
    crate::rules::named(name).map(|rule| rule.name)
}

fn address(text: &str) -> Result<Selector, String> {
    let selector: Selector = text.parse().map_err(|error| format!("{error}"))?;
    Some(selector)
        .filter(|selector| !selector.is_record())
        .ok_or_else(|| "name it without a deposed key or a tag".to_owned())
}

fn extra_report(text: &str) -> Result<(Format, PathBuf), String> {
    let (format, path) =
        text.split_once('=').filter(|(_, path)| !path.is_empty()).ok_or("write it as FORMAT=FILE")?;
    Ok((Format::from_str(format, false)?, path.into()))
}
