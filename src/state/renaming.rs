//! The ids that one table of names has for the names of another.

use super::{DependencyId, ModuleId, ProviderId, Referent, ResourceId, Spelling, Symbol};

/// Each list goes by the old id.
#[derive(Default)]
pub(super) struct Renaming {
    pub symbols: Vec<Symbol>,
    pub modules: Vec<ModuleId>,
    pub resources: Vec<ResourceId>,
    pub providers: Vec<ProviderId>,
    pub dependencies: Vec<DependencyId>,
}

impl Renaming {
    pub fn symbol(&self, old: Symbol) -> Symbol {
        self.symbols[old.index()]
    }

    pub fn module(&self, old: ModuleId) -> ModuleId {
        self.modules[old.index()]
    }

    pub fn resource(&self, old: ResourceId) -> ResourceId {
        self.resources[old.index()]
    }

    pub fn provider(&self, old: ProviderId) -> ProviderId {
        self.providers[old.index()]
    }

    pub fn dependency(&self, old: DependencyId) -> DependencyId {
        self.dependencies[old.index()]
    }

    pub fn spelling(&self, old: Spelling) -> Spelling {
        match old {
            Spelling::Absolute => Spelling::Absolute,
            Spelling::Bracketed(module) => Spelling::Bracketed(self.module(module)),
            Spelling::Dotted(module) => Spelling::Dotted(self.module(module)),
        }
    }

    pub fn referent(&self, old: Referent) -> Referent {
        match old {
            Referent::Resource(block) => Referent::Resource(self.resource(block)),
            Referent::Member(block, index) => Referent::Member(self.resource(block), index),
            Referent::Splat(block) => Referent::Splat(self.resource(block)),
            Referent::Module(module) => Referent::Module(self.module(module)),
            Referent::Nothing => Referent::Nothing,
        }
    }
}
