//! All the evidence about one state, and how far each kind can be relied on.

use foldhash::HashSet;

use super::{Configuration, History, Live, Log, Plan, Schemas, Snapshot, Storage};

#[derive(Debug)]
pub enum Evidence<'e, T> {
    Known(&'e T),
    Absent,
    /// With the reason, as a clause.
    Unreadable(&'e str),
    /// It can be read, but is not about this state as it is now. With the reason, as a clause.
    Stale(&'e str),
}

/// What a rule cannot run without.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Configuration,
    Plan,
    Schemas,
    Log,
    History,
    Versions,
    Storage,
    OtherStates,
}

#[derive(Clone, Copy)]
pub struct Dossier<'d> {
    pub configuration: Evidence<'d, Configuration>,
    pub plan: Evidence<'d, Plan>,
    pub schemas: Evidence<'d, Schemas>,
    /// Only the runs that are this state's.
    pub log: Evidence<'d, Log>,
    /// Known, and empty, where there is a place for copies and none lies there.
    pub history: Evidence<'d, History>,
    pub live: Evidence<'d, Live>,
    pub storage: &'d Storage,
    /// What a plan marks as sensitive, which stays so when the plan is stale.
    pub plan_secrets: Option<&'d HashSet<String>>,
    pub among_other_states: bool,
    /// The configuration of the working directory, if its `state pull` may hide resources. `--root-module` and
    /// `--no-root-module` do not change it.
    pub pulled_configuration: Option<&'d Configuration>,
}

impl<T> Clone for Evidence<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Evidence<'_, T> {}

impl<'e, T> Evidence<'e, T> {
    pub fn known(self) -> Option<&'e T> {
        if let Self::Known(known) = self { Some(known) } else { None }
    }
}

impl<'e, T> From<Option<&'e T>> for Evidence<'e, T> {
    fn from(known: Option<&'e T>) -> Self {
        known.map_or(Self::Absent, Self::Known)
    }
}

impl Need {
    pub fn description(self) -> &'static str {
        match self {
            Self::Configuration => "the configuration (--root-module)",
            Self::Plan => "a plan (--plan)",
            Self::Schemas => "provider schemas (--schemas)",
            Self::Log => "a run's log (--log)",
            Self::History => "the files beside the state",
            Self::Versions => "the versions of a state in S3",
            Self::Storage => "direct access to where the state is stored",
            Self::OtherStates => "several states in one check",
        }
    }
}

impl<'d> Dossier<'d> {
    pub const NONE: Dossier<'static> = Dossier {
        configuration: Evidence::Absent,
        plan: Evidence::Absent,
        schemas: Evidence::Absent,
        log: Evidence::Absent,
        history: Evidence::Absent,
        live: Evidence::Absent,
        storage: &Storage::UNKNOWN,
        plan_secrets: None,
        among_other_states: false,
        pulled_configuration: None,
    };

    pub fn has(&self, need: Need) -> bool {
        match need {
            Need::Configuration => self.configuration.known().is_some(),
            Need::Plan => self.plan.known().is_some(),
            Need::Schemas => self.schemas.known().is_some(),
            Need::Log => self.log.known().is_some(),
            Need::History => self.history.known().is_some(),
            Need::Versions => self.history.known().is_some_and(|history| history.has_versions),
            Need::Storage => self.storage.is_inspected,
            Need::OtherStates => self.among_other_states,
        }
    }

    pub fn snapshots(&self) -> &'d [Snapshot] {
        self.history.known().map_or(&[], |history| &history.snapshots)
    }

    /// What still holds once the state has been written.
    pub fn after_write(self) -> Self {
        let plan =
            if self.has(Need::Plan) { Evidence::Stale("it was made before this repair") } else { self.plan };
        Self { plan, live: Evidence::Absent, storage: Self::NONE.storage, ..self }
    }
}
