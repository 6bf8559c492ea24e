//! Plans in which every object is renamed, beside harmless plans of the same state.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use serde_json::{Value, json};

use crate::generate::{Shape, Spec};

const SOURCE: &str = "registry.terraform.io/hashicorp/aws";
const OBJECTS: usize = 20_000;
const PER_MODULE: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Each in a resource of its own in the root module, each renamed by itself.
    Resources,
    /// All under one `count`.
    Counted,
    /// Likewise, with little more than an id and a name each.
    Tiny,
    /// In the instances of one call. Every other object has no name, and holds the id of the one before.
    Modules,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    None,
    /// Every object gets a new tag.
    Tags,
    Rename,
    /// To `for_each`.
    Switch,
    /// The first item leaves the list.
    Shift,
}

impl Layout {
    /// The module, name and key of an object.
    fn place(self, number: usize, change: Change) -> (String, String, Value) {
        let new = if change == Change::Rename { "new_" } else { "" };
        let key =
            |index: usize| if change == Change::Switch { json!(format!("k{index}")) } else { json!(index) };
        match self {
            Self::Resources => (String::new(), format!("{new}r{number}"), Value::Null),
            Self::Counted | Self::Tiny => (String::new(), format!("{new}r"), key(number)),
            Self::Modules => (
                format!("module.{new}m[{}]", key(number / PER_MODULE)),
                format!("r{}", number % PER_MODULE),
                Value::Null,
            ),
        }
    }

    fn address(self, number: usize, change: Change) -> String {
        let (module, name, key) = self.place(number, change);
        let key = if key.is_null() { String::new() } else { format!("[{key}]") };
        format!("{module}.aws_instance.{name}{key}").trim_start_matches('.').to_owned()
    }

    fn is_nameless(self, number: usize) -> bool {
        self == Self::Modules && number % 2 == 1
    }

    fn stored(self, number: usize) -> Value {
        let shape = if self == Self::Tiny { Shape::Tiny } else { Shape::Typical };
        let mut values = Spec::new(shape, 1).attributes(&format!("id-{number:017x}"));
        values["tags"] = json!({"team": "platform"});
        match self.is_nameless(number) {
            true => values["parent_id"] = json!(format!("id-{:017x}", number - 1)),
            false => values["name"] = json!(format!("name-{number}")),
        }
        values
    }

    /// The values of a new object, and the marks of those that are not known.
    fn wanted(self, number: usize) -> (Value, Value) {
        let (mut values, mut unknown) = (self.stored(number), json!({}));
        for computed in ["id", "arn", "parent_id"] {
            if values.as_object_mut().and_then(|values| values.remove(computed)).is_some() {
                unknown[computed] = json!(true);
            }
        }
        (values, unknown)
    }

    pub fn write_state(self, path: &Path) -> anyhow::Result<()> {
        let instance = |number: usize| {
            let needs = self
                .is_nameless(number)
                .then(|| format!("module.m.aws_instance.r{}", (number - 1) % PER_MODULE));
            json!({"index_key": self.place(number, Change::None).2, "schema_version": 0, "attributes": self.stored(number), "dependencies": Vec::from_iter(needs)})
        };
        let size = if matches!(self, Self::Counted | Self::Tiny) { OBJECTS } else { 1 };
        let resources = (0..OBJECTS).step_by(size).map(|first| {
            let (module, name, _) = self.place(first, Change::None);
            let instances: Vec<_> = (first..first + size).map(instance).collect();
            json!({"module": module, "mode": "managed", "type": "aws_instance", "name": name, "provider": crate::generate::PROVIDER, "instances": instances})
        });
        let state = json!({"version": 4, "terraform_version": "1.15.5", "serial": 1, "lineage": "l", "resources": Vec::from_iter(resources)});
        Ok(serde_json::to_writer_pretty(BufWriter::new(File::create(path)?), &state)?)
    }

    pub fn write_plan(self, change: Change, path: &Path) -> anyhow::Result<()> {
        let step = if self == Self::Modules { PER_MODULE } else { 1 };
        let mut changes = Vec::new();
        for number in 0..OBJECTS {
            let (address, before) = (self.address(number, Change::None), self.stored(number));
            let mut add = |address: &str,
                           actions: &[&str],
                           before: &Value,
                           (after, unknown): (Value, Value)| {
                let forcing = if self.is_nameless(number) { "parent_id" } else { "name" };
                let paths = Vec::from_iter((actions.len() == 2).then_some([forcing]));
                changes.push(json!({"address": address, "mode": "managed", "type": "aws_instance", "provider_name": SOURCE, "change": {"actions": actions, "before": before, "after": after, "after_unknown": unknown, "replace_paths": paths}}));
            };
            match change {
                Change::None => add(&address, &["no-op"], &before, (before.clone(), json!({}))),
                Change::Tags => {
                    let mut after = before.clone();
                    after["tags"]["team"] = json!("other");
                    add(&address, &["update"], &before, (after, json!({})));
                }
                Change::Shift if number + step < OBJECTS => {
                    add(&address, &["delete", "create"], &before, self.wanted(number + step))
                }
                _ => add(&address, &["delete"], &before, (Value::Null, json!({}))),
            }
            if matches!(change, Change::Rename | Change::Switch) {
                add(&self.address(number, change), &["create"], &Value::Null, self.wanted(number));
            }
        }
        let side = |name: &str| {
            let present = changes.iter().filter(|change| !change["change"][name].is_null());
            let resources: Vec<_> = present
                .map(|change| json!({"address": change["address"], "mode": "managed", "type": "aws_instance", "provider_name": SOURCE, "values": change["change"][name]}))
                .collect();
            json!({"root_module": {"resources": resources}})
        };
        let plan = json!({"format_version": "1.2", "planned_values": side("after"), "prior_state": {"values": side("before")}, "resource_changes": changes});
        Ok(serde_json::to_writer(BufWriter::new(File::create(path)?), &plan)?)
    }
}
