//! Lays out a v4 draft: each object goes into the entry of its resource.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use crate::address::{InstanceAddress, Key, ProviderAddress, ResourceAddress};
use crate::edit::{Place, Placement, Splices};
use crate::json::{Patch, Raw, quote};
use crate::state::{EntryId, ObjectId, State, Version};

const ADDRESS_FIELDS: [&str; 4] = ["module", "mode", "type", "name"];

/// The entry that takes in a resource's objects.
struct Home {
    /// None for an entry that has yet to be made.
    entry: Option<EntryId>,
    /// Its other fields, as a JSON object.
    rest: String,
    key: Key,
    instances: Vec<String>,
}

type Homes = BTreeMap<ResourceAddress, Home>;

fn address_values(resource: &ResourceAddress) -> [Option<String>; 4] {
    let module = (!resource.module.is_root()).then(|| quote(&resource.module.to_string()));
    [
        module,
        Some(quote(resource.mode.as_str())),
        Some(quote(&resource.type_name)),
        Some(quote(&resource.name)),
    ]
}

fn other_fields(patch: &Patch<'_>, state: &State<'_>, entry: EntryId) -> String {
    patch.render_without(state[entry].span.start, &[&ADDRESS_FIELDS[..], &["each", "instances"]].concat())
}

fn provider(rest: &str) -> Result<ProviderAddress, String> {
    let text = Raw(rest).field("provider").text();
    text.parse().map_err(|_| text.into_owned())
}

struct Layout<'l, 's> {
    state: &'s State<'s>,
    placement: &'l Placement<'s>,
    splices: &'l mut Splices<'s>,
}

/// Returns the entries that are to be added to the state.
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
        for object in self.placement.affected() {
            self.write_own_place(object);
        }
        let mut homes = Homes::new();
        for entry in self.placement.affected_entries() {
            let survivors: Vec<_> =
                state[entry].objects().filter(|object| !self.placement.is_forgotten(*object)).collect();
            let leaving: Vec<_> =
                survivors.iter().filter_map(|object| Some((*object, self.leaves_for(*object)?))).collect();
            let all_leave = leaving.len() == survivors.len();
            if let Some((_, first)) = leaving.first().filter(|_| all_leave) {
                let together = leaving.iter().all(|(_, address)| address.resource == first.resource);
                if together && self.home(&mut homes, first).is_none() {
                    self.rename_entry(entry, first, &mut homes);
                    self.remove_from_entry(entry, &[]);
                    continue;
                }
            }
            let rest = other_fields(&self.splices.patch, state, entry);
            for (object, address) in &leaving {
                self.house(&mut homes, address, &rest, self.splices.lift(state[*object].span))?;
            }
            if all_leave {
                self.splices.patch.remove(state[entry].slot);
            } else {
                self.remove_from_entry(entry, &leaving);
            }
        }
        for (other, object) in self.placement.arrivals().iter().copied() {
            let rest = other_fields(&other.patch(), other, other[object].entry);
            self.house(
                &mut homes,
                &other.address(object),
                &rest,
                other.document.lift(&other.patch(), other[object].span),
            )?;
        }
        self.fill(homes)
    }

    /// The part of a new place that the object itself holds.
    fn write_own_place(&mut self, object: ObjectId) {
        let Some(Place { address, deposed }) = self.placement.destination(object) else { return };
        if self.placement.new_address(object).is_some() {
            let key = match &address.key {
                Key::None => None,
                Key::Index(index) => Some(index.to_string()),
                Key::Name(name) => Some(quote(name)),
            };
            // A key that stays keeps its bytes, unless the move is only there to spell it anew.
            if !matches!(address.key, Key::Name(_))
                || !self.state[object].well_formed
                || address.key != self.state.key(object)
            {
                self.splices.set_object_field(object, "index_key", key.as_deref());
            }
            if self.state.writer.version < Version::V0_13 && self.leaves_for(object).is_none() {
                self.splices.set_entry_field(self.state[object].entry, "each", self.each(&address.key));
            }
        }
        if self.state.deposed_key(object) != deposed.as_deref() {
            self.splices.set_object_field(object, "deposed", deposed.as_deref().map(quote).as_deref());
        }
    }

    /// The `each` field, which 0.12 needs in order to read the keys.
    fn each(&self, key: &Key) -> Option<&'static str> {
        match key {
            _ if self.state.writer.version >= Version::V0_13 => None,
            Key::None => None,
            Key::Index(_) => Some("\"list\""),
            Key::Name(_) => Some("\"map\""),
        }
    }

    /// The new address of an object that cannot stay in its entry as that is.
    fn leaves_for(&self, object: ObjectId) -> Option<InstanceAddress> {
        let state = self.state;
        let moved = self.placement.new_address(object).filter(|address| {
            !state[object].well_formed || address.resource != state.resource_address(object)
        });
        moved.cloned().or_else(|| self.placement.is_merged(object).then(|| state.address(object)))
    }

    /// The home of a resource, if an entry keeps or has been given that address.
    fn home<'h>(&self, homes: &'h mut Homes, address: &InstanceAddress) -> Option<&'h mut Home> {
        let state = self.state;
        if !homes.contains_key(&address.resource) {
            let objects = state.instances(state.names.find_resource(&address.resource)?);
            let stays = |object: &&ObjectId| {
                state[**object].well_formed
                    && !self.placement.is_forgotten(**object)
                    && self.leaves_for(**object).is_none()
            };
            let entry = state[*objects.iter().find(stays)?].entry;
            let home = Home {
                entry: Some(entry),
                rest: other_fields(&self.splices.patch, state, entry),
                key: address.key.clone(),
                instances: Vec::new(),
            };
            homes.insert(address.resource.clone(), home);
        }
        homes.get_mut(&address.resource)
    }

    fn house(
        &self,
        homes: &mut Homes,
        address: &InstanceAddress,
        rest: &str,
        instance: String,
    ) -> Result<()> {
        match self.home(homes, address) {
            Some(home) => {
                ensure!(
                    provider(&home.rest) == provider(rest),
                    "{address} would join instances that use another provider configuration; \
                     run --set-provider first"
                );
                home.instances.push(instance);
            }
            None => {
                let home = Home {
                    entry: None,
                    rest: rest.to_owned(),
                    key: address.key.clone(),
                    instances: vec![instance],
                };
                homes.insert(address.resource.clone(), home);
            }
        }
        Ok(())
    }

    fn rename_entry(&mut self, entry: EntryId, address: &InstanceAddress, homes: &mut Homes) {
        for (name, json) in ADDRESS_FIELDS.into_iter().zip(address_values(&address.resource)) {
            self.splices.set_entry_field(entry, name, json.as_deref());
        }
        self.splices.set_entry_field(entry, "each", self.each(&address.key));
        let rest = other_fields(&self.splices.patch, self.state, entry);
        homes.insert(
            address.resource.clone(),
            Home { entry: Some(entry), rest, key: address.key.clone(), instances: Vec::new() },
        );
    }

    fn remove_from_entry(&mut self, entry: EntryId, leaving: &[(ObjectId, InstanceAddress)]) {
        let forgotten: Vec<_> =
            self.state[entry].objects().filter(|object| self.placement.is_forgotten(*object)).collect();
        for object in forgotten.iter().chain(leaving.iter().map(|(object, _)| object)) {
            self.splices.patch.remove(self.state[*object].slot());
        }
    }

    fn fill(&mut self, homes: Homes) -> Result<Vec<String>> {
        let (state, mut new_entries) = (self.state, Vec::new());
        for (resource, home) in homes {
            if let Some(entry) = home.entry {
                let list =
                    state[state[entry].objects().next().context("a home has an object")?].slot().parent;
                home.instances.iter().for_each(|instance| self.splices.patch.append(list, None, instance));
                continue;
            }
            let own = ADDRESS_FIELDS
                .into_iter()
                .zip(address_values(&resource))
                .chain([("each", self.each(&home.key).map(str::to_owned))]);
            let mut fields: Vec<_> =
                own.filter_map(|(name, json)| Some(format!("\"{name}\":{}", json?))).collect();
            fields.extend(
                Raw(&home.rest)
                    .members()
                    .into_iter()
                    .map(|(name, json)| format!("{}:{}", quote(&name), json.0)),
            );
            new_entries.push(format!(
                "{{{},\"instances\":[{}]}}",
                fields.join(","),
                home.instances.join(",")
            ));
        }
        Ok(new_entries)
    }
}
