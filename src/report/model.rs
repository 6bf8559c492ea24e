//! What every format is made from.

use std::path::{Component, Path, PathBuf};

use foldhash::HashMap;
use sha2::{Digest, Sha256};

use super::{Command, Commands, Coverage, Input, Triage};
use crate::analysis::runs::RunClaim;
use crate::baseline::Known;
use crate::edit::Request;
use crate::files;
use crate::finding::{Finding, Severity};
use crate::repair::Log;
use crate::state::State;
use crate::store::{DEFAULT_WORKSPACE, Skipped, Source};
use crate::wording::{count, hex, printable};

pub struct Report {
    /// As they were typed.
    pub sources: Vec<String>,
    pub states: Vec<StateReport>,
    /// What a walk left out.
    pub skipped: Vec<Skipped>,
    /// What concerns the run and no one state.
    pub warnings: Vec<String>,
    /// The only rules that were asked for, if not all were.
    pub selected: Vec<&'static str>,
    pub threshold: Severity,
    /// Whether notes are shown in full.
    pub verbose: bool,
    /// The current directory within a CI job's checkout, or nothing.
    pub place: PathBuf,
}

pub struct StateReport {
    pub identity: Identity,
    pub survey: Survey,
    /// Why it could not be examined or repaired.
    pub error: Option<String>,
    pub triage: Triage,
    /// How many findings were left out on request.
    pub ignored: usize,
    /// Those that were left out because the baseline has them.
    pub baselined: Vec<Known>,
    pub commands: Commands,
    pub fix: Option<FixReport>,
}

#[derive(Clone, Default)]
pub struct Identity {
    /// What `tfdoctor fix` takes as SOURCE.
    pub source: String,
    pub workspace: Option<String>,
    /// Where a state lives that `source` is not the file of.
    pub location: Option<String>,
    /// Whether `source` is the file that line numbers refer to.
    pub is_file: bool,
}

/// What was read, as far as reading got.
#[derive(Clone, Default)]
pub struct Survey {
    pub facts: Option<Facts>,
    pub coverage: Coverage,
    pub remarks: Vec<String>,
    /// The input variables of this run, as printed commands show them.
    pub inputs: Vec<Input>,
    /// The runs of the log that were taken for this state's.
    pub run_claims: Vec<RunClaim>,
}

#[derive(Clone)]
pub struct Facts {
    pub version: Option<u64>,
    pub lineage: Option<String>,
    pub serial: Option<u64>,
    pub objects: usize,
    pub bytes: usize,
    pub absent: bool,
    /// Whether reading ended early, so that there may be more objects.
    pub is_damaged: bool,
    /// Whether it is absent because it was deleted.
    pub is_deleted: bool,
    pub by_opentofu: bool,
}

#[derive(Default)]
pub struct FixReport {
    pub ending: Ending,
    pub dry_run: bool,
    /// The FILE of `--output`.
    pub output: Option<String>,
    /// None if the state does not change.
    pub new_serial: Option<u64>,
    pub lineage: Option<String>,
    pub log: Log,
    pub backup: Option<String>,
    pub undo: Option<Request>,
    /// Makes the write that tfdoctor would not.
    pub by_force: Option<Command>,
}

/// What became of the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Ending {
    Unchanged,
    Written,
    #[default]
    NotWritten,
    Unknown,
}

impl Report {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.states.iter().flat_map(StateReport::findings)
    }

    pub fn count(&self, severity: Severity) -> usize {
        self.findings().filter(|finding| finding.severity == severity).count()
    }

    /// The file that a finding is best shown in, from the root of the checkout, and the line.
    pub fn locate(&self, state: &StateReport, finding: &Finding) -> Option<(String, usize)> {
        let declared =
            finding.location.declaration.as_ref().map(|declaration| (&*declaration.file, declaration.line));
        let (file, line) = declared
            .or(state.identity.is_file.then_some((&*state.identity.source, finding.location.line)))?;
        Some((self.in_checkout(file), line.unwrap_or(1)))
    }

    pub fn in_checkout(&self, file: &str) -> String {
        let mut path = self.place.clone();
        for part in Path::new(file).components().filter(|part| *part != Component::CurDir) {
            let goes_up = part == Component::ParentDir && path.file_name().is_some();
            if goes_up { _ = path.pop() } else { path.push(part) }
        }
        files::argument(&path).replace(std::path::MAIN_SEPARATOR, "/")
    }

    /// The states that could not be examined or repaired, each with the reason.
    pub fn failures(&self) -> impl Iterator<Item = (&StateReport, &str)> {
        self.states.iter().filter_map(|state| Some((state, state.error.as_deref()?)))
    }

    pub fn examined(&self) -> impl Iterator<Item = &StateReport> + Clone {
        self.states.iter().filter(|state| state.error.is_none())
    }
}

impl Identity {
    pub fn of(source: &Source) -> Self {
        Self {
            source: source.name.clone(),
            workspace: source.workspace.clone(),
            location: source.location.clone(),
            is_file: source.is_file(),
        }
    }

    pub fn unresolved(source: String) -> Self {
        Self { source, ..Self::default() }
    }

    /// Its name for people.
    pub fn title(&self) -> String {
        self.location.clone().unwrap_or_else(|| self.as_typed())
    }

    /// The source, with the workspace where that alone is ambiguous.
    fn as_typed(&self) -> String {
        match &self.workspace {
            Some(workspace) if !self.is_file && workspace != DEFAULT_WORKSPACE => {
                format!("{} (workspace {workspace})", self.source)
            }
            _ if self.source == "-" => "standard input".to_owned(),
            _ => self.source.clone(),
        }
    }
}

impl Facts {
    pub fn of(state: &State<'_>, absent: bool) -> Self {
        Self {
            version: state.header.format_known.then(|| state.format.number()),
            lineage: state.header.lineage.clone(),
            serial: state.header.serial,
            objects: state.objects.len(),
            bytes: state.document.bytes.len(),
            absent,
            is_damaged: !state.is_whole_or_empty(),
            is_deleted: false,
            by_opentofu: state.writer.opentofu,
        }
    }

    /// `v4, serial 5, 3 objects`.
    pub fn summary(&self) -> String {
        if self.absent {
            return (if self.is_deleted { "deleted" } else { "no state yet" }).to_owned();
        }
        let (version, serial) = (
            self.version.map(|version| format!("v{version}")),
            self.serial.map(|serial| format!("serial {serial}")),
        );
        version
            .into_iter()
            .chain(serial)
            .chain([count(self.objects, if self.is_damaged { "readable object" } else { "object" })])
            .collect::<Vec<_>>()
            .join(", ")
    }
}

impl StateReport {
    pub fn findings(&self) -> &[Finding] {
        self.triage.findings()
    }

    pub fn title(&self) -> String {
        self.identity.title()
    }

    pub fn serial(&self) -> Option<u64> {
        self.survey.facts.as_ref()?.serial
    }

    /// Why it failed and, after `fix`, what became of the state.
    pub fn failure(&self) -> Option<String> {
        let error = self.error.as_ref()?.trim_end_matches('.');
        let Some(fix) = &self.fix else { return Some(format!("could not be examined: {error}.")) };
        let ending = match fix.ending {
            Ending::Unknown => {
                "It is not known whether the state was written; `tfdoctor check` shows the serial that it has now."
            }
            _ => "The state was not written.",
        };
        let backup = fix.backup.as_ref().map(|backup| format!(" The old state is in {backup}."));
        Some(format!("could not be repaired: {error}. {ending}{}", backup.unwrap_or_default()))
    }

    /// The failure as a whole sentence, with the state as its subject.
    pub fn titled_failure(&self) -> String {
        format!("{} {}", self.title(), self.failure().unwrap_or_default())
    }

    /// Each finding with a hash of its rule, source and address; never of lines or values.
    pub fn fingerprinted(&self) -> impl Iterator<Item = (&Finding, String)> {
        let (source, mut seen) = (self.identity.as_typed(), HashMap::<_, u32>::default());
        self.findings().iter().map(move |finding| {
            let label = finding.label().unwrap_or_default();
            let hash = [finding.rule, "\0", &source, "\0", &label]
                .into_iter()
                .fold(Sha256::new(), Sha256::chain_update);
            let occurrence = seen.entry((finding.rule, label)).and_modify(|count| *count += 1).or_default();
            (finding, hex(&hash.chain_update(occurrence.to_be_bytes()).finalize()[..16]))
        })
    }

    /// The whole unified diff of the repair, or nothing.
    pub fn diff(&self) -> String {
        let Some((fix, new_serial)) = self.fix.as_ref().and_then(|fix| Some((fix, fix.new_serial?))) else {
            return String::new();
        };
        let (title, serial) = (printable(&self.title()).into_owned(), self.serial().unwrap_or(0));
        let header = format!(
            "--- {title}\n+++ {title}\n@@ -1 +1 @@ header\n-\"serial\": {serial}\n+\"serial\": {new_serial}\n"
        );
        fix.log.hunks.iter().fold(header, |diff, hunk| diff + &hunk.0)
    }
}

impl FixReport {
    /// What `--live` showed, as a sentence.
    pub fn rehearsal(&self) -> Option<String> {
        let rehearsed = self.log.rehearsed?;
        let is_silent = rehearsed.before.is_none() && rehearsed.after.is_none();
        let caution = if is_silent { " So the rehearsal cannot tell what this repair does." } else { "" };
        Some(format!("The plan {rehearsed}.{caution}"))
    }

    pub fn changes_anything(&self) -> bool {
        !self.log.steps.is_empty()
    }
}
