//! From a stream to its runs.

use std::collections::BTreeSet;
use std::io::Read;
use std::sync::Arc;

use anyhow::{Result, ensure};
use indexmap::IndexMap;

use super::Provenance;
use super::event::Event;
use super::human::Human;
use super::lines::Lines;
use super::prefix::{self, Layer};
use super::recorder::Recorder;
use super::unparsed::{self, UnparsedCause};
use super::{Clue, Run, json};

/// The search for each may scan the whole line. A line with more is no engine's.
const MOST_PREFIXES: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Log {
    /// The oldest first.
    pub runs: Vec<Arc<Run>>,
    /// What could not be read or used, each as a clause.
    pub gaps: Vec<String>,
}

/// Whose lines these are. Those of several can alternate.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Speaker {
    names: String,
    unit: Option<String>,
}

#[derive(Default)]
struct Channel {
    human: Human,
    recorder: Recorder,
    /// How many prefixes its lines have. Within a provisioner's output, any further one is that output.
    depth: usize,
    /// When it last spoke.
    time: usize,
}

struct Reader<'r> {
    file: &'r str,
    clues_in: &'r dyn Fn(&str) -> Vec<Clue>,
    conceal: &'r dyn Fn(&str) -> String,
    channels: IndexMap<Speaker, Channel>,
    /// With the time at which each last ended. A run that is repeated is kept once.
    runs: IndexMap<Run, usize>,
    busy_channels: usize,
    time: usize,
    is_garbled: bool,
    unparsed_causes: BTreeSet<UnparsedCause>,
}

impl Log {
    /// `conceal` masks the secrets in what may be quoted.
    pub fn read(
        file: &str,
        source: impl Read,
        known: &[Clue],
        conceal: &dyn Fn(&str) -> String,
    ) -> Result<Self> {
        let mut reader = Reader {
            file,
            clues_in: &Clue::finder(known),
            conceal,
            channels: IndexMap::new(),
            runs: IndexMap::new(),
            busy_channels: 0,
            time: 0,
            is_garbled: false,
            unparsed_causes: BTreeSet::new(),
        };
        let mut lines = Lines::new(source);
        while let Some(line) = lines.next(reader.busy_channels > 0)? {
            if unparsed::is_misdecoded(&line) {
                reader.unparsed_causes.insert(UnparsedCause::MixedEncodings);
            }
            reader.read(Speaker::default(), 0, &prefix::with_plain_spaces(&prefix::without_colour(&line)));
        }
        let unparsed_cause = reader.unparsed_causes.first().copied();
        let log = reader.finish();
        if let Some(cause) = unparsed_cause {
            ensure!(!log.runs.is_empty(), "it cannot be read, because it {}", cause.describe());
        }
        ensure!(
            !log.runs.is_empty(),
            "it holds no progress or error of Terraform or OpenTofu. Save both output streams of the run as text, as \
             with `2>&1 | tee FILE`; a TF_LOG_PATH file has neither, and an archive must be unpacked"
        );
        Ok(log)
    }

    /// Whether every run is tied to the state that is being checked.
    pub fn is_verified(&self) -> bool {
        self.runs.iter().all(|run| run.provenance == Provenance::Verified)
    }

    pub fn is_opentofus(&self) -> bool {
        self.runs.last().is_some_and(|run| run.is_opentofus)
    }

    /// The last state that a run has printed whole, with the name of its log.
    pub fn dump(&self) -> Option<(&str, &str)> {
        self.runs
            .iter()
            .rev()
            .find_map(|run| Some((&*run.file, &*run.dump.as_ref().filter(|dump| dump.is_intact())?.0)))
    }

    pub fn followed_by(mut self, later: Self) -> Self {
        self.runs.extend(later.runs);
        self.gaps.extend(later.gaps);
        self
    }
}

impl Reader<'_> {
    fn read(&mut self, mut speaker: Speaker, mut depth: usize, mut line: &str) {
        let is_quoted = |reader: &Self, speaker: &Speaker, depth| {
            reader.busy_channels > 0
                && reader
                    .channels
                    .get(speaker)
                    .is_some_and(|own| own.human.is_quoting() && own.depth == depth)
        };
        while depth < MOST_PREFIXES && !is_quoted(self, &speaker, depth) {
            line = match prefix::peel(line) {
                Some(Layer::Plain(rest)) => rest,
                Some(Layer::Job(name, rest)) => {
                    speaker.names.extend([name, " "]);
                    rest
                }
                Some(Layer::Unit(unit, rest)) => {
                    speaker.unit = Some(unit.to_owned());
                    rest
                }
                // An engine writes each error at once, so none goes on after such a line.
                Some(Layer::Foreign) if self.busy_channels > 0 => {
                    return self.tell(speaker, depth, Human::interrupt);
                }
                Some(Layer::Foreign) => return,
                None => match json::parse(line) {
                    Some(parsed) => return self.read_json(speaker, depth, parsed),
                    None => break,
                },
            };
            depth += 1;
        }
        self.tell(speaker, depth, |human| human.read(line));
    }

    fn read_json(&mut self, speaker: Speaker, depth: usize, line: json::Line) {
        match line {
            json::Line::Events(events) => self.tell(speaker, depth, |human| {
                human.close();
                human.events.extend(events);
            }),
            json::Line::Wrapped(unit, text) if speaker.unit.is_none() => {
                let speaker = Speaker { unit: unit.or(Some(".".to_owned())), ..speaker };
                text.lines()
                    .for_each(|line| self.read(speaker.clone(), depth, &prefix::without_colour(line)));
            }
            json::Line::Wrapped(..) => {}
            json::Line::Garbled => self.is_garbled = true,
        }
    }

    /// Lets a channel read something, and records the events that come of it.
    fn tell(&mut self, speaker: Speaker, depth: usize, act: impl FnOnce(&mut Human)) {
        let entry = self.channels.entry(speaker);
        let index = entry.index();
        let channel = entry.or_default();
        self.busy_channels -= usize::from(channel.human.is_busy());
        act(&mut channel.human);
        self.busy_channels += usize::from(channel.human.is_busy());
        channel.depth = depth;
        self.unparsed_causes.extend(channel.human.unparsed.take());
        for mut event in std::mem::take(&mut channel.human.events) {
            if let Event::Error(error) = &mut event {
                error.clues = (self.clues_in)(&error.text);
            }
            let ended = self.channels[index].recorder.record(event);
            self.keep(index, ended);
            self.time += 1;
            self.channels[index].time = self.time;
        }
        // Most names in brackets are no engine's.
        if self.channels[index].time == 0 && !self.channels[index].human.has_memory() {
            self.channels.swap_remove_index(index);
        }
    }

    fn keep(&mut self, channel: usize, run: Option<Run>) {
        if let Some((mut run, (speaker, channel))) = run.zip(self.channels.get_index(channel)) {
            // The recorder classifies errors by their summaries, so those are masked only once the run has ended.
            for error in &mut run.errors {
                error.summary = (self.conceal)(&error.summary);
            }
            let unit = speaker.unit.clone().filter(|unit| unit != ".");
            let names = speaker.names.clone() + unit.as_deref().unwrap_or_default();
            self.runs.insert(Run { file: self.file.to_owned(), channel: names, unit, ..run }, channel.time);
        }
    }

    fn finish(mut self) -> Log {
        for speaker in self.channels.keys().cloned().collect::<Vec<_>>() {
            self.tell(speaker, 0, Human::close);
        }
        for index in 0..self.channels.len() {
            let last = self.channels[index].recorder.finish();
            self.keep(index, last);
        }
        self.runs.sort_by_cached_key(|_, time| *time);
        let units: indexmap::IndexSet<_> = self.runs.keys().filter_map(|run| run.unit.as_ref()).collect();
        let is_mixed =
            units.len() > 1 && self.runs.keys().any(|run| run.unit.is_none() && !run.objects.is_empty());
        let gaps = [
            (self.is_garbled, "has lines of JSON that are cut off or masked"),
            (is_mixed, "mixes the lines of several units without their names"),
            (
                self.channels.values().any(|channel| channel.human.has_doubted),
                "was not read past a failed provisioner's output, whose end only colour or -json would show",
            ),
        ];
        let gaps = gaps
            .into_iter()
            .chain(self.unparsed_causes.iter().map(|cause| (true, cause.describe())))
            .filter(|(is_so, _)| *is_so)
            .map(|(_, gap)| format!("the log {} {gap}", self.file));
        Log { gaps: gaps.collect(), runs: self.runs.into_keys().map(Arc::new).collect() }
    }
}
