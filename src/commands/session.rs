//! What one run knows besides its states, and the examination that every command starts with.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::given::Given;
use super::logs::{self, Reading};
use super::plan::{self, PlanFile};
use super::{inputs, live};
use crate::analysis::bulk;
use crate::analysis::runs::Exclusions;
use crate::baseline::Baseline;
use crate::cli::{Examining, Reaching, Reporting};
use crate::evidence::plan::Misfit;
use crate::evidence::{Configuration, Dossier, Evidence, Log, Need, Plan, Revision, Schemas};
use crate::files;
use crate::finding::Finding;
use crate::live::{Consultation, Stage};
use crate::parallel::beside;
use crate::report::{Coverage, Facts, Identity, Survey};
use crate::rules::{self, Policy, Subject};
use crate::settings::Settings;
use crate::state::{Document, State};
use crate::store::{self, Access, Directory, Inquiry, Source, WriteError};

pub struct Session<'s> {
    pub options: &'s Examining,
    pub reporting: Option<&'s Reporting>,
    pub access: Access,
    pub settings: Settings,
    pub baseline: Baseline,
    pub plan_file: Option<PlanFile>,
    /// False where standard error is for the report.
    pub tells_progress: bool,
    /// Set by `--accept-missing`.
    pub accepts_missing: bool,
    plan: LazyLock<Given<Plan>, Box<dyn FnOnce() -> Given<Plan> + Send>>,
    schemas: Given<Schemas>,
    log: Given<Log>,
    /// Each input variable, with the strings in its value.
    assignments: Vec<(String, Vec<String>)>,
    root_module: Option<Arc<Directory>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose<'p> {
    Check,
    /// With the runs of the log that this state must leave to the others.
    CheckAmongOthers(&'p Exclusions),
    /// A report's commands carry its plan, which the first of them may make stale for the rest.
    Edit,
    /// The state is replaced whole, so no plan need fit it.
    Adopt,
    /// `fix` has just written the state, so the plan is stale. `--live` does not plan again.
    Recheck,
}

pub struct Examined<'e> {
    pub subject: &'e Subject<'e>,
    pub findings: Vec<Finding>,
    pub survey: &'e Survey,
    /// Where `--live` rehearses.
    pub stage: Option<&'e Stage>,
}

pub fn access(reaching: &Reaching) -> Access {
    Access {
        engine: reaching.engine.clone(),
        workspace: reaching.workspace.clone(),
        timeout: Duration::from_secs(reaching.timeout.into()),
        through_engine: reaching.through_engine,
        locking: reaching.lock.clone(),
        plaintext_backup: false,
        variables: reaching.variables.0.clone(),
    }
}

impl<'s> Session<'s> {
    pub fn new(options: &'s Examining, reporting: Option<&'s Reporting>, source: &Path) -> Result<Self> {
        let mut settings = Settings::load(options.config.as_deref(), source)?;
        settings.fail_on = reporting.and_then(|reporting| reporting.fail_on).or(settings.fail_on);
        settings.ignored_rules.clone_from(&options.ignore);
        if !options.select.is_empty() {
            settings.select.clone_from(&options.select);
        }
        let read = |path: &Path| Baseline::parse(&files::text(&files::read(path)?));
        let baseline = reporting.and_then(|reporting| reporting.baseline.as_deref());
        let baseline =
            baseline.map(|path| read(path).with_context(|| format!("--baseline {}", path.display())));
        let baseline = baseline.transpose()?.unwrap_or_default();
        let access = access(&options.reaching);
        let root_module =
            options.root_module.as_deref().map(|path| store::enter(&Directory::new(path), &access));
        let root_module = root_module.transpose().context("--root-module")?;
        ensure!(
            root_module.iter().all(|directory| directory.has_configuration()),
            "--root-module: that is no directory with Terraform files"
        );

        let opened = options.plan.clone().map(|path| {
            let directory = root_module.clone().unwrap_or_else(|| store::directory_of(source));
            (plan::open(&path, &directory, &access), path)
        });
        let plan_file = opened.as_ref().and_then(|(opened, _)| Some(opened.as_ref().ok()?.0.clone()));
        let decode = || match opened {
            Some((opened, path)) => {
                Given::read("--plan", Some(&path), |_| opened.and_then(|(_, decode)| decode()))
            }
            None => Given(None),
        };
        let plan = LazyLock::new(Box::new(decode) as _);
        let schemas = Given::read("--schemas", options.schemas.as_deref(), |path| {
            Schemas::parse(&files::text(&files::read(path)?))
        });
        files::ensure_one_pipe(options.log.iter().map(PathBuf::as_path).chain([source]))?;
        let log = Given(
            logs::read(&options.log, &access.variables).map(|log| log.map_err(|error| format!("{error:#}"))),
        );
        let assignments = inputs::read_assignments(&access.variables);
        Ok(Self {
            options,
            reporting,
            access,
            settings,
            baseline,
            plan_file,
            tells_progress: true,
            accepts_missing: false,
            plan,
            schemas,
            log,
            assignments,
            root_module,
        })
    }

    /// Reads the plan meanwhile, since showing it can take an engine as long as pulling the state.
    pub fn beside_plan<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.options.plan.is_some() { beside(work, || LazyLock::force(&self.plan)).0 } else { work() }
    }

    /// What is known of a state that could not be read.
    pub fn blank_survey(&self) -> Survey {
        let evidence = Dossier {
            plan: self.plan.evidence(),
            schemas: self.schemas.evidence(),
            log: self.log.evidence(),
            ..Dossier::NONE
        };
        Survey { coverage: Coverage::of(evidence, None).unused(), ..Survey::default() }
    }

    /// Reads a state, gathers its evidence and runs every rule. The survey says how far that got.
    pub fn examine<T>(
        &self,
        source: &Source,
        revision: &Revision,
        purpose: Purpose<'_>,
        then: impl FnOnce(Examined<'_>) -> Result<T>,
    ) -> (Survey, Result<T>) {
        let (storage, document) = (&revision.storage, Document::decode(&revision.bytes));
        let state = match State::read(&document) {
            Ok(state) => state,
            Err(kind) => return (self.blank_survey(), Err(kind.into())),
        };
        let is_recheck = purpose == Purpose::Recheck;
        let plan = self.plan.evidence().known();
        let (log, configuration) = (self.log.evidence().known(), self.configuration(source, &state));
        let has_failed = log.is_some() || plan.is_some_and(|plan| plan.errored);
        let inquiry = Inquiry {
            state: &state,
            storage,
            configuration: configuration.known(),
            plan,
            has_failed,
            has_unsaved_snapshot: false,
        };
        let mut history = store::history(source, inquiry);
        let is_among_others = matches!(purpose, Purpose::CheckAmongOthers(_));
        let no_exclusions = Exclusions::default();
        let reading = Reading {
            source,
            state: &state,
            is_absent: storage.absent,
            configuration: configuration.known(),
            is_among_others,
            exclusions: if let Purpose::CheckAmongOthers(exclusions) = purpose {
                exclusions
            } else {
                &no_exclusions
            },
        };
        let own_log = log.map(|log| reading.own_part(log, &mut history));
        let misfit = plan
            .filter(|_| state.damage.is_none() || storage.absent)
            .and_then(|plan| plan.ensure_belongs_to(&state, source.own_workspace().as_deref()).err());
        let evidence = Dossier {
            configuration,
            plan: match plan {
                Some(_) if misfit.is_some() || is_recheck => {
                    Evidence::Stale("the state has changed since it was made")
                }
                Some(_) if state.damage.is_some() && !storage.absent => {
                    Evidence::Stale("the state is damaged")
                }
                _ => self.plan.evidence(),
            },
            schemas: self.schemas.evidence(),
            log: match &own_log {
                Some(Ok(own)) => Evidence::Known(&own.log),
                Some(Err(_)) => Evidence::Stale("nothing shows that it is of this state"),
                None => self.log.evidence(),
            },
            history: history.as_ref().into(),
            live: match self.options.live && is_among_others && !source.is_directorys_own {
                true => Evidence::Stale("a file is no working directory's state"),
                false => Evidence::Absent,
            },
            storage,
            plan_secrets: plan.map(|plan| &plan.secrets),
            among_other_states: is_among_others,
            pulled_configuration: match &source.directory {
                Some(directory) if storage.may_omit_resources => directory.configuration(),
                _ => None,
            },
        };
        let by_opentofu = state.writer.opentofu || evidence.log.known().is_some_and(Log::is_opentofus);
        let holds_data = |name: &str| self.settings.holds_data.has(name);
        let is_selected = self.settings.filter(&source.name, source.workspace.as_deref());
        let is_baselined = self
            .baseline
            .build_matcher((&source.name, source.workspace.as_deref()), state.header.lineage.as_deref());
        let is_reported = |finding: &Finding| is_selected(finding) && !is_baselined(finding);
        let policy = Policy {
            holds_data: &holds_data,
            is_reported: &is_reported,
            accepts_missing: self.accepts_missing,
        };
        let subject = Subject::new(&state, evidence, self.options.show_values).under(policy);
        let secret_variables = inputs::collect_secret_values(&self.assignments, configuration.known());
        let subject = subject.hiding(subject.secrets.clone().hiding(secret_variables));
        let is_stale = misfit.is_some();
        let consulted = self
            .ensure_examinable(&subject, misfit, purpose)
            .and_then(|()| match &own_log {
                Some(Err(misfit)) if !is_among_others && !is_recheck => bail!("{misfit}"),
                _ => Ok(()),
            })
            .and_then(|()| if is_recheck { Ok(None) } else { self.consult(source, &subject) });
        let answered = consulted.as_ref().ok().and_then(Option::as_ref);
        let mut subject = answered.map_or(subject.clone(), |(_, consultation)| consultation.inform(&subject));
        // What a rehearsal has shown may make more of the copies worth reading.
        let informed = Inquiry {
            plan: subject.evidence.plan.known(),
            has_failed: subject.evidence.has(Need::Log),
            ..inquiry
        };
        let has_news = informed.has_failed || (plan.is_none() && informed.plan.is_some());
        let fuller = (!has_failed && has_news).then(|| store::history(source, informed));
        fuller.iter().flatten().for_each(|history| subject.evidence.history = Evidence::Known(history));

        let inputs = inputs::build_printed_inputs(&self.access.variables, self.options.show_values);
        let of_log = own_log.iter().flatten().flat_map(|own| &own.remarks);
        let survey = Survey {
            facts: Some(Facts {
                by_opentofu,
                is_deleted: subject
                    .evidence
                    .history
                    .known()
                    .is_some_and(|history| history.deletion.is_some()),
                ..Facts::of(&state, storage.absent)
            }),
            coverage: Coverage::of(subject.evidence, Some(&state)),
            remarks: revision
                .remarks
                .iter()
                .chain(of_log)
                .cloned()
                .chain(inputs::remark(&inputs))
                .chain(bulk::breakdown(&state))
                .collect(),
            inputs,
            run_claims: own_log.iter().flatten().flat_map(|own| own.claims.clone()).collect(),
        };
        let result = match &consulted {
            Ok(_) => self.ensure_selection_runs(&subject, is_stale, purpose).and_then(|()| {
                let (findings, stage) = (rules::run(&subject), answered.map(|(stage, _)| stage));
                then(Examined { subject: &subject, findings, survey: &survey, stage })
            }),
            Err(error) => Err(anyhow!("{error:#}")),
        };
        (survey, result)
    }

    /// None without `--live`.
    fn consult(&self, source: &Source, subject: &Subject<'_>) -> Result<Option<(Stage, Consultation)>> {
        if !self.options.live || matches!(subject.evidence.live, Evidence::Stale(_)) {
            return Ok(None);
        }
        let directory = live::directory(source, self.root_module.as_ref(), subject)?;
        let title = self.tells_progress.then(|| Identity::of(source).title());
        let stage = Stage::new(source, directory, &self.access, subject.is_opentofu(), title)?;
        let consultation = Consultation::of(&stage, subject, "the state")?;
        Ok(Some((stage, consultation)))
    }

    fn ensure_examinable(
        &self,
        subject: &Subject<'_>,
        misfit: Option<Misfit>,
        purpose: Purpose<'_>,
    ) -> Result<()> {
        // A local file is empty or half written while a run holds its lock.
        if let Some(holder) = subject
            .evidence
            .storage
            .lock
            .as_ref()
            .filter(|holder| holder.ends_with_process && subject.state.damage.is_some())
        {
            return Err(WriteError::Locked(holder.clone()).into());
        }
        self.plan.ensure_readable()?;
        self.schemas.ensure_readable()?;
        self.log.ensure_readable()?;
        match (misfit, purpose) {
            (None, _) | (_, Purpose::Adopt | Purpose::Recheck) => Ok(()),
            (Some(misfit), Purpose::Edit) if misfit.is_staleness() => Ok(()),
            (Some(misfit), _) => Err(misfit.into()),
        }
    }

    fn ensure_selection_runs(
        &self,
        subject: &Subject<'_>,
        is_stale: bool,
        purpose: Purpose<'_>,
    ) -> Result<()> {
        let selected = rules::RULES
            .iter()
            .filter(|rule| self.settings.select.contains(&rule.name) && self.settings.runs(rule.name));
        // A printed command carries the selection of the check that printed it.
        let is_excused = |rule: &rules::Rule| match purpose {
            Purpose::Check | Purpose::CheckAmongOthers(_) => false,
            Purpose::Edit => rule.needs == [Need::OtherStates] || (is_stale && rule.needs == [Need::Plan]),
            Purpose::Adopt | Purpose::Recheck => true,
        };
        let lacks: Vec<_> = selected
            .map(|rule| rule.lacks(subject).filter(|_| !is_excused(rule)).map(|need| (rule.name, need)))
            .collect();
        // One settings file serves runs with and without a plan, so there one rule that runs is enough.
        let is_excusable = self.options.select.is_empty() && lacks.iter().any(Option::is_none);
        match lacks.into_iter().flatten().next().filter(|_| !is_excusable) {
            Some((rule, need)) => bail!("{rule} was selected, but cannot run without {need}"),
            None => Ok(()),
        }
    }

    /// A file that merely lies beside a configuration is judged by it only if they share a resource.
    fn configuration<'c>(&'c self, source: &'c Source, state: &State<'_>) -> Evidence<'c, Configuration> {
        if let Some(directory) = &self.root_module {
            return directory.configuration().into();
        }
        let beside = source.directory.as_ref().filter(|_| !self.options.no_root_module);
        let Some(configuration) = beside.and_then(|directory| directory.configuration()) else {
            return Evidence::Absent;
        };
        let declares = |(resource, _)| configuration.block(&state.names.address(resource)).found().is_some();
        if source.is_directorys_own || state.resources().any(declares) {
            Evidence::Known(configuration)
        } else {
            Evidence::Stale("it declares none of this file's resources")
        }
    }
}
