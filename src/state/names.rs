//! Interned names, so that a record costs a few integers and each address is parsed once.

use std::borrow::Cow;
use std::hash::Hash;
use std::ops::Index;

use super::dependency::Interner;
use super::renaming::Renaming;
use super::{Dependency, DependencyId, ModuleId, ProviderId, ResourceId, Spelling, Symbol};
use crate::address::{Key, Mode, ModulePath, ProviderAddress, ResourceAddress};
use crate::json::Raw;

type Set<T> = indexmap::IndexSet<T, foldhash::fast::RandomState>;
type Map<K, V> = indexmap::IndexMap<K, V, foldhash::fast::RandomState>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum StoredKey {
    None,
    Index(i64),
    Name(Symbol),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Resource {
    pub module: ModuleId,
    pub mode: Mode,
    pub type_name: Symbol,
    pub name: Symbol,
}

pub struct Provider<'a> {
    /// Empty if the record names none.
    pub text: Cow<'a, str>,
    pub address: Option<ProviderAddress>,
}

impl Provider<'_> {
    /// Equal for two spellings of one provider configuration.
    pub fn identity(&self) -> Result<&ProviderAddress, &str> {
        self.address.as_ref().ok_or(&self.text)
    }

    /// Whether an engine that loads the one could write the other.
    pub fn is_respelling_of(&self, other: &Provider<'_>) -> bool {
        match (&self.address, &other.address) {
            (Some(a), Some(b)) => {
                (&a.module, &a.alias, &a.key) == (&b.module, &b.alias, &b.key) && a.source.matches(&b.source)
            }
            _ => self.text == other.text,
        }
    }
}

pub struct Names<'a> {
    symbols: Set<Cow<'a, str>>,
    /// Each module and resource, with its counterpart in the configuration, which has no keys.
    modules: Map<ModulePath, ModuleId>,
    resources: Map<Resource, ResourceId>,
    /// By their JSON text.
    providers: Map<&'a str, Provider<'a>>,
    dependencies: Map<(Spelling, &'a str), Dependency<'a>>,
}

fn position<K: Hash + Eq, V>(map: &Map<K, V>, key: &K) -> Option<u32> {
    map.get_index_of(key).map(|index| index as u32)
}

impl<'a> Names<'a> {
    pub(super) fn new() -> Self {
        let mut names = Self {
            symbols: Set::default(),
            modules: Map::from_iter([(ModulePath::default(), ModuleId::ROOT)]),
            resources: Map::default(),
            providers: Map::default(),
            dependencies: Map::default(),
        };
        // The default id stands for "no provider".
        names.provider(Raw("\"\""));
        names
    }

    pub(super) fn symbol(&mut self, text: Cow<'a, str>) -> Symbol {
        Symbol(self.symbols.insert_full(text).0 as u32)
    }

    pub(super) fn module(&mut self, path: ModulePath) -> ModuleId {
        if let Some(index) = position(&self.modules, &path) {
            return ModuleId(index);
        }
        let keyed = path.0.iter().any(|step| step.key != Key::None);
        let block =
            if keyed { self.module(path.without_keys()) } else { ModuleId(self.modules.len() as u32) };
        ModuleId(self.modules.insert_full(path, block).0 as u32)
    }

    pub(super) fn resource(&mut self, resource: Resource) -> ResourceId {
        let module = self.module_block(resource.module);
        let block = if module == resource.module {
            ResourceId(self.resources.len() as u32)
        } else {
            self.resource(Resource { module, ..resource })
        };
        let entry = self.resources.entry(resource);
        let id = ResourceId(entry.index() as u32);
        entry.or_insert(block);
        id
    }

    pub(super) fn provider(&mut self, json: Raw<'a>) -> ProviderId {
        let entry = self.providers.entry(json.0);
        let id = ProviderId(entry.index() as u32);
        entry.or_insert_with(|| Provider { text: json.text(), address: json.text().parse().ok() });
        id
    }

    pub(super) fn dependency(&mut self, spelling: Spelling, json: Raw<'a>) -> DependencyId {
        if let Some(index) = position(&self.dependencies, &(spelling, json.0)) {
            return DependencyId(index);
        }
        let dependency = Dependency::parse(spelling, json, self);
        DependencyId(self.dependencies.insert_full((spelling, json.0), dependency).0 as u32)
    }

    /// Adds the names of another table in their order, which is that of their first appearance.
    pub(super) fn absorb(&mut self, other: Self) -> Renaming {
        let mut new = Renaming {
            symbols: other.symbols.into_iter().map(|text| self.symbol(text)).collect(),
            modules: other.modules.into_keys().map(|path| self.module(path)).collect(),
            providers: other.providers.into_keys().map(|json| self.provider(Raw(json))).collect(),
            ..Renaming::default()
        };
        self.resources.reserve(other.resources.len());
        for Resource { module, mode, type_name, name } in other.resources.into_keys() {
            let (type_name, name) = (new.symbol(type_name), new.symbol(name));
            new.resources.push(self.resource(Resource { module: new.module(module), mode, type_name, name }));
        }
        self.dependencies.reserve(other.dependencies.len());
        for dependency in other.dependencies.into_values() {
            let (spelling, referent) = (new.spelling(dependency.spelling), new.referent(dependency.referent));
            let entry = self.dependencies.entry((spelling, dependency.json.0));
            new.dependencies.push(DependencyId(entry.index() as u32));
            entry.or_insert(Dependency { spelling, referent, ..dependency });
        }
        new
    }

    pub fn resource_ids(&self) -> impl ExactSizeIterator<Item = ResourceId> + use<> {
        (0..self.resources.len() as u32).map(ResourceId)
    }

    pub fn providers(&self) -> impl Iterator<Item = (ProviderId, &Provider<'a>)> {
        (0..).map(ProviderId).zip(self.providers.values())
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &Dependency<'a>> {
        self.dependencies.values()
    }

    fn module_block(&self, module: ModuleId) -> ModuleId {
        self.modules[module.index()]
    }

    /// The resource without its modules' keys, which is what dependencies name.
    pub fn block(&self, resource: ResourceId) -> ResourceId {
        self.resources[resource.index()]
    }

    pub fn address(&self, resource: ResourceId) -> ResourceAddress {
        let resource = self[resource];
        ResourceAddress {
            module: self[resource.module].clone(),
            mode: resource.mode,
            type_name: self[resource.type_name].to_owned(),
            name: self[resource.name].to_owned(),
        }
    }

    pub fn key(&self, key: StoredKey) -> Key {
        match key {
            StoredKey::None => Key::None,
            StoredKey::Index(index) => Key::Index(index),
            StoredKey::Name(name) => Key::Name(self[name].to_owned()),
        }
    }

    pub(super) fn find_symbol(&self, text: &str) -> Option<Symbol> {
        self.symbols.get_index_of(text).map(|index| Symbol(index as u32))
    }

    pub fn find_key(&self, key: &Key) -> Option<StoredKey> {
        Some(match key {
            Key::None => StoredKey::None,
            Key::Index(index) => StoredKey::Index(*index),
            Key::Name(name) => StoredKey::Name(self.find_symbol(name)?),
        })
    }

    pub fn find(&self, resource: Resource) -> Option<ResourceId> {
        position(&self.resources, &resource).map(ResourceId)
    }

    pub fn find_resource(&self, address: &ResourceAddress) -> Option<ResourceId> {
        self.find(Resource {
            module: ModuleId(position(&self.modules, &address.module)?),
            mode: address.mode,
            type_name: self.find_symbol(&address.type_name)?,
            name: self.find_symbol(&address.name)?,
        })
    }
}

impl Interner for Names<'_> {
    fn module_at(&mut self, path: ModulePath) -> ModuleId {
        self.module(path)
    }

    fn resource_at(&mut self, address: ResourceAddress) -> ResourceId {
        let resource = Resource {
            module: self.module(address.module),
            mode: address.mode,
            type_name: self.symbol(address.type_name.into()),
            name: self.symbol(address.name.into()),
        };
        self.resource(resource)
    }
}

impl Index<Symbol> for Names<'_> {
    type Output = str;

    fn index(&self, id: Symbol) -> &str {
        &self.symbols[id.index()]
    }
}

impl Index<ModuleId> for Names<'_> {
    type Output = ModulePath;

    fn index(&self, id: ModuleId) -> &ModulePath {
        self.modules.get_index(id.index()).expect("ids come from this table").0
    }
}

impl Index<ResourceId> for Names<'_> {
    type Output = Resource;

    fn index(&self, id: ResourceId) -> &Resource {
        self.resources.get_index(id.index()).expect("ids come from this table").0
    }
}

impl<'a> Index<ProviderId> for Names<'a> {
    type Output = Provider<'a>;

    fn index(&self, id: ProviderId) -> &Provider<'a> {
        &self.providers[id.index()]
    }
}

impl<'a> Index<DependencyId> for Names<'a> {
    type Output = Dependency<'a>;

    fn index(&self, id: DependencyId) -> &Dependency<'a> {
        &self.dependencies[id.index()]
    }
}
