//! Indexes into the tables of one state.

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(super) u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids!(Symbol, ModuleId, ResourceId, ProviderId, DependencyId, EntryId, ObjectId);

impl ModuleId {
    pub const ROOT: Self = Self(0);
}

impl ObjectId {
    /// The N of `@N`.
    pub fn position(self) -> usize {
        self.index() + 1
    }
}
