//! Plans with the blocks that findings ask for, in a mirror of the working directory.

use anyhow::Result;
use foldhash::{HashMap, HashSet};

use super::Stage;
use super::candidate::Candidate;
use super::judge::Judge;
use super::rehearsal::Rehearsal;
use super::stream::Error;
use crate::address::InstanceAddress;
use crate::engine::scratch;
use crate::evidence::Plan;
use crate::evidence::live::{Objection, Trials, Verdict};
use crate::finding::{Blocks, Claim};
use crate::json::quote;
use crate::state::State;

/// A shorter id may be in any error.
const SHORTEST_TELLING_ID: usize = 4;

pub struct Court<'c> {
    pub stage: &'c Stage,
    pub state: &'c State<'c>,
    /// Those of the plan without any block.
    pub old_errors: HashSet<&'c Error>,
}

/// One plan with some of the blocks.
struct Hearing {
    plan: Option<Plan>,
    /// Those that the blocks have caused.
    errors: Vec<Error>,
    /// How the name of each block's file starts.
    mark: String,
    /// Whether the mirror's own path, through `abspath()`, has the plan replace something.
    is_distorted: bool,
}

impl Court<'_> {
    /// Gives every block a verdict, or finds at least one that makes the plan fail.
    ///
    /// Engines skip what depends on a failure, and most errors of an import name neither its address nor its place.
    /// So where no error tells which of the blocks without a result is at fault, half of them are held back.
    pub fn try_out(&self, blocks: &[Blocks], trials: &mut Trials) -> Result<()> {
        let (mut included, mut held): (Vec<_>, Vec<usize>) = ((0..blocks.len()).collect(), Vec::new());
        loop {
            let hearing = self.hear(included.iter().map(|number| (*number, &blocks[*number])))?;
            trials.secrets.extend(hearing.plan.iter().flat_map(|plan| plan.secrets.iter().cloned()));
            let creates = hearing.plan.iter().flat_map(Plan::creates);
            trials.wanted.extend(creates.map(|create| (create.address.clone(), create.clone())));
            let judge = hearing
                .plan
                .as_ref()
                .map(|plan| Judge::new(plan, self.state, blocks, hearing.errors.is_empty()));
            let mut silent = Vec::new();
            for number in included.iter().copied() {
                let verdict = judge.as_ref().and_then(|judge| judge.verdict(&blocks[number].claim));
                match verdict.map(|verdict| hearing.discounted(verdict)) {
                    Some(verdict) => _ = trials.verdicts.insert(blocks[number].code().to_owned(), verdict),
                    None => silent.push(number),
                }
            }
            let mut pass =
                |number: usize, verdict| trials.verdicts.insert(blocks[number].code().to_owned(), verdict);
            if silent.is_empty() || hearing.errors.is_empty() {
                silent.iter().for_each(|number| _ = pass(*number, Verdict::Untried));
                if held.is_empty() {
                    return Ok(());
                }
                included.extend(held.split_off(held.len() / 2));
                continue;
            }
            let culprits = hearing.culprits(blocks, &silent);
            for (number, error) in &culprits {
                let is_absent = error.summary == "Cannot import non-existent remote object";
                let objection = if is_absent {
                    Objection::NotFound
                } else {
                    Objection::Error(self.stage.engine.conceal(&error.summary))
                };
                pass(*number, Verdict::Fails(objection));
            }
            if !culprits.is_empty() {
                return Ok(());
            }
            let later: HashSet<_> = silent.split_off(silent.len() / 2).into_iter().collect();
            included.retain(|number| !later.contains(number));
            held.extend(later);
        }
    }

    fn hear<'b>(&self, blocks: impl Iterator<Item = (usize, &'b Blocks)>) -> Result<Hearing> {
        let candidate = Candidate::of(self.state, &[])?;
        let files =
            blocks.map(|(number, blocks)| (file_name(&candidate.mark, number), blocks.code().to_owned()));
        let rehearsal = Rehearsal::of(self.stage, &candidate)?.adding(files)?;
        let mut errors = rehearsal.plan(&[])?.stream.unwrap_or_default().errors;
        errors.retain(|error| !self.old_errors.contains(error));
        let plan = rehearsal.saved_plan().ok().flatten();
        let mut replaced =
            plan.iter().flat_map(|plan| &plan.changes).filter(|change| change.action.replaces());
        let is_distorted = replaced.any(|change| change.after().0.contains(scratch::PREFIX));
        Ok(Hearing { plan, errors, mark: candidate.mark.clone(), is_distorted })
    }
}

fn file_name(mark: &str, number: usize) -> String {
    format!("{mark}_{number}.tf")
}

impl Hearing {
    fn discounted(&self, verdict: Verdict) -> Verdict {
        match verdict {
            _ if !self.is_distorted => verdict,
            Verdict::WorksInPart(_) => Verdict::Works,
            Verdict::Waits(_) | Verdict::Fails(Objection::Replaces(_) | Objection::KeepsNothing) => {
                Verdict::Untried
            }
            _ => verdict,
        }
    }

    /// The blocks without a result that an error points at, and at no other.
    fn culprits(&self, blocks: &[Blocks], silent: &[usize]) -> Vec<(usize, &Error)> {
        let mut by_place = HashMap::default();
        for number in silent {
            by_place.insert(file_name(&self.mark, *number), *number);
            if let Claim::Imports { to, .. } = &blocks[*number].claim {
                by_place.insert(to.to_string(), *number);
            }
        }
        let only = |is_named: &dyn Fn(&InstanceAddress, &[String]) -> bool| {
            let mut named = silent.iter().filter(
                |number| matches!(&blocks[**number].claim, Claim::Imports { to, by, .. } if is_named(to, by)),
            );
            named.next().filter(|_| named.next().is_none())
        };
        let culprit = |error: &Error| {
            let says = |text: &str| error.summary.contains(text) || error.detail.contains(text);
            let placed = by_place.get(&error.file).or(by_place.get(&error.address));
            placed
                .or_else(|| only(&|to, _| says(&quote(&to.to_string()))))
                .or_else(|| {
                    only(&|_, by| by.iter().all(|value| value.len() >= SHORTEST_TELLING_ID && says(value)))
                })
                .or(silent.first().filter(|_| silent.len() == 1))
                .copied()
        };
        self.errors.iter().filter_map(|error| Some((culprit(error)?, error))).collect()
    }
}
