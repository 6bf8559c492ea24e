//! Addresses of provider configurations.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use super::{AddressError, Key, ModulePath, Step, is_identifier, steps};

const TERRAFORM_REGISTRY: &str = "registry.terraform.io";
const OPENTOFU_REGISTRY: &str = "registry.opentofu.org";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ProviderSource {
    /// `provider.null`, as written up to 0.12.
    Unqualified(String),
    Qualified {
        host: String,
        namespace: String,
        name: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderAddress {
    pub module: ModulePath,
    pub source: ProviderSource,
    pub alias: Option<String>,
    /// Set by OpenTofu's `for_each` on providers.
    pub key: Key,
}

impl ProviderSource {
    /// Reads `[[HOST/]NAMESPACE/]NAME` with the defaults of the given engine.
    pub fn parse(text: &str, opentofu: bool) -> Option<Self> {
        let registry = if opentofu { OPENTOFU_REGISTRY } else { TERRAFORM_REGISTRY };
        let text = text.to_lowercase();
        let (host, namespace, name) = match *text.split('/').collect::<Vec<_>>() {
            ["terraform"] => ("terraform.io", "builtin", "terraform"),
            [name] => (registry, "hashicorp", name),
            [namespace, name] => (registry, namespace, name),
            [host, namespace, name] => (host, namespace, name),
            _ => return None,
        };
        let is_label = |part: &str| {
            !part.is_empty()
                && part.trim_matches('-') == part
                && part.chars().all(|character| character.is_alphanumeric() || character == '-')
        };
        // Terraform allows underscores in a namespace from 1.16 on.
        let is_namespace = namespace == "-" || is_label(&namespace.replace('_', "-"));
        let valid = host.split(['.', ':']).all(is_label) && is_namespace;
        (valid && is_label(name)).then(|| Self::Qualified {
            host: host.to_owned(),
            namespace: namespace.to_owned(),
            name: name.to_owned(),
        })
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Unqualified(name) | Self::Qualified { name, .. } => name,
        }
    }

    /// Whether the namespace is unknown, which stops `init` from 0.14 on.
    pub fn is_legacy(&self) -> bool {
        !matches!(self, Self::Qualified { namespace, .. } if namespace != "-")
    }

    pub fn has_underscore_in_namespace(&self) -> bool {
        matches!(self, Self::Qualified { namespace, .. } if namespace.contains('_'))
    }

    pub fn is_built_in(&self) -> bool {
        matches!(self, Self::Qualified { namespace, .. } if namespace == "builtin")
    }

    pub fn is_from_opentofu(&self) -> bool {
        matches!(self, Self::Qualified { host, .. } if host == OPENTOFU_REGISTRY)
    }

    /// Equality that allows for the two public registries and for legacy spellings.
    pub fn matches(&self, other: &Self) -> bool {
        self.name() == other.name()
            && match (self, other) {
                (Self::Qualified { namespace: a, .. }, Self::Qualified { namespace: b, .. }) => {
                    a == b || a == "-" || b == "-"
                }
                _ => true,
            }
    }
}

/// Without the host, if that is a public registry.
impl Display for ProviderSource {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unqualified(name) => f.write_str(name),
            Self::Qualified { host, namespace, name }
                if [TERRAFORM_REGISTRY, OPENTOFU_REGISTRY].contains(&&**host) =>
            {
                write!(f, "{namespace}/{name}")
            }
            Self::Qualified { host, namespace, name } => write!(f, "{host}/{namespace}/{name}"),
        }
    }
}

impl ProviderAddress {
    pub fn in_root(source: ProviderSource, alias: Option<String>) -> Self {
        Self { module: ModulePath::default(), source, alias, key: Key::None }
    }
}

impl FromStr for ProviderAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        const SHAPE: AddressError = AddressError(
            "a provider is written provider[\"HOST/NAMESPACE/NAME\"] or, up to 0.12, provider.NAME, \
             with an optional .ALIAS",
        );
        let steps = steps(text)?;
        let (module, rest) = ModulePath::take(&steps);
        let (source, rest) = match rest {
            [Step::Name("provider"), Step::Name(name), rest @ ..] if is_identifier(name) => {
                (ProviderSource::Unqualified((*name).to_owned()), rest)
            }
            [Step::Name("provider"), Step::Key(Key::Name(source)), rest @ ..] => {
                (ProviderSource::parse(source, false).ok_or(SHAPE)?, rest)
            }
            _ => return Err(SHAPE),
        };
        let (alias, key) = match rest {
            [] => (None, Key::None),
            [Step::Name(alias)] => (Some(*alias), Key::None),
            [Step::Name(alias), Step::Key(key)] => (Some(*alias), key.clone()),
            _ => return Err(SHAPE),
        };
        if !module.names().chain(alias).all(is_identifier) {
            return Err(SHAPE);
        }
        Ok(Self { module, source, alias: alias.map(str::to_owned), key })
    }
}

impl Display for ProviderAddress {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        match &self.source {
            ProviderSource::Unqualified(name) => write!(f, "provider.{name}")?,
            ProviderSource::Qualified { host, namespace, name } => {
                write!(f, "provider[\"{host}/{namespace}/{name}\"]")?;
            }
        }
        match &self.alias {
            Some(alias) => write!(f, ".{alias}{}", self.key),
            None => Ok(()),
        }
    }
}
