//! The root module and all that it calls.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Argument, Call, Declaration, Declared, LockFile, Module, Moved, ResourceBlock};
use crate::address::{Address, InstanceAddress, ModulePath, ProviderSource, ResourceAddress};

/// How many `moved` blocks may be chained. Engines refuse a loop of them.
const LONGEST_MOVE_CHAIN: usize = 32;

#[derive(Debug, Default)]
pub struct Configuration {
    /// By the names of the calls that lead to them. A module that was not found is absent.
    pub modules: BTreeMap<Vec<String>, Arc<Module>>,
    pub lock_file: LockFile,
    /// What could not be read or found, each as a clause.
    pub gaps: Vec<String>,
}

/// What the next apply makes of an instance's resource block.
pub enum Fate<'c> {
    /// It stays in the configuration, at this address once `moved` blocks are applied.
    Kept(InstanceAddress, &'c ResourceBlock),
    /// A `removed` block lets go of it without destroying it.
    Forgotten,
    Destroyed,
    Unknown,
}

/// What one `moved` block does to an instance.
pub struct Step<'c> {
    pub block: &'c Moved,
    /// The instance of the module that holds the block.
    pub within: ModulePath,
    pub to: InstanceAddress,
}

impl Configuration {
    pub fn root(&self) -> Option<&Module> {
        self.module(&ModulePath::default()).found()
    }

    pub fn module(&self, path: &ModulePath) -> Declared<&Module> {
        let mut names = Vec::new();
        for step in path.names().map(Some).chain([None]) {
            let Some(module) = self.modules.get(&names) else {
                return Declared::Unknown;
            };
            match step {
                None => return Declared::Yes(module),
                Some(name) if module.calls.contains_key(name) => names.push(name.to_owned()),
                Some(_) => return module.lacks(),
            }
        }
        Declared::Unknown
    }

    pub fn block(&self, resource: &ResourceAddress) -> Declared<&ResourceBlock> {
        match self.module(&resource.module) {
            Declared::Yes(module) => {
                module.resources.get(&resource.local()).map_or(module.lacks(), Declared::Yes)
            }
            Declared::No => Declared::No,
            Declared::Unknown => Declared::Unknown,
        }
    }

    /// Whether a `removed` block has an instance destroyed. None if no such block names it.
    pub fn removal(&self, instance: &InstanceAddress, opentofu: bool) -> Option<bool> {
        let path = instance.resource.module.without_keys().0;
        let with_removals =
            self.ancestry(&instance.resource.module).filter(|(_, module)| !module.removals.is_empty());
        let mut found = with_removals.flat_map(|(depth, module)| {
            let resource = Address::Resource(instance.resource.in_module(ModulePath(path[depth..].to_vec())));
            let calls =
                (depth..path.len()).rev().map(|end| Address::Module(ModulePath(path[depth..=end].to_vec())));
            [resource].into_iter().chain(calls).find_map(|from| module.removals.get(&from))
        });
        // Without a lifecycle block, Terraform destroys and OpenTofu forgets.
        found.next().map(|destroys| destroys.unwrap_or(!opentofu))
    }

    /// Each readable module from the root down to `path`, with its depth.
    pub fn ancestry<'c>(&'c self, path: &ModulePath) -> impl Iterator<Item = (usize, &'c Module)> {
        let names: Vec<_> = path.names().map(str::to_owned).collect();
        (0..=names.len()).map_while(move |depth| Some((depth, &**self.modules.get(&names[..depth])?)))
    }

    /// The call of each step of a path.
    pub fn calls<'c>(&'c self, path: &ModulePath) -> Vec<&'c Call> {
        self.ancestry(path).filter_map(|(depth, module)| module.calls.get(&path.0.get(depth)?.name)).collect()
    }

    /// The moves that take an instance to its final address, unless something blocks them.
    pub fn steps(&self, instance: &InstanceAddress) -> impl Iterator<Item = Step<'_>> {
        std::iter::successors(self.first_step(instance), |step| self.first_step(&step.to))
            .take(LONGEST_MOVE_CHAIN)
    }

    /// Whether some provider's `source` is an expression, so that it may be any provider.
    pub fn has_dynamic_provider_source(&self) -> bool {
        let mut sources = self.modules.values().flat_map(|module| module.required_providers.values());
        sources.any(|source| *source == Argument::Dynamic)
    }

    /// Whether an `import` block has `target` as its literal address. From Terraform 1.16 on, any module may have one.
    pub fn imports(&self, target: &InstanceAddress) -> bool {
        self.ancestry(&target.resource.module)
            .any(|(depth, module)| module.imports.contains(&seen_from(depth, target)))
    }

    /// Whether an `import` block with `for_each` may have `target` as its address.
    pub fn may_import_dynamically(&self, target: &InstanceAddress) -> bool {
        self.ancestry(&target.resource.module).any(|(depth, module)| {
            module.dynamic_imports.contains(&seen_from(depth, target).resource.without_keys())
        })
    }

    pub fn has_moves(&self) -> bool {
        self.modules.values().any(|module| !module.moves.is_empty())
    }

    pub fn fate(&self, instance: &InstanceAddress, opentofu: bool) -> Fate<'_> {
        let instance = self.steps(instance).last().map_or_else(|| instance.clone(), |step| step.to);
        match self.block(&instance.resource) {
            Declared::Yes(block) => Fate::Kept(instance, block),
            Declared::No if self.removal(&instance, opentofu) == Some(false) => Fate::Forgotten,
            Declared::No if self.is_read_down_to(&instance.resource.module) => Fate::Destroyed,
            Declared::No | Declared::Unknown => Fate::Unknown,
        }
    }

    /// An unread file on the way could hold a `moved` block.
    pub fn is_read_down_to(&self, path: &ModulePath) -> bool {
        self.ancestry(path).all(|(_, module)| module.unread.is_empty())
    }

    fn first_step(&self, instance: &InstanceAddress) -> Option<Step<'_>> {
        let path = &instance.resource.module;
        self.ancestry(path).filter(|(_, module)| !module.moves.is_empty()).find_map(|(depth, module)| {
            let (block, mut to) = module.moves.first_for(&seen_from(depth, instance))?;
            let within = ModulePath(path.0[..depth].to_vec());
            to.resource.module = within.join(&to.resource.module.0);
            Some(Step { block, within, to })
        })
    }

    /// The block of an address or, if that is gone or not among the user's own files, the nearest call.
    pub fn declaration(&self, address: &Address) -> Option<&Declaration> {
        let calls = self.calls(address.module());
        if let Some(foreign) = calls.iter().find(|call| !call.is_local()) {
            return Some(&foreign.declaration);
        }
        let block = address.resource().and_then(|resource| self.block(resource).found());
        block.map(|block| &block.declaration).or(calls.last().map(|call| &call.declaration))
    }

    /// What a provider's short name means, going by `required_providers` and then the lock file.
    pub fn provider_named(&self, name: &str) -> Option<ProviderSource> {
        let required =
            self.modules.values().find_map(|module| module.required_providers.get(name)?.as_literal());
        let required =
            required.and_then(|source| ProviderSource::parse(source, self.lock_file.opentofu == Some(true)));
        required.or_else(|| self.lock_file.providers.iter().find(|source| source.name() == name).cloned())
    }
}

fn seen_from(depth: usize, instance: &InstanceAddress) -> InstanceAddress {
    let module = ModulePath(instance.resource.module.0[depth..].to_vec());
    instance.resource.in_module(module).instance(instance.key.clone())
}
