//! What a stored dependency names, in each format's own spelling.

use std::ops::Index;

use super::{Engines, ModuleId, ResourceId, Version};
use crate::address::{Key, Mode, ModulePath, ResourceAddress, Step, is_identifier, steps};
use crate::json::{Kind, Raw};

/// First steps that name a value of the configuration and never a resource.
const VALUE_PREFIXES: [&str; 7] = ["var", "local", "path", "each", "count", "self", "terraform"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spelling {
    /// v4's `dependencies`: absolute, with no keys.
    Absolute,
    /// v4's `depends_on`, which only 0.12 reads: relative to a module, as in `t.n[1]`.
    Bracketed(ModuleId),
    /// v3's `depends_on`: relative to a module, as in `t.n.1` or `t.n.*`.
    Dotted(ModuleId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent {
    /// A resource block.
    Resource(ResourceId),
    /// One member of a counted resource.
    Member(ResourceId, i64),
    /// Every member: v3's `t.n.*`.
    Splat(ResourceId),
    Module(ModuleId),
    /// A local value, a variable or plain nonsense.
    Nothing,
}

pub struct Dependency<'a> {
    pub json: Raw<'a>,
    pub spelling: Spelling,
    /// The best reading, even if engines refuse the spelling.
    pub referent: Referent,
    pub refused_by: Engines,
}

/// Gives an id to what a dependency names, whether or not the state has it.
pub(super) trait Interner: Index<ModuleId, Output = ModulePath> {
    fn module_at(&mut self, path: ModulePath) -> ModuleId;
    fn resource_at(&mut self, address: ResourceAddress) -> ResourceId;
}

impl Referent {
    pub fn block(self) -> Option<ResourceId> {
        match self {
            Self::Resource(block) | Self::Member(block, _) | Self::Splat(block) => Some(block),
            Self::Module(_) | Self::Nothing => None,
        }
    }
}

impl Spelling {
    pub fn field(self) -> &'static str {
        if self == Self::Absolute { "dependencies" } else { "depends_on" }
    }
}

impl<'a> Dependency<'a> {
    pub(super) fn parse(spelling: Spelling, json: Raw<'a>, names: &mut impl Interner) -> Self {
        let scope = match spelling {
            Spelling::Absolute => ModulePath::default(),
            Spelling::Bracketed(module) | Spelling::Dotted(module) => names[module].clone(),
        };
        let text = json.as_str().unwrap_or_default();
        // A refused spelling may still start with a good address.
        let (steps, whole) = match steps(&text) {
            Ok(steps) => (steps, true),
            Err(_) => (steps(before_last_key(&text)).unwrap_or_default(), false),
        };
        let (referent, refused_when_absolute) = read(&steps, &scope, names);
        let refused_by = match spelling {
            _ if !matches!(json.kind(), Kind::String | Kind::Null) => Engines::All,
            Spelling::Absolute if whole => refused_when_absolute,
            Spelling::Absolute => Engines::All,
            Spelling::Bracketed(_) if !whole || steps.contains(&Step::Splat) || !names_are_valid(&steps) => {
                Engines::Before(Version::V0_13)
            }
            Spelling::Bracketed(_) | Spelling::Dotted(_) => Engines::None,
        };
        Self { json, spelling, referent, refused_by }
    }
}

fn before_last_key(text: &str) -> &str {
    text.rsplit_once('[')
        .map_or(text, |(before, _)| before)
        .trim_matches(|character: char| character == '.' || character.is_control())
}

fn names_are_valid(steps: &[Step<'_>]) -> bool {
    steps.iter().all(|step| !matches!(step, Step::Name(name) if !is_identifier(name)))
}

fn read(steps: &[Step<'_>], scope: &ModulePath, names: &mut impl Interner) -> (Referent, Engines) {
    let Some((mut resource, rest)) = ResourceAddress::take(steps) else {
        let (module, _) = ModulePath::take(steps);
        if module.is_root() {
            return (Referent::Nothing, Engines::All);
        }
        return (Referent::Module(names.module_at(scope.join(&module.0).without_keys())), Engines::All);
    };
    let well_formed = rest.is_empty() && resource.has_valid_names();
    let mode = resource.mode;
    if mode == Mode::Managed && VALUE_PREFIXES.contains(&&*resource.type_name) {
        return (
            Referent::Nothing,
            if well_formed { Engines::TerraformSince(Version::V1_10) } else { Engines::All },
        );
    }
    resource.module.0.splice(0..0, scope.0.iter().cloned());
    resource.module.0.iter_mut().for_each(|step| step.key = Key::None);
    let block = names.resource_at(resource);
    let referent = match (rest, Key::from_steps(rest)) {
        ([Step::Splat], _) => Referent::Splat(block),
        (_, Some(Key::Index(index))) => Referent::Member(block, index),
        _ => Referent::Resource(block),
    };
    let refused_by = match mode {
        _ if !well_formed => Engines::All,
        Mode::Ephemeral => Engines::Before(Version::V1_10),
        _ => Engines::None,
    };
    (referent, refused_by)
}
