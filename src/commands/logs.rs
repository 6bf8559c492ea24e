//! The files of `--log`, and the part of them that is one state's.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::analysis::runs::{Exclusions, Misfit, OwnRuns, Owner, Records};
use crate::engine::Variable;
use crate::evidence::{Configuration, History, Log, Origin, Snapshot};
use crate::redact::Redactor;
use crate::state::{Document, State};
use crate::store::Source;
use crate::{files, rules};

/// None if there are no files.
pub fn read(paths: &[PathBuf], variables: &[Variable]) -> Option<Result<Log>> {
    paths.first()?;
    // A run's credentials are mostly in the environment of the job that checks its log, too.
    let mut redactor = Redactor::from_environment();
    Variable::add_values_to(&mut redactor, variables);
    let known = rules::clues();
    let read_one = |path: &Path| {
        let source: Box<dyn Read> =
            if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        Log::read(&files::source_name(path), source, &known, &|summary| redactor.mask_known_values(summary))
    };
    let mut logs =
        paths.iter().map(|path| read_one(path).with_context(|| format!("--log {}", path.display())));
    Some(logs.try_fold(Log::default(), |earlier, log| Ok(earlier.followed_by(log?))))
}

pub struct Reading<'r> {
    pub source: &'r Source,
    pub state: &'r State<'r>,
    pub is_absent: bool,
    pub configuration: Option<&'r Configuration>,
    pub is_among_others: bool,
    pub exclusions: &'r Exclusions,
}

impl Reading<'_> {
    /// The state's own runs. A state that one of them printed joins the history.
    pub fn own_part(&self, log: &Log, history: &mut Option<History>) -> Result<OwnRuns, Misfit> {
        let directory = self
            .source
            .directory
            .as_ref()
            .and_then(|directory| files::join(directory.entrance(), ".").canonicalize().ok());
        let owner = Owner {
            records: Records::new(self.state, history.iter().flat_map(|history| &history.snapshots)),
            configuration: self.configuration,
            directory: directory.as_deref(),
            is_damaged: self.state.damage.is_some() && !self.is_absent,
            is_among_others: self.is_among_others,
            exclusions: self.exclusions,
        };
        let own = owner.part_of(log)?;
        // A printed command cannot read a pipe again.
        if let Some((file, dump)) = own.log.dump().filter(|(file, _)| Path::new(file).is_file()) {
            let document = Document::decode(dump.as_bytes());
            let printed = State::read(&document)
                .map(|printed| Snapshot::of(file.to_owned(), Origin::Errored, &printed));
            // An errored.tfstate beside it is from an earlier run, or this one would not have printed its state.
            printed
                .into_iter()
                .for_each(|printed| history.get_or_insert_default().snapshots.insert(0, printed));
        }
        Ok(own)
    }
}
