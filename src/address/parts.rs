//! Modules, resources and instances, and how they move.

use std::cmp::Ordering;

use super::identifier::{is_identifier, to_identifier};

/// What `count` or `for_each` adds to a resource or a module call.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    #[default]
    None,
    Index(i64),
    Name(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModuleStep {
    pub name: String,
    pub key: Key,
}

/// A module instance. The root module has no steps.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ModulePath(pub Vec<ModuleStep>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    Managed,
    Data,
    /// Never stored, but named by dependencies.
    Ephemeral,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceAddress {
    pub module: ModulePath,
    pub mode: Mode,
    pub type_name: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstanceAddress {
    pub resource: ResourceAddress,
    pub key: Key,
}

/// A resource and its instance without a key are spelled alike; such text is read as the resource.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    Module(ModulePath),
    Resource(ResourceAddress),
    Instance(InstanceAddress),
}

impl ModulePath {
    pub fn from_names(names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let step = |name: String| ModuleStep { name, key: Key::None };
        Self(names.into_iter().map(|name| step(name.into())).collect())
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|step| step.name.as_str())
    }

    /// The module as the configuration sees it.
    pub fn without_keys(&self) -> Self {
        Self::from_names(self.names())
    }

    /// The call that one of its steps is an instance of.
    pub fn call_at(&self, depth: usize) -> Self {
        let mut call = Self(self.0[..=depth].to_vec());
        call.0[depth].key = Key::None;
        call
    }

    pub fn join(&self, below: &[ModuleStep]) -> Self {
        Self([&self.0, below].concat())
    }

    /// Whether `other` is this module or lies below it. An absent last key means every instance.
    pub fn contains(&self, other: &Self) -> bool {
        let Some((last, parents)) = self.0.split_last() else {
            return true;
        };
        other.0.starts_with(parents)
            && other
                .0
                .get(parents.len())
                .is_some_and(|step| step.name == last.name && (last.key == Key::None || last.key == step.key))
    }

    /// Where this module ends up when `from` moves to `to`, as in a `moved` block.
    pub fn moved(&self, from: &Self, to: &Self) -> Option<Self> {
        let (from_call, to_call) = (from.0.last()?, to.0.last()?);
        let call = self.0.get(from.0.len() - 1).filter(|_| from.contains(self))?;
        let mut moved = to.join(&self.0[from.0.len()..]);
        moved.0[to.0.len() - 1].key = call.key.moved(&from_call.key, &to_call.key)?;
        Some(moved)
    }
}

impl Key {
    fn moved(&self, from: &Self, to: &Self) -> Option<Self> {
        match (from, to) {
            (Self::None, Self::None) => Some(self.clone()),
            _ => (self == from).then(|| to.clone()),
        }
    }
}

impl Mode {
    /// The spelling of the `mode` field.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Managed => "managed",
            Self::Data => "data",
            Self::Ephemeral => "ephemeral",
        }
    }
}

impl ResourceAddress {
    pub fn instance(&self, key: Key) -> InstanceAddress {
        InstanceAddress { resource: self.clone(), key }
    }

    pub fn in_module(&self, module: ModulePath) -> Self {
        Self { module, ..self.clone() }
    }

    /// The resource block, which is what dependencies name.
    pub fn without_keys(&self) -> Self {
        self.in_module(self.module.without_keys())
    }

    /// The address as seen from inside its own module.
    pub fn local(&self) -> Self {
        self.in_module(ModulePath::default())
    }

    pub fn has_valid_names(&self) -> bool {
        self.module.names().chain([&*self.type_name, &*self.name]).all(is_identifier)
    }

    /// The nearest address that every engine accepts.
    pub fn with_valid_names(&self) -> Self {
        let mut valid = self.clone();
        let modules = valid.module.0.iter_mut().map(|step| &mut step.name);
        for name in modules.chain([&mut valid.type_name, &mut valid.name]) {
            *name = to_identifier(name);
        }
        valid
    }
}

impl InstanceAddress {
    /// None for a data source, and for what is no address.
    pub fn managed(text: &str) -> Option<Self> {
        text.parse::<Self>().ok().filter(|instance| instance.resource.mode == Mode::Managed)
    }

    /// Where this instance ends up when `from` moves to `to`, as in a `moved` block.
    pub fn moved(&self, from: &Address, to: &Address) -> Option<Self> {
        match (from, to) {
            (Address::Module(from), Address::Module(to)) => {
                let module = self.resource.module.moved(from, to)?;
                Some(self.resource.in_module(module).instance(self.key.clone()))
            }
            _ if from.resource() == Some(&self.resource) => {
                Some(to.resource()?.instance(self.key.moved(from.key(), to.key())?))
            }
            _ => None,
        }
    }
}

impl Address {
    pub fn contains(&self, instance: &InstanceAddress) -> bool {
        match self {
            Self::Module(module) => module.contains(&instance.resource.module),
            Self::Resource(resource) => *resource == instance.resource,
            Self::Instance(own) => own == instance,
        }
    }

    pub fn module(&self) -> &ModulePath {
        match self {
            Self::Module(module) => module,
            Self::Resource(resource) | Self::Instance(InstanceAddress { resource, .. }) => &resource.module,
        }
    }

    /// The same address as seen from the root, if it is written inside `module`.
    pub fn within(&self, module: &ModulePath) -> Self {
        let path = module.join(&self.module().0);
        match self {
            Self::Module(_) => Self::Module(path),
            Self::Resource(resource) => resource.in_module(path).into(),
            Self::Instance(instance) => {
                instance.resource.in_module(path).instance(instance.key.clone()).into()
            }
        }
    }

    /// The resource block or module call.
    pub fn without_keys(&self) -> Self {
        match self.resource() {
            Some(resource) => resource.without_keys().into(),
            None => Self::Module(self.module().without_keys()),
        }
    }

    /// None for a module.
    pub fn resource(&self) -> Option<&ResourceAddress> {
        match self {
            Self::Module(_) => None,
            Self::Resource(resource) | Self::Instance(InstanceAddress { resource, .. }) => Some(resource),
        }
    }

    pub fn key(&self) -> &Key {
        match self {
            Self::Instance(instance) => &instance.key,
            Self::Module(_) | Self::Resource(_) => &Key::None,
        }
    }

    /// The instance that is spelled like this address.
    pub fn instance(&self) -> Option<InstanceAddress> {
        Some(self.resource()?.instance(self.key().clone()))
    }
}

/// Modules first; then each resource, followed by its instances.
impl Ord for Address {
    fn cmp(&self, other: &Self) -> Ordering {
        let is_instance = |address: &Self| matches!(address, Self::Instance(_));
        (self.resource(), self.module(), is_instance(self), self.key()).cmp(&(
            other.resource(),
            other.module(),
            is_instance(other),
            other.key(),
        ))
    }
}

impl PartialOrd for Address {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<InstanceAddress> for Address {
    fn from(instance: InstanceAddress) -> Self {
        Self::Instance(instance)
    }
}

impl From<ResourceAddress> for Address {
    fn from(resource: ResourceAddress) -> Self {
        Self::Resource(resource)
    }
}
