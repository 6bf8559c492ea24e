//! Lays out a v3 draft: an entry holds all the objects of one address, and lives in its module.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use foldhash::HashMap;

use crate::address::{InstanceAddress, ModulePath};
use crate::edit::{Placement, Splices};
use crate::grouping::group_by;
use crate::json::{Kind, quote};
use crate::state::{EntryId, Module, ObjectId, State, entry_fields, path_json, v3_key};

/// What 0.11 writes where only deposed objects are left.
const NO_PRIMARY: &str = r#"{"id":"","attributes":{},"meta":{},"tainted":false}"#;

/// Entries by the module that they go to, each with its key.
type Incoming = BTreeMap<ModulePath, Vec<(String, String)>>;

fn key_of(address: &InstanceAddress) -> Result<String> {
    v3_key(address)
        .with_context(|| format!("v3 cannot hold {address}: it has no for_each keys and no keyed modules"))
}

struct Layout<'l, 's> {
    state: &'s State<'s>,
    placement: &'l Placement<'s>,
    splices: &'l mut Splices<'s>,
}

/// Returns the modules that are to be added to the state.
pub fn lay_out<'s>(
    state: &'s State<'s>,
    placement: &Placement<'s>,
    splices: &mut Splices<'s>,
) -> Result<Vec<String>> {
    Layout { state, placement, splices }.run()
}

impl Layout<'_, '_> {
    fn run(&mut self) -> Result<Vec<String>> {
        let state = self.state;
        let mut moving = Vec::new();
        for entry in self.placement.affected_entries() {
            if state[entry].objects().all(|object| self.placement.is_forgotten(object)) {
                self.splices.patch.remove(state[entry].slot);
                continue;
            }
            self.rearrange(entry);
            moving.extend(
                state[entry]
                    .objects()
                    .find_map(|object| self.placement.new_address(object))
                    .map(|address| (entry, address.clone())),
            );
        }
        let mut incoming = Incoming::new();
        self.take_in_arrivals(&moving, &mut incoming)?;

        let well_formed = state.modules.iter().rev().filter(|module| module.well_formed);
        let mut modules: HashMap<_, _> =
            well_formed.map(|module| (state.names[module.path].clone(), module)).collect();
        let mut vacated = Vec::new();
        for entries in group_by(moving, |(entry, _)| state[*entry].slot.parent) {
            let module =
                state.module_holding(state[entries[0].0].span.start).context("an entry lies in a module")?;
            let (path, target) = (&state.names[module.path], &entries[0].1.resource.module);
            let leaving = entries.iter().filter(|(_, address)| address.resource.module != *path).count();
            let emptied = leaving == state.members(state[entries[0].0].slot.parent).len() && !path.is_root();
            // Renamed in place, a module keeps its outputs.
            if emptied
                && !modules.contains_key(target)
                && entries.iter().all(|(_, address)| address.resource.module == *target)
            {
                self.splices.patch.set_field(module.span.start, "path", Some(&path_json(target)), &[]);
                modules.remove(path);
                modules.insert(target.clone(), module);
            } else if emptied {
                vacated.push(module);
            }
            for (entry, address) in entries {
                let stays =
                    modules.get(&address.resource.module).is_some_and(|home| home.slot == module.slot);
                self.move_entry(entry, &address, stays, &mut incoming)?;
            }
        }
        for module in vacated.into_iter().filter(|module| !incoming.contains_key(&state.names[module.path])) {
            self.splices.patch.remove(module.slot);
        }
        Ok(incoming
            .into_iter()
            .filter_map(|(path, entries)| self.add_entries(modules.get(&path).copied(), &path, &entries))
            .collect())
    }

    /// Moves objects between `primary` and `deposed`, and removes the forgotten ones.
    fn rearrange(&mut self, entry: EntryId) {
        let state = self.state;
        let old_primary = state[entry].objects().find(|object| state[*object].is_current());
        let primary = state[entry]
            .objects()
            .find(|object| self.placement.destination(*object).is_some_and(|place| place.deposed.is_none()));
        for deposed in state[entry].objects().filter(|object| !state[*object].is_current()) {
            match old_primary.filter(|old| Some(deposed) == primary && !self.placement.is_forgotten(*old)) {
                Some(old) => {
                    let lifted = self.splices.lift(state[old].span);
                    self.splices.patch.replace(state[deposed].slot(), &lifted)
                }
                None if Some(deposed) == primary || self.placement.is_forgotten(deposed) => {
                    self.splices.patch.remove(state[deposed].slot())
                }
                None => {}
            }
        }
        if primary != old_primary {
            let json =
                primary.map_or_else(|| NO_PRIMARY.to_owned(), |object| self.splices.lift(state[object].span));
            self.splices.set_entry_field(entry, "primary", Some(&json));
        }
    }

    fn move_entry(
        &mut self,
        entry: EntryId,
        address: &InstanceAddress,
        stays: bool,
        incoming: &mut Incoming,
    ) -> Result<()> {
        let key = key_of(address)?;
        self.splices.set_entry_field(entry, "type", Some(&quote(&address.resource.type_name)));
        if stays {
            self.splices.patch.rename(self.state[entry].slot, &key);
        } else {
            incoming
                .entry(address.resource.module.clone())
                .or_default()
                .push((key, self.splices.lift(self.state[entry].span)));
            self.splices.patch.remove(self.state[entry].slot);
        }
        Ok(())
    }

    fn take_in_arrivals(
        &mut self,
        moving: &[(EntryId, InstanceAddress)],
        incoming: &mut Incoming,
    ) -> Result<()> {
        let moved_to: HashMap<_, _> = moving.iter().map(|(entry, address)| (address, *entry)).collect();
        for objects in
            group_by(self.placement.arrivals().iter().copied(), |(other, object)| other.address(*object))
        {
            let (other, first) = objects[0];
            let address = other.address(first);
            let (primary, deposed): (Vec<_>, Vec<_>) =
                objects.iter().partition(|(other, object)| other[*object].is_current());
            let record = |(other, object): &(&State<'_>, ObjectId)| {
                other.document.lift(&other.patch(), other[*object].span)
            };
            let (primary, deposed): (_, Vec<_>) =
                (primary.first().map(record), deposed.iter().map(record).collect());

            let staying = self.placement.staying_at(&address).next().map(|object| self.state[object].entry);
            if let Some(entry) = staying.or_else(|| moved_to.get(&address).copied()) {
                self.add_objects(entry, primary.as_deref(), &deposed);
                continue;
            }
            let (mut patch, span, order) =
                (other.patch(), other[other[first].entry].span, entry_fields(other.format));
            patch.set_field(span.start, "primary", Some(primary.as_deref().unwrap_or(NO_PRIMARY)), &order);
            patch.set_field(span.start, "deposed", Some(&format!("[{}]", deposed.join(","))), &order);
            incoming
                .entry(address.resource.module.clone())
                .or_default()
                .push((key_of(&address)?, other.document.lift(&patch, span)));
        }
        Ok(())
    }

    fn add_objects(&mut self, entry: EntryId, primary: Option<&str>, deposed: &[String]) {
        if primary.is_some() {
            self.splices.set_entry_field(entry, "primary", primary);
        }
        match self
            .state
            .field(self.state[entry].span.start, "deposed")
            .filter(|list| self.state.value(*list).kind() == Kind::Array)
        {
            Some(list) => {
                deposed.iter().for_each(|object| self.splices.patch.append(list.value, None, object))
            }
            None => self.splices.set_entry_field(entry, "deposed", Some(&format!("[{}]", deposed.join(",")))),
        }
    }

    /// Returns the JSON of a new module if there is none to add to.
    fn add_entries(
        &mut self,
        module: Option<&Module>,
        path: &ModulePath,
        entries: &[(String, String)],
    ) -> Option<String> {
        let map = || {
            format!(
                "{{{}}}",
                entries
                    .iter()
                    .map(|(key, json)| format!("{}:{json}", quote(key)))
                    .collect::<Vec<_>>()
                    .join(",")
            )
        };
        match module {
            Some(Module { list: Some(list), .. }) => {
                entries.iter().for_each(|(key, json)| self.splices.patch.append(*list, Some(key), json))
            }
            Some(module) => self.splices.patch.set_field(module.span.start, "resources", Some(&map()), &[]),
            None => {
                return Some(format!(
                    r#"{{"path":{},"outputs":{{}},"resources":{},"depends_on":[]}}"#,
                    path_json(path),
                    map()
                ));
            }
        }
        None
    }
}
