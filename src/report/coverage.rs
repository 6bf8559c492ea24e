//! Which evidence the findings about a state rest on.

use indexmap::IndexSet;

use crate::evidence::live::Rehearsed;
use crate::evidence::plan::Totals;
use crate::evidence::{Dossier, Evidence, Need};
use crate::state::State;

const NO_PLAN: &str = "planning failed";

#[derive(Clone, Default)]
pub struct Coverage {
    pub configuration: Status,
    pub plan: Status,
    pub schemas: Status,
    pub log: Status,
    pub history: Status,
    /// Whether that history is the versions in a bucket.
    pub has_versions: bool,
    pub live: Status,
    pub totals: Option<Totals>,
    /// What was there and could not be read or used, each as a clause.
    pub gaps: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    Used,
    #[default]
    Absent,
    /// Wholly or in part.
    Unreadable,
    Stale,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Used => "used",
            Self::Absent => "absent",
            Self::Unreadable => "unreadable",
            Self::Stale => "stale",
        }
    }
}

impl Coverage {
    pub fn of(evidence: Dossier<'_>, state: Option<&State<'_>>) -> Self {
        let forecast = || Some(evidence.live.known()?.forecast.as_ref()?.totals);
        let mut coverage = Self {
            totals: evidence.plan.known().map(|plan| plan.totals).or_else(forecast),
            gaps: evidence.storage.unseen.clone(),
            has_versions: evidence.has(Need::Versions),
            ..Self::default()
        };
        coverage.configuration =
            coverage.note("the configuration", evidence.configuration, |known| known.gaps.clone());
        coverage.plan = coverage.note("the plan", evidence.plan, |_| Vec::new());
        coverage.schemas = coverage.note("the schemas", evidence.schemas, |_| Vec::new());
        coverage.log = coverage.note("the log", evidence.log, |known| {
            let mut gaps = known.gaps.clone();
            if state.is_some_and(|state| !state.is_whole_or_empty()) {
                gaps.push("the log was not held against a state that is damaged".to_owned());
            }
            gaps
        });
        coverage.live = coverage.note("--live", evidence.live, |live| {
            let is_silent = live.forecast.is_none() && live.answers.is_empty();
            Vec::from_iter(is_silent.then(|| "no provider answered".to_owned()))
        });
        if evidence.live.known().is_some_and(|live| live.forecast.is_none())
            && coverage.plan == Status::Absent
        {
            coverage.plan = Status::Unreadable;
            coverage.gaps.push(NO_PLAN.to_owned());
        }
        coverage.history = match evidence.history {
            Evidence::Known(history)
                if !history.has_copies && history.unreadable.is_empty() && history.gaps.is_empty() =>
            {
                Status::Absent
            }
            history => coverage.note("the backups", history, |known| {
                let unread = known
                    .unreadable
                    .iter()
                    .map(|copy| format!("{} could not be read ({})", copy.name, copy.reason));
                unread.chain(known.gaps.iter().cloned()).collect()
            }),
        };
        if let Some((schemas, state)) = evidence.schemas.known().zip(state) {
            let sources =
                state.names.providers().filter_map(|(_, provider)| Some(&provider.address.as_ref()?.source));
            let lacking: IndexSet<_> =
                sources.filter(|source| !schemas.describes(source)).map(|source| source.name()).collect();
            coverage
                .gaps
                .extend(lacking.into_iter().map(|name| format!("the schemas lack the provider {name}")));
        }
        coverage
    }

    fn note<T>(
        &mut self,
        name: &str,
        evidence: Evidence<'_, T>,
        gaps: impl FnOnce(&T) -> Vec<String>,
    ) -> Status {
        let (status, gaps) = match evidence {
            Evidence::Known(known) => match gaps(known) {
                gaps if gaps.is_empty() => (Status::Used, gaps),
                gaps => (Status::Unreadable, gaps),
            },
            Evidence::Absent => (Status::Absent, Vec::new()),
            Evidence::Unreadable(_) => (Status::Unreadable, vec![format!("{name} could not be read")]),
            Evidence::Stale(reason) => {
                (Status::Stale, vec![format!("{name} was not used, because {reason}")])
            }
        };
        self.gaps.extend(gaps);
        status
    }

    /// For a state that could not be read, and so was held against nothing.
    pub fn unused(self) -> Self {
        let unused = |status| if status == Status::Used { Status::Absent } else { status };
        Self {
            plan: unused(self.plan),
            schemas: unused(self.schemas),
            log: unused(self.log),
            totals: None,
            ..self
        }
    }

    /// The findings about a rehearsed repair rest on the plan of the repaired state.
    pub fn after_rehearsal(mut self, Rehearsed { after, is_examined, .. }: Rehearsed) -> Self {
        self.gaps.retain(|gap| gap != NO_PLAN);
        self.gaps.extend(after.is_none().then(|| NO_PLAN.to_owned()));
        let plan = match after {
            None => Status::Unreadable,
            Some(_) if is_examined => Status::Used,
            Some(_) => Status::Absent,
        };
        Self { plan, totals: after, ..self }
    }

    /// What holds once a repair has been written.
    pub fn after_write(self) -> Self {
        Self { plan: if self.plan == Status::Used { Status::Stale } else { self.plan }, ..self }
    }
}
