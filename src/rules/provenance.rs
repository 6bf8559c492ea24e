//! Makes a suggestion conditional if it depends on a log or a snapshot that may belong to another state.

use foldhash::{HashMap, HashSet};

use super::Subject;
use crate::address::InstanceAddress;
use crate::evidence::log::Provenance;
use crate::evidence::{Held, Log, Origin, Snapshot};
use crate::finding::{Action, Condition, Finding, Standing};

pub const LOG_IS_OWN: Condition = Condition::fixed(
    "the log is of this state and workspace",
    "Compare the directory, backend and workspace of the job that wrote the log with this state's.",
);

/// `--format hcl` prints blocks without their conditions.
const BLOCK_COMMENT: &str = "# Only if the log is of this state and workspace.\n";

/// Whether a lineage, a storage location or stored ids tie `snapshot` to the state.
pub fn is_snapshot_verified(subject: &Subject<'_>, snapshot: &Snapshot) -> bool {
    let state = subject.state;
    let object_count = state.managed().count();
    let count_unshared = || {
        let identities: HashSet<_> = snapshot.objects.iter().map(|held| held.identity).collect();
        state.managed().filter(|object| !identities.contains(&Held::of(state, *object).identity)).count()
    };
    if state.header.lineage.is_some() {
        // All workspaces write one `errored.tfstate`, and a workspace that began as a copy keeps the lineage.
        let shares_no_object = || object_count > 0 && count_unshared() == object_count;
        return state.header.lineage == snapshot.lineage
            && !(snapshot.origin == Origin::Errored && shares_no_object());
    }
    // The backups of a remote state are in its working directory, which may now use another backend.
    let is_local = subject.evidence.history.known().is_some_and(|history| history.is_of_local_state);
    snapshot.is_version()
        || (is_local && snapshot.origin != Origin::Errored)
        || (object_count > 0 && count_unshared() == 0)
}

/// The condition under which the snapshot named `name` may be adopted or restored from. `None` if there is none.
fn get_snapshot_condition(subject: &Subject<'_>, name: &str) -> Option<Condition> {
    let state = subject.state;
    let snapshot = subject.evidence.snapshots().iter().find(|snapshot| snapshot.name == name)?;
    if !is_snapshot_verified(subject, snapshot) {
        Some(Condition::new(
            format!("{name} is of this state and workspace"),
            "`tfdoctor diff` lists its objects. Compare them with those of your other workspaces and environments.",
        ))
    } else if state.damage.is_none() && state.header.serial == Some(snapshot.taken_at()) {
        Some(Condition::new(
            format!("nothing that {name} holds was removed from the state on purpose"),
            "The two have the same serial, so neither follows from the other. `tfdoctor diff` compares them.",
        ))
    } else {
        None
    }
}

pub fn require_verified_snapshots(subject: &Subject<'_>, findings: &mut [Finding]) {
    if subject.evidence.snapshots().is_empty() {
        return;
    }
    let mut conditions = HashMap::<String, Option<Condition>>::default();
    for remedy in findings.iter_mut().flat_map(|finding| &mut finding.remedies) {
        let Action::Edit(request) = &remedy.action else { continue };
        if remedy.condition().is_some() {
            continue;
        }
        let condition = request.snapshots().find_map(|name| {
            conditions.entry(name.to_owned()).or_insert_with(|| get_snapshot_condition(subject, name)).clone()
        });
        if let Some(condition) = condition {
            remedy.add_condition(condition);
        }
    }
}

/// Which addresses only verified runs have touched.
struct LogProvenance<'l> {
    by_address: HashMap<&'l InstanceAddress, Provenance>,
}

impl<'l> LogProvenance<'l> {
    fn new(log: &'l Log) -> Self {
        let mut by_address = HashMap::default();
        for run in &log.runs {
            let failed = run.errors.iter().filter_map(|error| error.address.as_ref());
            for address in run.objects.keys().chain(failed) {
                let provenance = by_address.entry(address).or_insert(run.provenance);
                *provenance = run.provenance.min(*provenance);
            }
        }
        Self { by_address }
    }

    /// To be called only if some run is unverified. A finding at an address that no run names may be of any run.
    fn is_verified(&self, finding: &Finding) -> bool {
        let address = finding.address.as_ref().and_then(|address| address.instance());
        address.is_some_and(|address| self.by_address.get(&address) == Some(&Provenance::Verified))
    }
}

/// For the findings of a rule that reads the log. `advises_import` says whether its manual steps import or delete.
pub fn require_verified_log(subject: &Subject<'_>, findings: &mut [Finding], advises_import: bool) {
    let Some(log) = subject.evidence.log.known().filter(|log| !log.is_verified()) else { return };
    let provenance = LogProvenance::new(log);
    for finding in findings.iter_mut().filter(|finding| !provenance.is_verified(finding)) {
        for remedy in &mut finding.remedies {
            let depends_on_log = match &mut remedy.action {
                Action::Blocks(blocks) => {
                    blocks.text.insert_str(0, BLOCK_COMMENT);
                    true
                }
                Action::Edit(_) | Action::Mend(_) => true,
                Action::Engine(args) => args[0] != "plan",
                Action::ByHand => advises_import && remedy.standing == Standing::Recommended,
                Action::CheckPlan | Action::Apply | Action::SetAside(_) | Action::Ignore { .. } => false,
            };
            if !depends_on_log {
                continue;
            }
            match &mut remedy.standing {
                // Its test stays, so that the report still prints it once for all the steps that share it.
                Standing::Conditional(own) => {
                    own.fact = format!("{}, and {}", own.fact, LOG_IS_OWN.fact).into()
                }
                _ => remedy.add_condition(LOG_IS_OWN),
            }
        }
    }
}
