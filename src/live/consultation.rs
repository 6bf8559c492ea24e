//! All that `--live` learns about one state, as evidence.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use indexmap::IndexSet;

use super::planning::{self, Planned};
use super::stream::Stream;
use super::trials::Court;
use super::{Stage, probing};
use crate::analysis::liveness;
use crate::engine::interrupt;
use crate::evidence::{Dossier, Evidence, Live, Log, Need, Plan, Schemas};
use crate::finding::{Action, Severity};
use crate::rules::{self, Subject};
use crate::state::ObjectId;
use crate::wording::count;

/// Each takes a plan. Blocks that are untried after that many are not recommended.
const MOST_ROUNDS: usize = 20;

pub struct Consultation {
    plan: Option<Plan>,
    /// None if they were given, or the engine has none.
    schemas: Option<Result<Schemas, String>>,
    /// The runs that were given, and then the plan if it failed.
    log: Option<Log>,
    /// None if the state is too damaged to show to an engine.
    live: Option<Live>,
}

impl Consultation {
    /// `name` is what the state is called in the progress.
    pub fn of(stage: &Stage, subject: &Subject<'_>, name: &str) -> Result<Self> {
        let state = subject.state;
        if !state.is_whole_or_empty() {
            return Ok(Self {
                plan: None,
                schemas: None,
                log: subject.evidence.log.known().cloned(),
                live: None,
            });
        }
        stage.tell(&format!("planning a copy of {name}"));
        let (Planned { plan, forecast, log, stream }, schemas) = planning::plan(stage, subject)?;
        let mut given = subject.evidence.log.known().cloned();
        given.iter_mut().for_each(|given| given.runs.retain(|run| !run.is_rehearsal));
        given.take_if(|given| given.runs.is_empty() && given.gaps.is_empty());
        let mut consultation =
            Self { plan, schemas, log: given.into_iter().chain(log).reduce(Log::followed_by), live: None };
        let live = consultation.ask(stage, subject, stream.as_ref())?;
        consultation.live = Some(Live { forecast, ..live });
        if let Some(stream) = &stream {
            consultation
                .try_blocks(&Court { stage, state, old_errors: stream.errors.iter().collect() }, subject)?;
        }
        // A step that may fail unremarked must not swallow Ctrl-C.
        ensure!(!interrupt::is_requested(), "--live was interrupted");
        Ok(consultation)
    }

    /// Finds out what exists: from the plan, and with a probe for the suspects of which that says nothing.
    fn ask(&self, stage: &Stage, subject: &Subject<'_>, stream: Option<&Stream>) -> Result<Live> {
        let state = subject.state;
        let planned = self.plan.as_ref().zip(stream);
        let mut readings =
            planned.map(|(plan, stream)| probing::in_plan(plan, stream, state)).unwrap_or_default();
        let mut suspects = suspects(&self.inform(subject));
        readings.iter().for_each(|reading| _ = suspects.swap_remove(&reading.object));
        suspects.retain(|object| !stream.is_some_and(|stream| stream.has_failed_at(state, *object)));
        if !suspects.is_empty() {
            stage.tell(&format!("asking the providers about {}", count(suspects.len(), "object")));
            let mut objects = Vec::from_iter(suspects);
            objects.extend(liveness::controls(state, &objects));
            // To show them, the engine starts every provider once more.
            let twins = subject.stored_twins();
            let needs_values = objects.iter().any(|object| liveness::has_fingerprint(state, *object))
                || !(twins.with_current.is_empty() && twins.elsewhere.is_empty() && twins.shared.is_empty());
            readings.extend(probing::probe(stage, state, &objects, stream.is_some(), needs_values)?);
        }
        let answers = liveness::answers(state, &readings);
        let refreshed = readings.into_iter().filter_map(|reading| Some((reading.object, reading.values?)));
        Ok(Live { answers, refreshed: refreshed.collect(), ..Live::default() })
    }

    /// Rules put another block in the place of one that fails, and know more ids as parents are imported. So this goes
    /// on until they ask for the very blocks that the last plan had.
    fn try_blocks(&mut self, court: &Court<'_>, subject: &Subject<'_>) -> Result<()> {
        let mut tried = Vec::new();
        for round in 1..=MOST_ROUNDS {
            let findings = rules::run(&self.inform(subject)).into_iter().filter(subject.policy.is_reported);
            let blocks =
                findings.flat_map(|finding| finding.remedies).filter_map(|remedy| match remedy.action {
                    Action::Blocks(blocks) => Some((blocks.code().to_owned(), blocks)),
                    _ => None,
                });
            let (codes, blocks): (Vec<_>, Vec<_>) = blocks.collect::<BTreeMap<_, _>>().into_iter().unzip();
            let Some(Live { trials, .. }) = &mut self.live else { break };
            if !codes.is_empty() && codes != tried {
                court.stage.tell(&format!(
                    "rehearsing the blocks of {}, round {round}",
                    count(blocks.len(), "finding")
                ));
                court.try_out(&blocks, trials)?;
                tried = codes;
            } else if !trials.stop_waiting() {
                break;
            }
        }
        Ok(())
    }

    /// The subject with this evidence. A plan that was given, and is not stale, stays the one that is checked.
    pub fn inform<'s>(&'s self, subject: &Subject<'s>) -> Subject<'s> {
        let given = subject.evidence;
        let evidence = Dossier {
            plan: if given.has(Need::Plan) { given.plan } else { self.plan.as_ref().into() },
            schemas: match &self.schemas {
                Some(Ok(schemas)) => Evidence::Known(schemas),
                Some(Err(reason)) => Evidence::Unreadable(reason),
                None => given.schemas,
            },
            log: match given.log {
                Evidence::Stale(_) | Evidence::Unreadable(_) if self.log.is_none() => given.log,
                _ => self.log.as_ref().into(),
            },
            live: self.live.as_ref().map_or(Evidence::Stale("the state is damaged"), Evidence::Known),
            ..given
        };
        let planned = self.plan.iter().map(|plan| &plan.secrets);
        subject.informed(evidence, planned.chain(self.live.iter().map(|live| &live.trials.secrets)))
    }
}

/// The deposed and tainted objects, possible twins, and whatever else a finding is about.
fn suspects(subject: &Subject<'_>) -> IndexSet<ObjectId> {
    let (state, twins) = (subject.state, subject.twins());
    let beside_twin = twins.with_current.keys().filter_map(|deposed| state.current(*deposed));
    let others = twins.elsewhere.values().map(|survivor| survivor.object);
    let owners =
        twins.shared.iter().filter(|shared| !shared.proven).flat_map(|shared| shared.owners.iter().copied());
    let findings = rules::run(subject);
    let doubted = findings
        .iter()
        .filter(|finding| finding.severity > Severity::Note)
        .filter_map(|finding| subject.object_of(finding));
    let all = liveness::unhealthy(state).chain(beside_twin).chain(others).chain(owners).chain(doubted);
    all.filter(|object| liveness::can_be_asked_about(state, *object)).collect()
}
