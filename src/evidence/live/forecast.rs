//! What a plan does to the objects of a state, in terms that 0.11 can give too.

use std::fmt::{self, Display, Formatter};

use foldhash::{HashMap, HashSet};

use crate::address::{InstanceAddress, Key};
use crate::evidence::Plan;
use crate::evidence::plan::{Action, Totals};
use crate::pattern::pattern;
use crate::state::{ObjectId, State};

#[derive(Default)]
pub struct Forecast {
    pub totals: Totals,
    pub kept: HashSet<ObjectId>,
    /// Those that it destroys or replaces, each with whether that is only for another object's sake.
    pub destroyed: HashMap<ObjectId, bool>,
    /// Where it creates an object, as a replacement or not.
    pub created: HashSet<InstanceAddress>,
    pub created_types: HashSet<String>,
    /// Whether it destroys or replaces an object that is neither deposed nor tainted.
    pub destroys_healthy: bool,
}

/// The totals of the plans before and after a repair. None for one that failed.
#[derive(Clone, Copy, Debug)]
pub struct Rehearsed {
    pub before: Option<Totals>,
    pub after: Option<Totals>,
    /// Whether rules could examine the new plan. 0.11 shows too little of one.
    pub is_examined: bool,
}

impl Forecast {
    pub fn of(plan: &Plan, state: &State<'_>) -> Self {
        let mut forecast = Self { totals: plan.totals, ..Self::default() };
        for change in &plan.changes {
            forecast.note(change.action, &change.address);
            match change.object(state).filter(|_| !change.before().is_null()) {
                Some(object) if change.action.deletes() => {
                    _ = forecast.destroyed.insert(object, change.is_knock_on())
                }
                Some(object) => _ = forecast.kept.insert(object),
                None => {}
            }
        }
        forecast.weighed(state)
    }

    fn note(&mut self, action: Action, address: &InstanceAddress) {
        if action.creates() {
            self.created.insert(address.clone());
            self.created_types.insert(address.resource.type_name.clone());
        }
    }

    /// From what 0.11 prints. It has one line for an address, and deletes every deposed object.
    pub fn read(text: &str, state: &State<'_>) -> Self {
        let deposed = state.managed().filter(|object| !state[*object].is_current());
        let mut forecast =
            Self { destroyed: deposed.map(|object| (object, false)).collect(), ..Self::default() };
        forecast.totals.destroy = forecast.destroyed.len();
        let mut vanished = HashSet::default();
        for line in pattern!(r"(?m)^ {0,2}(-/\+|[-+~]) (\S+)(.*)").captures_iter(text) {
            let [sign, address, notes] = line.extract().1;
            let Some(address) = InstanceAddress::managed(address) else { continue };
            let action = match sign {
                "+" => Action::Create,
                "~" => Action::Update,
                "-" if notes.contains("(deposed)") => continue,
                "-" => Action::Delete,
                _ => Action::DeleteThenCreate,
            };
            // 0.11 takes `NAME` and `NAME[0]` for one.
            let other = match address.key {
                Key::None => Key::Index(0),
                Key::Index(0) => Key::None,
                _ => address.key.clone(),
            };
            let spellings = [address.resource.instance(other), address];
            let object = spellings.iter().rev().find_map(|address| state.find_object(address, None));
            forecast.totals.add(action);
            forecast.destroyed.extend(object.filter(|_| action.deletes()).map(|object| (object, false)));
            vanished.extend(object.filter(|_| action == Action::Create));
            spellings.iter().for_each(|address| forecast.note(action, address));
        }
        let is_kept =
            |object: &ObjectId| !forecast.destroyed.contains_key(object) && !vanished.contains(object);
        forecast.kept = state.managed().filter(is_kept).collect();
        forecast.weighed(state)
    }

    fn weighed(self, state: &State<'_>) -> Self {
        let destroys_healthy =
            self.destroyed.keys().any(|object| state[*object].is_current() && !state[*object].tainted);
        Self { destroys_healthy, ..self }
    }
}

impl Display for Rehearsed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let [before, after] = [self.before, self.after].map(|totals| {
            let Some(totals) = totals else { return "fails".to_owned() };
            let parts = totals.parts().into_iter().filter(|(number, _)| *number > 0);
            let parts: Vec<_> = parts.map(|(number, verb)| format!("{number} to {verb}")).collect();
            if parts.is_empty() { "no changes".to_owned() } else { parts.join(", ") }
        });
        write!(f, "before: {before}; after: {after}")
    }
}
