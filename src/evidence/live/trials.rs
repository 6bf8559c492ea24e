//! What came of planning with the blocks that findings ask for.

use foldhash::{HashMap, HashSet};

use crate::address::InstanceAddress;
use crate::evidence::plan::Change;

#[derive(Default)]
pub struct Trials {
    /// By the text of the blocks.
    pub verdicts: HashMap<String, Verdict>,
    /// The latest create at each address. More of its values are known as its parents are imported.
    pub wanted: HashMap<InstanceAddress, Change>,
    /// What those plans mark as sensitive.
    pub secrets: HashSet<String>,
}

#[derive(Clone)]
pub enum Verdict {
    Works,
    /// They move objects of which the plan replaces these all the same.
    WorksInPart(Vec<InstanceAddress>),
    /// The import is replaced for values that another import may yet make known.
    Waits(Change),
    Fails(Objection),
    /// The plan did not get as far, or the blocks had nothing to do.
    Untried,
}

#[derive(Clone)]
pub enum Objection {
    /// With the summary of the error.
    Error(String),
    NotFound,
    Replaces(Change),
    /// The provider returned another object than the log names.
    OtherId,
    /// The object is at that address too.
    Tracked(InstanceAddress),
    /// The objects are destroyed all the same.
    KeepsNothing,
}

impl Trials {
    pub fn objection(&self, blocks: &str) -> Option<&Objection> {
        if let Some(Verdict::Fails(objection)) = self.verdicts.get(blocks) { Some(objection) } else { None }
    }

    /// Once no more imports are to come, what waited for them is replaced. Says whether any did.
    pub fn stop_waiting(&mut self) -> bool {
        let mut has_changed = false;
        for verdict in self.verdicts.values_mut() {
            if let Verdict::Waits(change) = verdict {
                (*verdict, has_changed) = (Verdict::Fails(Objection::Replaces(change.clone())), true);
            }
        }
        has_changed
    }

    pub fn is_proven(&self, blocks: &str) -> bool {
        matches!(self.verdicts.get(blocks), Some(Verdict::Works | Verdict::WorksInPart(_)))
    }
}
