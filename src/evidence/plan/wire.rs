//! The parts of plan JSON that are read. Values stay raw until a rule asks for them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::blocks::Blocks;
use crate::address::{InstanceAddress, Key};
use crate::json::Raw;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wire<'a> {
    pub format_version: Option<IgnoredAny>,
    pub planned_values: Option<IgnoredAny>,
    #[serde(borrow)]
    pub variables: BTreeMap<String, &'a RawValue>,
    pub resource_changes: Option<Vec<WireResource<'a>>>,
    pub resource_drift: Vec<WireResource<'a>>,
    pub prior_state: WireState<'a>,
    pub configuration: Option<Blocks>,
    pub terraform_version: Option<String>,
    pub errored: Option<bool>,
    /// False for a plan with `-target`. Only Terraform writes this, from 1.8 on.
    pub complete: Option<bool>,
    /// Only Terraform writes this, from 1.8 on.
    pub applyable: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub struct WireResource<'a> {
    #[serde(borrow)]
    pub address: Cow<'a, str>,
    pub previous_address: Option<String>,
    pub deposed: Option<String>,
    #[serde(borrow)]
    pub action_reason: Option<&'a str>,
    #[serde(borrow)]
    pub change: WireChange<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WireChange<'a> {
    #[serde(borrow)]
    pub actions: Vec<&'a str>,
    pub before: Option<&'a RawValue>,
    pub after: Option<&'a RawValue>,
    pub after_unknown: Option<&'a RawValue>,
    pub before_sensitive: Option<&'a RawValue>,
    pub after_sensitive: Option<&'a RawValue>,
    pub before_identity: Option<&'a RawValue>,
    pub replace_paths: Option<&'a RawValue>,
    pub importing: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WireState<'a> {
    #[serde(borrow)]
    pub values: WireValues<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WireValues<'a> {
    #[serde(borrow)]
    pub root_module: WireModule<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct WireModule<'a> {
    pub address: Option<String>,
    #[serde(borrow)]
    pub resources: Vec<WirePrior<'a>>,
    pub child_modules: Vec<WireModule<'a>>,
}

#[derive(Deserialize)]
pub struct WirePrior<'a> {
    #[serde(borrow)]
    pub address: Cow<'a, str>,
    #[serde(borrow)]
    pub index: Option<&'a RawValue>,
    #[serde(borrow)]
    pub values: Option<WireId<'a>>,
}

impl WirePrior<'_> {
    /// Terraform 0.12 leaves the module and the instance key out of `address`. Returns `None` for a data source.
    pub fn parse_address(&self, module: &WireModule<'_>) -> Option<InstanceAddress> {
        let mut address = match &module.address {
            Some(module) if !self.address.starts_with("module.") => {
                InstanceAddress::managed(&format!("{module}.{}", self.address))?
            }
            _ => InstanceAddress::managed(&self.address)?,
        };
        if address.key == Key::None {
            let index = Raw::of(self.index);
            if let Some(name) = index.as_str() {
                address.key = Key::Name(name.into());
            } else if let Ok(number) = index.0.parse() {
                address.key = Key::Index(number);
            }
        }
        Some(address)
    }
}

#[derive(Deserialize)]
pub struct WireId<'a> {
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
}
