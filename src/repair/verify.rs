//! Holds the new bytes, read back as a state, against what the edits should have done.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use foldhash::HashMap;

use crate::address::{Address, InstanceAddress};
use crate::edit::{Draft, Place, Placement};
use crate::finding::Finding;
use crate::rules::{Subject, load_errors};
use crate::state::{ObjectId, State};

pub struct Expected {
    /// The old objects that may differ, move or be gone.
    touched: BTreeSet<ObjectId>,
    /// Those of them whose attributes an edit may have changed.
    edited: BTreeSet<ObjectId>,
    /// Each of the touched objects that remains, and each new one.
    arrivals: Vec<Arrival>,
    serial: u64,
    lineage: Option<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Arrival {
    address: InstanceAddress,
    is_deposed: bool,
    /// None where an edit decides.
    content: Option<Content>,
}

/// Attributes in one spelling, and those of their bytes that are not UTF-8.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Content(String, Vec<u8>);

impl Content {
    fn of(state: &State<'_>, object: ObjectId) -> Self {
        Self(state.attributes(object).canonical(), state.invalid_bytes(object).flatten().copied().collect())
    }
}

impl Arrival {
    fn new(place: Place, content: Option<Content>) -> Self {
        Self { address: place.address, is_deposed: place.deposed.is_some(), content }
    }
}

impl Expected {
    /// To be called before the draft is laid out, when only edits have touched its fields.
    pub fn of(draft: &Draft<'_>, serial: u64) -> Self {
        let (edited, lineage) = (draft.splices.touched().objects.clone(), draft.lineage().map(str::to_owned));
        Self { touched: BTreeSet::new(), edited, arrivals: Vec::new(), serial, lineage }
    }

    /// To be called once it is laid out.
    pub fn allowing(mut self, draft: &Draft<'_>) -> Self {
        let (touched, placement) = (draft.splices.touched(), &draft.placement);
        self.touched =
            placement.affected().chain(touched.objects.iter().chain(&touched.carried).copied()).collect();
        let content = |object| (!self.edited.contains(&object)).then(|| Content::of(draft.state, object));
        let kept = self
            .touched
            .iter()
            .filter_map(|object| Some(Arrival::new(placement.destination(*object)?, content(*object))));
        let copied = placement
            .arrivals()
            .iter()
            .map(|(from, object)| Arrival::new(Place::of(from, *object), Some(Content::of(from, *object))));
        self.arrivals = kept.chain(copied).collect();
        self
    }

    pub fn verify(self, old: &State<'_>, new: &State<'_>) -> Result<()> {
        ensure!(
            new.damage.is_none() && new.format == old.format,
            "the edits would leave a file that does not load"
        );
        ensure!(
            new.header.serial == Some(self.serial) && new.header.lineage == self.lineage,
            "the edits would change the serial or the lineage",
        );
        // Untouched objects keep their order, so one pass pairs them.
        let mut untouched = old.object_ids().filter(|object| !self.touched.contains(object)).peekable();
        let others = new.object_ids().filter(|object| {
            untouched.next_if(|earlier| is_unchanged(old, *earlier, new, *object)).is_none()
        });
        let mut found: Vec<_> = others
            .map(|object| Arrival::new(Place::of(new, object), Some(Content::of(new, object))))
            .collect();
        if let Some(lost) = untouched.next() {
            bail!("the edits would lose or change {}, which they do not name", old.label(lost));
        }
        let mut expected = self.arrivals;
        found.sort();
        expected.sort();
        let place = |arrival: &Arrival| (arrival.address.clone(), arrival.is_deposed);
        ensure!(
            found.iter().map(place).eq(expected.iter().map(place)),
            "the edits would add, lose or move an object, which only the edits made for that may"
        );
        match expected
            .iter()
            .find(|arrival| arrival.content.is_some() && found.binary_search(arrival).is_err())
        {
            Some(changed) => {
                bail!("the edits would change the attributes of {}, which they only move", changed.address)
            }
            None => Ok(()),
        }
    }
}

fn is_unchanged(old: &State<'_>, earlier: ObjectId, new: &State<'_>, object: ObjectId) -> bool {
    let same_address = || {
        let (was, is) = (old.names[old[earlier].resource], new.names[new[object].resource]);
        (was.mode, &old.names[was.type_name], &old.names[was.name], &old.names[was.module], old.key(earlier))
            == (
                is.mode,
                &new.names[is.type_name],
                &new.names[is.name],
                &new.names[is.module],
                new.key(object),
            )
    };
    old.record(earlier) == new.record(object)
        && old.invalid_bytes(earlier).eq(new.invalid_bytes(object))
        && old[earlier].is_current() == new[object].is_current()
        && (!old[earlier].well_formed || same_address())
}

/// What was wrong with the state before the edits, at the places to which they take it.
pub struct Baseline {
    load_errors: HashMap<Defect, usize>,
    extra_owners: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct Defect {
    rule: &'static str,
    /// Without numbers, since those count and position things that other edits remove.
    statement: String,
    place: Option<Address>,
}

impl Defect {
    /// A defect of an entry goes with each of its objects, and so may end up in several places.
    fn each(
        finding: &Finding,
        state: &State<'_>,
        address: impl Fn(ObjectId) -> InstanceAddress,
    ) -> Vec<Self> {
        let offset = finding.location.offset;
        let entry = offset
            .and_then(|offset| state.entry_holding(offset))
            .filter(|entry| state[*entry].objects().len() > 0);
        let places: BTreeSet<Option<Address>> =
            match (offset.and_then(|offset| state.object_holding(offset)), entry) {
                (Some(object), _) => [Some(address(object).into())].into(),
                (None, Some(entry)) => {
                    state[entry].objects().map(|object| Some(address(object).resource.into())).collect()
                }
                (None, None) => [finding.address.clone()].into(),
            };
        let sentence = finding.message.split(". ").next().unwrap_or_default();
        let statement = sentence.replace(|character: char| character.is_ascii_digit(), "");
        places
            .into_iter()
            .map(|place| Self { rule: finding.rule, statement: statement.clone(), place })
            .collect()
    }
}

impl Baseline {
    pub fn of(subject: &Subject<'_>, findings: &[Finding], placement: &Placement<'_>) -> Self {
        let state = subject.state;
        let address =
            |object| placement.new_address(object).cloned().unwrap_or_else(|| state.address(object));
        let mut known = HashMap::default();
        for defect in load_errors(findings).flat_map(|finding| Defect::each(finding, state, address)) {
            *known.entry(defect).or_default() += 1;
        }
        Self { load_errors: known, extra_owners: subject.twins().extra_owners() }
    }

    pub fn ensure_no_worse(&mut self, subject: &Subject<'_>, findings: &[Finding]) -> Result<()> {
        let state = subject.state;
        for error in load_errors(findings) {
            for defect in Defect::each(error, state, |object| state.address(object)) {
                let Some(left @ 1..) = self.load_errors.get_mut(&defect) else {
                    let place = error.label().unwrap_or_else(|| "the top level".to_owned());
                    bail!(
                        "the edits would add a defect that engines refuse ({} at {place}: {})",
                        error.rule,
                        error.message
                    );
                };
                *left -= 1;
            }
        }
        ensure!(
            subject.twins().extra_owners() <= self.extra_owners,
            "the edits would give a remote object a second owner, since the state tracks it at another address",
        );
        Ok(())
    }
}
