use foldhash::HashMap;
use jiff::Timestamp;

use crate::evidence::{Held, Need};
use crate::finding::{Action, Condition, Finding, Severity};
use crate::grouping::group_by;
use crate::rules::{Rule, Scope, Subject, recovery};
use crate::wording::{count, list};

pub const RULE: Rule = Rule {
    name: "copied-state",
    severity: Severity::Warning,
    summary: "One state is stored under two keys",
    explanation: "\
Two remote states in one check have the same lineage, so one is a copy of the other. If they have objects
in common and both are used, each run undoes or destroys the other's work. An engine also takes a push from
one to the other without `-force`.

It is a note if they have no object in common, as after a split, and on the original of a copy that was
stored over another state. It is a note too, whatever the lineage, for a state that was left behind by a
migration: another has all its objects, and has been the only one written since.",
    needs: &[Need::OtherStates],
    scope: Scope::Whole,
    explains: &[],
    symptoms: &[],
    check,
};

/// An address and an id that more states than this have is a convention, and tells of no copy.
const MOST_SHARERS: usize = 8;

/// One state alone has nothing to report; see [`Kinship`].
fn check(_: &Subject<'_>) -> Vec<Finding> {
    Vec::new()
}

/// What is kept of a remote state once it is checked. For one that was deleted, that of its last version.
#[derive(Default)]
pub struct Traces {
    location: String,
    lineage: Option<String>,
    serial: u64,
    /// A hash of each object with its address.
    objects: Vec<u64>,
    /// The times of its first and last writes.
    written: Option<(Timestamp, Timestamp)>,
    is_deleted: bool,
    /// Whether it was stored over another state, so that the fault is its own.
    is_misplaced: bool,
}

impl Traces {
    pub fn of(subject: &Subject<'_>, location: String) -> Self {
        let state = subject.state;
        let history = subject.evidence.history.known();
        let written = history.and_then(|history| history.written);
        let rupture = history.and_then(|history| history.rupture.as_ref());
        let (lineage, serial, objects) = match recovery::before_deletion(subject) {
            Some(last) => (&last.lineage, last.serial, last.objects.iter().map(Held::trace).collect()),
            None => {
                let objects = state.managed().map(|object| Held::of(state, object).trace());
                (&state.header.lineage, state.header.serial.unwrap_or(0), objects.collect())
            }
        };
        Self {
            location,
            lineage: lineage.clone(),
            serial,
            objects,
            written,
            is_deleted: subject.evidence.storage.absent,
            is_misplaced: rupture.is_some_and(|rupture| {
                rupture.changes_lineage() && !rupture.carries_on && !rupture.follows_deletion
            }),
        }
    }

    /// Whether `other`, which has so many of its objects, has taken its place.
    fn has_moved_to(&self, other: &Self, shared: usize) -> bool {
        let Some(((_, last), (first, _))) = self.written.zip(other.written) else { return false };
        match (self.is_deleted, self.lineage == other.lineage) {
            _ if other.is_deleted || other.is_misplaced => false,
            (true, _) => first >= last && shared * 2 > self.objects.len(),
            (false, true) => first > last && other.serial > self.serial,
            // A migration gives a new lineage. One object may as well have been imported.
            (false, false) => first > last && shared == self.objects.len() && shared > 1,
        }
    }
}

/// How the remote states of one check are related. Each is known by its index.
pub struct Kinship<'k> {
    states: &'k [&'k Traces],
    /// By pair, how many objects they have in common.
    shared: HashMap<(usize, usize), usize>,
    successors: HashMap<usize, usize>,
}

impl<'k> Kinship<'k> {
    pub fn of(states: &'k [&'k Traces]) -> Self {
        let objects = states
            .iter()
            .enumerate()
            .flat_map(|(index, state)| state.objects.iter().map(move |object| (*object, index)));
        let mut objects: Vec<_> = objects.collect();
        objects.sort_unstable();
        let mut shared = HashMap::default();
        for same in
            objects.chunk_by(|a, b| a.0 == b.0).filter(|same| (2..=MOST_SHARERS).contains(&same.len()))
        {
            let pairs = same.iter().flat_map(|(_, one)| same.iter().map(move |(_, other)| (*one, *other)));
            pairs
                .filter(|(one, other)| states[*one].location != states[*other].location)
                .for_each(|pair| *shared.entry(pair).or_default() += 1);
        }
        let mut moves: Vec<_> = shared
            .iter()
            .filter(|((one, other), number)| states[*one].has_moved_to(states[*other], **number))
            .map(|(pair, _)| *pair)
            .collect();
        moves.sort_unstable();
        Self { states, successors: moves.into_iter().collect(), shared }
    }

    /// Where the objects of a state have gone, if they have.
    pub fn successor(&self, index: usize) -> Option<&str> {
        self.successors.get(&index).map(|successor| &*self.states[*successor].location)
    }

    /// Whether another finding says why its objects are in another state too.
    pub fn explains_sharing(&self, index: usize) -> bool {
        self.successors.contains_key(&index) || self.states[index].is_misplaced
    }

    pub fn findings(&self) -> Vec<(usize, Finding)> {
        let live = (0..self.states.len()).filter(|index| !self.states[*index].is_deleted);
        let (left, used): (Vec<_>, Vec<_>) = live.partition(|index| self.successors.contains_key(index));
        let mut findings: Vec<_> =
            left.into_iter().filter_map(|index| Some((index, left_behind(self.successor(index)?)))).collect();
        let with_lineage = used.into_iter().filter(|index| self.states[*index].lineage.is_some());
        for family in group_by(with_lineage, |index| &self.states[*index].lineage)
            .into_iter()
            .filter(|family| family.len() > 1)
        {
            findings.extend(family.iter().filter_map(|index| Some((*index, self.among(&family, *index)?))));
        }
        findings.into_iter().map(|(index, finding)| (index, Finding { rule: RULE.name, ..finding })).collect()
    }

    fn among(&self, family: &[usize], index: usize) -> Option<Finding> {
        let own = self.states[index];
        let others = family.iter().copied().filter(|other| self.states[*other].location != own.location);
        let others: Vec<_> = others.take(MOST_SHARERS).collect();
        others.first()?;
        let named = list(others.iter().map(|other| {
            format!("{} (serial {})", self.states[*other].location, self.states[*other].serial)
        }));
        if !own.is_misplaced && others.iter().all(|other| self.states[*other].is_misplaced) {
            let message = format!("A copy of this state was stored over {named}.");
            return Some(Finding::new(
                Severity::Note,
                message,
                "Nothing is to be done here. Follow the lineage-changed finding there.",
            ));
        }
        let counted = others.iter().filter_map(|other| self.shared.get(&(index, *other))).max().copied();
        let is_twin =
            others.iter().any(|other| !own.objects.is_empty() && self.states[*other].objects == own.objects);
        let message = format!("This state has the lineage of {named}.");
        let Some(shared) = counted.or(is_twin.then_some(own.objects.len())) else {
            let consequence = "They have no object in common, but an engine takes a push from one to the other without -force.";
            return Some(Finding::new(Severity::Note, message, consequence));
        };
        let test = "Look at which keys your backend blocks name. `tfdoctor history` shows when each was last written.";
        let finding = Finding::new(
            Severity::Warning,
            format!("{message} They have {} in common.", count(shared, "object")),
            "If both are used, a run on one changes or destroys what the other manages.",
        );
        let finding = finding
            .offer_if(
                Condition::fixed("only one is used", test),
                "Delete the unused one from the backend, and never destroy it.",
                Action::ByHand,
            )
            .offer_if(
                Condition::fixed("both are used", test),
                "Decide which owns each object, and use `fix --forget` in the other.",
                Action::ByHand,
            );
        Some(Finding { explained_by: vec!["lineage-changed"], ..finding })
    }
}

fn left_behind(successor: &str) -> Finding {
    Finding::new(
        Severity::Note,
        format!("This state seems to be left from a migration to {successor}, which has its objects."),
        "That does no harm unless something still uses it. Delete it from the backend, and never destroy it.",
    )
}
