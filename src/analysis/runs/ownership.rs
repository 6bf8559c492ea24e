//! Which runs of a log are those of one state. A log has no lineage, so ids and addresses must tell.

use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Records;
use super::assignment::{Exclusion, Exclusions, Fit, RunClaim};
use super::verification::Verifier;
use crate::address::InstanceAddress;
use crate::evidence::config::Fate;
use crate::evidence::log::{Provenance, Run, is_masked};
use crate::evidence::{Configuration, Log};
use crate::knowledge::providers;
use crate::wording::{count, list};

pub struct Owner<'o> {
    pub records: Records<'o>,
    pub configuration: Option<&'o Configuration>,
    /// Its whole path.
    pub directory: Option<&'o Path>,
    /// A file that is empty or cut off has lost what it knew, and so contradicts no run.
    pub is_damaged: bool,
    /// Then a run must show that it is this state's.
    pub is_among_others: bool,
    pub exclusions: &'o Exclusions,
}

/// The part of a log that may be one state's.
pub struct OwnRuns {
    pub log: Log,
    /// What the user should know about that choice.
    pub remarks: Vec<String>,
    pub claims: Vec<RunClaim>,
}

#[derive(Debug, thiserror::Error)]
pub enum Misfit {
    #[error(
        "the log is of another state: {0}. Check the directory and the workspace; if this state is lost, restore it \
         first, without --log"
    )]
    Foreign(String),
    #[error(
        "the log has runs of {0}, and nothing tells which is this state's; check from that unit's directory, or cut the \
         log down to its lines"
    )]
    Ambiguous(String),
}

/// What a run has in common with the state.
#[derive(Default)]
struct Overlap {
    shared: usize,
    /// The part of `shared` that the run created.
    shared_by_create: usize,
    /// The state has another object at that address.
    conflicting: usize,
    lacking: usize,
    known_addresses: usize,
    strange_addresses: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    /// Its ids show it.
    Own,
    /// Its addresses fit, as they would in any state of this configuration.
    Likely,
    Unknown,
    Foreign,
}

impl Owner<'_> {
    pub fn part_of(&self, log: &Log) -> Result<OwnRuns, Misfit> {
        let telling = log.runs.iter().filter(|run| !run.objects.is_empty() || !run.errors.is_empty());
        let runs: Vec<_> = telling.collect();
        let mut last_turnover = HashMap::default();
        for (index, run) in runs.iter().enumerate() {
            let turned = run
                .objects
                .iter()
                .filter(|(_, doings)| doings.create.is_some() || !doings.deletions.is_empty());
            last_turnover.extend(turned.map(|(address, _)| ((&run.channel, address), index)));
        }
        let overlaps = runs.iter().enumerate().map(|(index, run)| {
            self.overlap(run, index, |address| last_turnover.get(&(&run.channel, address)).copied())
        });
        let overlaps: Vec<_> = overlaps.collect();
        // Environments share the ids that are names, so a run that fits in part loses to one that fits whole.
        let has_exact = overlaps.iter().any(|overlap| overlap.shared > 0 && overlap.conflicting == 0);
        let verdicts =
            runs.iter().zip(&overlaps).map(|(run, overlap)| (&***run, self.judge(run, overlap, has_exact)));
        let mut verdicts: Vec<_> = verdicts.collect();
        self.judge_by_channel(&mut verdicts);
        let rivals = rivals(&verdicts);

        let is_kept = |(run, verdict): &(&Run, Verdict)| match verdict {
            Verdict::Foreign => false,
            Verdict::Own => true,
            Verdict::Unknown if self.is_among_others => false,
            _ => !rivals.contains(&&*run.channel),
        };
        let provenances = self.verify_runs(&runs, &overlaps);
        let mut kept = Vec::new();
        let mut claims = Vec::new();
        let mut foreign = 0;
        let mut gaps = log.gaps.clone();
        let mut ambiguous_state_count = None;
        for (run_index, (run, verdict)) in verdicts.iter().enumerate() {
            let exclusion = self.exclusions.get(&run_index);
            if *verdict == Verdict::Foreign || exclusion == Some(&Exclusion::Foreign) {
                foreign += 1;
            } else if let Some(Exclusion::Ambiguous(state_count)) = exclusion {
                ambiguous_state_count = Some(state_count);
            } else if is_kept(&(run, *verdict)) {
                let (provenance, overlap) = (provenances[run_index], &overlaps[run_index]);
                // Another environment's run may have created an object of the same name.
                let unverified_id_count =
                    if provenance == Provenance::Verified { 0 } else { overlap.shared_by_create };
                let fit = Fit {
                    provenance,
                    shared_id_count: overlap.shared - unverified_id_count,
                    is_of_own_job: *verdict == Verdict::Own
                        && (unverified_id_count == 0 || run.unit.is_some()),
                    creates_at_free_addresses: !self.creates_at_taken_address(run),
                };
                claims.push(RunClaim { run_index, fit });
                let mut own_run = Arc::clone(runs[run_index]);
                if own_run.provenance != provenance {
                    Arc::make_mut(&mut own_run).provenance = provenance;
                }
                kept.push(own_run);
            }
        }
        let names = || {
            list(rivals.iter().map(|name| if name.is_empty() { "a job without a name" } else { name.trim() }))
        };
        if let Some(overlap) = overlaps.last()
            && kept.is_empty()
            && ambiguous_state_count.is_none()
        {
            return Err(if rivals.is_empty() {
                Misfit::Foreign(overlap.objection())
            } else {
                Misfit::Ambiguous(names())
            });
        }
        if let Some(state_count) = ambiguous_state_count {
            gaps.push(format!("a run of the log fits {state_count} of the checked states equally well"));
        }
        gaps.extend(
            (!rivals.is_empty()).then(|| format!("the log's runs of {} may be of any state", names())),
        );
        let log = Log { runs: kept, gaps };
        let mut remarks = Vec::new();
        if foreign > 0 {
            remarks.push(format!("Left out of the log, as of other states: {}.", count(foreign, "run")));
        }
        if !log.is_verified() {
            remarks.push(
                "No stored id ties the log to this state, so it may be of another environment or workspace."
                    .to_owned(),
            );
        }
        Ok(OwnRuns { log, remarks, claims })
    }

    fn verify_runs(&self, runs: &[&Arc<Run>], overlaps: &[Overlap]) -> Vec<Provenance> {
        let verifier = Verifier { records: &self.records, configuration: self.configuration };
        let mut are_verified = Vec::new();
        let mut verified_units = HashSet::default();
        for (run, overlap) in runs.iter().zip(overlaps) {
            let is_contradicted = overlap.conflicting > 0 || overlap.lacking > overlap.shared;
            let is_verified =
                verifier.has_own_lineage(run) || (!is_contradicted && verifier.has_identifying_id(run));
            if is_verified && run.unit.is_some() {
                verified_units.insert((&run.file, &run.channel));
            }
            are_verified.push(is_verified);
        }
        // Within one file, a Terragrunt unit has one state. A CI job may loop over several.
        let provenances = runs.iter().zip(are_verified).map(|(run, is_verified)| {
            if is_verified || verified_units.contains(&(&run.file, &run.channel)) {
                Provenance::Verified
            } else {
                Provenance::Unverified
            }
        });
        provenances.collect()
    }

    fn creates_at_taken_address(&self, run: &Run) -> bool {
        run.objects.iter().any(|(address, doings)| {
            doings.create.is_some()
                && doings.deletions.is_empty()
                && self.records.current(address).is_some()
                && doings.created.iter().all(|id| self.records.find(run, address, id).is_none())
        })
    }

    /// `last_turnover` gives the last run that creates or deletes at an address.
    fn overlap(
        &self,
        run: &Run,
        index: usize,
        last_turnover: impl Fn(&InstanceAddress) -> Option<usize>,
    ) -> Overlap {
        let (records, mut overlap) = (&self.records, Overlap::default());
        for (address, doings) in
            run.objects.iter().filter(|(address, _)| !self.is_damaged && !is_masked(&address.to_string()))
        {
            let stored = doings.stored_ids().map(|id| (id, last_turnover(address) < Some(index), true));
            let created = doings
                .created
                .iter()
                .map(|id| (id, run.has_saved && last_turnover(address) == Some(index), false));
            for (id, should_stay, was_stored) in
                stored.chain(created).filter(|(id, ..)| !providers::id_is_constant(&id.text))
            {
                if records.find(run, address, id).is_some() || records.once_held(address, Some(id)) {
                    overlap.shared += 1;
                    overlap.shared_by_create += usize::from(!was_stored);
                } else if should_stay && records.current(address).is_some() {
                    overlap.conflicting += 1;
                } else if should_stay && was_stored {
                    overlap.lacking += 1;
                }
            }
        }
        for address in run.objects.keys().chain(run.errors.iter().filter_map(|error| error.address.as_ref()))
        {
            let fate = self.configuration.map(|configuration| configuration.fate(address, run.is_opentofus));
            if records.state.names.find_resource(&address.resource).is_some()
                || records.once_held(address, None)
                || matches!(fate, Some(Fate::Kept(..)))
            {
                overlap.known_addresses += 1;
            } else if matches!(fate, Some(Fate::Destroyed))
                && run.objects.get(address).is_none_or(|doings| doings.deletions.is_empty())
            {
                overlap.strange_addresses += 1;
            }
        }
        let blocks = run
            .errors
            .iter()
            .filter(|error| error.address.is_none())
            .filter_map(|error| error.block.as_ref());
        overlap.known_addresses +=
            blocks.filter(|block| records.state.names.find_resource(block).is_some()).count();
        overlap
    }

    fn judge(&self, run: &Run, overlap: &Overlap, has_exact: bool) -> Verdict {
        let started_from_nothing = run.has_planned
            && run.has_applied
            && !run.has_refreshed
            && run.objects.values().all(|doings| doings.stored_ids().next().is_none());
        if overlap.conflicting + overlap.lacking > overlap.shared || (has_exact && overlap.conflicting > 0) {
            Verdict::Foreign
        } else if overlap.shared > 0 {
            Verdict::Own
        } else if overlap.strange_addresses > overlap.known_addresses {
            Verdict::Foreign
        } else if overlap.known_addresses > 0 {
            Verdict::Likely
        } else if started_from_nothing && self.records.state.managed().next().is_some() {
            Verdict::Foreign
        } else {
            Verdict::Unknown
        }
    }

    /// One unit has one state, so what its path or one of its runs shows holds for all its runs.
    fn judge_by_channel(&self, verdicts: &mut [(&Run, Verdict)]) {
        let nearness = |run: &Run| {
            self.directory
                .zip(run.unit.as_deref())
                .map_or(0, |(directory, unit)| shared_ending(directory, unit))
        };
        let nearest = verdicts.iter().map(|(run, _)| nearness(run)).max().filter(|nearest| *nearest > 0);
        let channels_that_are = |wanted: Verdict| -> HashSet<String> {
            verdicts
                .iter()
                .filter(|(_, verdict)| *verdict == wanted)
                .map(|(run, _)| run.channel.clone())
                .collect()
        };
        let (own, foreign) = (channels_that_are(Verdict::Own), channels_that_are(Verdict::Foreign));
        let has_own_unit =
            verdicts.iter().any(|(run, verdict)| run.unit.is_some() && *verdict == Verdict::Own);
        for (run, verdict) in verdicts.iter_mut().filter(|(_, verdict)| *verdict != Verdict::Foreign) {
            let is_unit = run.unit.is_some();
            *verdict = match nearest {
                Some(nearest) if is_unit && nearness(run) == nearest => Verdict::Own,
                Some(_) if is_unit => Verdict::Foreign,
                _ if own.contains(&run.channel) => Verdict::Own,
                _ if is_unit && has_own_unit => Verdict::Foreign,
                _ if foreign.contains(&run.channel) && (is_unit || run.objects.is_empty()) => {
                    Verdict::Foreign
                }
                _ => *verdict,
            };
        }
    }
}

/// How many of a unit's last folders are the directory's. A whole path is another machine's, and fits only in part.
fn shared_ending(directory: &Path, unit: &str) -> usize {
    let folders = || unit.rsplit(['/', '\\']).filter(|folder| !["", ".", ".."].contains(folder));
    let shared = folders().zip(directory.iter().rev()).take_while(|(folder, own)| *own == *folder).count();
    if unit.starts_with('/') || shared == folders().count() { shared } else { 0 }
}

/// The channels that may each be the state's, and cannot all be: two units, or two jobs that create at one address.
fn rivals<'r>(verdicts: &[(&'r Run, Verdict)]) -> Vec<&'r str> {
    let undecided = || {
        verdicts
            .iter()
            .filter(|(_, verdict)| matches!(verdict, Verdict::Likely | Verdict::Unknown))
            .map(|(run, _)| *run)
    };
    let mut claims = HashMap::<_, HashSet<&str>>::default();
    for run in undecided() {
        let created = run
            .objects
            .iter()
            .filter(|(_, doings)| doings.create.is_some())
            .map(|(address, _)| Some(address));
        for claim in created.chain(run.unit.as_ref().map(|_| None)) {
            claims.entry(claim).or_default().insert(&run.channel);
        }
    }
    let mut rivals: Vec<_> = claims.into_values().filter(|channels| channels.len() > 1).flatten().collect();
    rivals.sort();
    rivals.dedup();
    rivals
}

impl Overlap {
    fn objection(&self) -> String {
        match self.conflicting + self.lacking {
            0 => "neither the state nor its configuration has the resources that it names".to_owned(),
            unshared => format!(
                "this one lacks {unshared} of the {} that its run had stored",
                count(unshared + self.shared, "object")
            ),
        }
    }
}
