//! The configuration as a plan records it: which blocks exist, and what each argument reads.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::address::{Address, Mode, ModulePath, ResourceAddress};
use crate::json::Raw;

/// Bounds the way through variables and outputs.
const MOST_REFERENCES: usize = 256;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Blocks {
    provider_config: HashMap<String, Provider>,
    root_module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Provider {
    alias: Option<String>,
    expressions: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module {
    #[serde(deserialize_with = "by_address")]
    resources: HashMap<String, Block>,
    module_calls: HashMap<String, Call>,
    outputs: HashMap<String, Box<RawValue>>,
    variables: HashMap<String, Variable>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Variable {
    sensitive: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Call {
    expressions: Option<Box<RawValue>>,
    #[serde(alias = "for_each_expression")]
    count_expression: Option<Box<RawValue>>,
    module: Module,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Block {
    address: String,
    provider_config_key: String,
    #[serde(alias = "for_each_expression")]
    count_expression: Option<Box<RawValue>>,
    expressions: Option<Box<RawValue>>,
}

fn by_address<'d, D: Deserializer<'d>>(deserializer: D) -> Result<HashMap<String, Block>, D::Error> {
    let blocks = Vec::<Block>::deserialize(deserializer)?.into_iter();
    Ok(blocks.map(|mut block| (std::mem::take(&mut block.address), block)).collect())
}

impl Block {
    /// The names that its `count` or `for_each` reads.
    pub fn repeated_over(&self) -> Vec<String> {
        references(Raw::of(self.count_expression.as_deref())).collect()
    }

    /// The expression of an argument, or null if the block does not set it.
    pub fn argument(&self, name: &str) -> Raw<'_> {
        Raw::of(self.expressions.as_deref()).get(name)
    }
}

/// The names that an expression, or a nested block, reads.
fn references(expression: Raw<'_>) -> impl Iterator<Item = String> {
    let leaves = expression.leaves().into_iter();
    let names = leaves.filter(|(path, _)| path.rsplit('.').nth(1) == Some("references"));
    names.map(|(_, name)| name.text().into_owned())
}

impl Blocks {
    fn module<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Option<&Module> {
        names
            .into_iter()
            .try_fold(&self.root_module, |module, name| Some(&module.module_calls.get(name)?.module))
    }

    pub fn has_call(&self, path: &ModulePath) -> bool {
        self.module(path.names()).is_some()
    }

    /// The names that the `count` or `for_each` of a call reads.
    pub fn repeated_over(&self, path: &ModulePath) -> Vec<String> {
        let call = path.0.split_last().and_then(|(call, parents)| {
            self.module(parents.iter().map(|step| &*step.name))?.module_calls.get(&call.name)
        });
        references(Raw::of(call.and_then(|call| call.count_expression.as_deref()))).collect()
    }

    pub fn block(&self, resource: &ResourceAddress) -> Option<&Block> {
        self.module(resource.module.names())?.resources.get(&[&*resource.type_name, &resource.name].join("."))
    }

    /// The provider configuration of a resource's block, such as `aws.east`.
    pub fn provider_key(&self, resource: &ResourceAddress) -> Option<&str> {
        self.block(resource).map(|block| &*block.provider_config_key)
    }

    pub fn alias(&self, block: &Block) -> Option<&str> {
        self.provider_config.get(&block.provider_config_key)?.alias.as_deref()
    }

    /// The expression of a setting of a block's provider configuration.
    pub fn provider_setting(&self, block: &Block, name: &str) -> Raw<'_> {
        let provider = self.provider_config.get(&block.provider_config_key);
        Raw::of(provider.and_then(|provider| provider.expressions.as_deref())).get(name)
    }

    pub(super) fn sensitive_variables(&self) -> impl Iterator<Item = &String> {
        self.root_module.variables.iter().filter(|(_, variable)| variable.sensitive).map(|(name, _)| name)
    }

    /// The resource blocks that an argument reads, also through module inputs and outputs. Plans do not
    /// record local values.
    pub fn read_by(&self, resource: &ResourceAddress, argument: &str) -> BTreeSet<ResourceAddress> {
        let start = self.block(resource).map_or(Raw::NULL, |block| block.argument(argument));
        let mut pending = vec![(resource.module.without_keys(), start)];
        let (mut found, mut seen) = (BTreeSet::new(), BTreeSet::new());
        while let Some((path, expression)) = pending.pop().filter(|_| seen.len() < MOST_REFERENCES) {
            for name in references(expression).filter(|name| seen.insert((path.clone(), name.clone()))) {
                match self.follow(&path, &name) {
                    Some(further) => pending.push(further),
                    None => found.extend(self.resource_named(&path, &name)),
                }
            }
        }
        found
    }

    /// The expression behind `var.NAME` or `module.CALL.OUTPUT`, with its module.
    fn follow(&self, path: &ModulePath, name: &str) -> Option<(ModulePath, Raw<'_>)> {
        if let Some(variable) = name.strip_prefix("var.") {
            let (call, parents) = path.0.split_last()?;
            let parent = ModulePath(parents.to_vec());
            let arguments = self.module(parent.names())?.module_calls.get(&call.name)?.expressions.as_deref();
            return Some((parent, Raw::of(arguments).get(variable)));
        }
        let (call, output) = name.rsplit_once('.')?;
        let Address::Module(call) = call.parse().ok()? else { return None };
        let child = path.join(&call.without_keys().0);
        let expression = Raw(self.module(child.names())?.outputs.get(output)?.get());
        Some((child, expression))
    }

    fn resource_named(&self, path: &ModulePath, name: &str) -> Option<ResourceAddress> {
        let resource = name.parse::<Address>().ok()?.resource()?.in_module(path.clone());
        Some(resource).filter(|resource| resource.mode == Mode::Managed && self.block(resource).is_some())
    }
}
