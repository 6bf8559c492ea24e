//! Every edit, in the order in which they are applied, so that the order of typing does not matter.

use super::definition::Effect;
use super::{
    DropDependency, DropEmpty, DropField, Flag, Forget, ForgetDeposed, Move, Promote, PruneDependencies,
    Renumber, ReplaceProvider, Restore, SetField, SetLineage, SetProvider, Taint, Untaint, UnwrapField,
};
use crate::address::Selector;
use crate::redact::HIDDEN;

macro_rules! list {
    ($($kind:ident),+ $(,)?) => {
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub enum Edit {
            $($kind($kind)),+
        }

        pub const FLAGS: &[Flag] = &[$($kind::FLAG),+];

        impl Edit {
            pub fn from_flag(name: &str, values: &[&str]) -> Result<Self, String> {
                $(if name == $kind::FLAG.name {
                    return $kind::parse(values).map(Self::$kind);
                })+
                Err("no edit has this name".to_owned())
            }

            /// The flag and its values.
            pub fn args(&self) -> Vec<String> {
                let (name, values) = match self {
                    $(Self::$kind(edit) => ($kind::FLAG.name, edit.values())),+
                };
                [format!("--{name}")].into_iter().chain(values).collect()
            }

            /// What names the records that it works on.
            pub fn selector(&self) -> Option<&Selector> {
                match self {
                    $(Self::$kind(edit) => edit.selector()),+
                }
            }

            pub fn effect(&self) -> &dyn Effect {
                match self {
                    $(Self::$kind(edit) => edit),+
                }
            }
        }

        $(impl From<$kind> for Edit {
            fn from(edit: $kind) -> Self {
                Self::$kind(edit)
            }
        })+
    };
}

list! {
    Forget,
    ForgetDeposed,
    Promote,
    Untaint,
    Taint,
    Renumber,
    Move,
    PruneDependencies,
    DropDependency,
    SetProvider,
    ReplaceProvider,
    DropEmpty,
    DropField,
    SetField,
    UnwrapField,
    SetLineage,
    Restore,
}

impl Edit {
    /// The flag and its values, as a report may repeat them.
    pub fn shown_args(&self, show_values: bool) -> Vec<String> {
        let secret = self.effect().secret().filter(|_| !show_values);
        self.args()
            .into_iter()
            .map(|arg| if Some(&*arg) == secret { HIDDEN.to_owned() } else { arg })
            .collect()
    }
}
