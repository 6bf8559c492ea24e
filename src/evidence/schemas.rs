//! The output of `providers schema -json`. A type's schema is decoded only when a state uses it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use anyhow::{Result, anyhow, ensure};
use foldhash::HashMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::address::{Mode, ProviderSource};
use crate::json::{Raw, from_document};
use crate::state::cty::Type;

pub struct Schemas(Vec<(ProviderSource, ProviderSchemas)>);

#[derive(Deserialize)]
struct Wire {
    format_version: Option<String>,
    provider_schemas: Option<BTreeMap<String, ProviderSchemas>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProviderSchemas {
    resource_schemas: HashMap<String, TypeSchema>,
    data_source_schemas: HashMap<String, TypeSchema>,
    resource_identity_schemas: HashMap<String, Box<RawValue>>,
}

#[derive(Deserialize)]
#[serde(transparent)]
struct TypeSchema {
    json: Box<RawValue>,
    #[serde(skip)]
    sensitive_names: OnceLock<BTreeSet<String>>,
}

pub struct Schema {
    pub version: u64,
    pub attributes: Type,
    /// The version and type of the identity, if the resource type has one.
    pub identity: Option<(u64, Type)>,
}

pub struct IdentityPart {
    pub name: String,
    /// Whether an import cannot do without it.
    pub is_required: bool,
}

pub enum Lookup {
    /// The file does not describe this provider.
    UnknownProvider,
    UnknownType,
    Found(Schema),
}

impl ProviderSchemas {
    fn of_type(&self, mode: Mode, type_name: &str) -> Option<&TypeSchema> {
        if mode == Mode::Data { &self.data_source_schemas } else { &self.resource_schemas }.get(type_name)
    }
}

impl Schemas {
    pub fn parse(text: &str) -> Result<Self> {
        const EXPECTED: &str = "this is not the output of `terraform providers schema -json`";
        let wire: Wire = from_document(text).map_err(|place| anyhow!("{EXPECTED} ({place})"))?;
        let providers = wire.provider_schemas.unwrap_or_default();
        ensure!(
            wire.format_version.is_some() && !providers.is_empty(),
            "{EXPECTED}, or it lists no provider"
        );
        let source = |name: String| match ProviderSource::parse(&name, false) {
            Some(source) if name.contains('/') => source,
            _ => ProviderSource::Unqualified(name),
        };
        Ok(Self(providers.into_iter().map(|(name, schemas)| (source(name), schemas)).collect()))
    }

    fn provider(&self, provider: &ProviderSource) -> Option<&ProviderSchemas> {
        let exact = self.0.iter().find(|(source, _)| source == provider);
        exact
            .or_else(|| self.0.iter().find(|(source, _)| source.matches(provider)))
            .map(|(_, schemas)| schemas)
    }

    pub fn describes(&self, provider: &ProviderSource) -> bool {
        self.provider(provider).is_some()
    }

    /// The names of a type's sensitive attributes, at any depth.
    pub fn sensitive_names(
        &self,
        provider: &ProviderSource,
        mode: Mode,
        type_name: &str,
    ) -> &BTreeSet<String> {
        static NONE: BTreeSet<String> = BTreeSet::new();
        let Some(schema) = self.provider(provider).and_then(|schemas| schemas.of_type(mode, type_name))
        else {
            return &NONE;
        };
        schema.sensitive_names.get_or_init(|| {
            Raw(schema.json.get())
                .marked_paths()
                .into_iter()
                .filter_map(|path| Some(path.strip_suffix(".sensitive")?.rsplit('.').next()?.to_owned()))
                .collect()
        })
    }

    /// For an object that no state names the provider of.
    pub fn identity_parts(&self, type_name: &str) -> Option<Vec<IdentityPart>> {
        let identity =
            self.0.iter().find_map(|(_, schemas)| schemas.resource_identity_schemas.get(type_name))?;
        let parts = Raw(identity.get()).get("attributes").members().into_iter().map(|(name, part)| {
            IdentityPart { name: name.into_owned(), is_required: part.get("required_for_import").is_true() }
        });
        Some(parts.collect())
    }

    pub fn find(&self, provider: &ProviderSource, mode: Mode, type_name: &str) -> Lookup {
        let Some(schemas) = self.provider(provider) else {
            return Lookup::UnknownProvider;
        };
        let Some(schema) = schemas.of_type(mode, type_name).map(|schema| Raw(schema.json.get())) else {
            return Lookup::UnknownType;
        };
        let version = |schema: Raw<'_>| schema.get("version").as_u64().unwrap_or(0);
        let identity = schemas.resource_identity_schemas.get(type_name).map(|identity| Raw(identity.get()));
        Lookup::Found(Schema {
            version: version(schema),
            attributes: block_type(schema.get("block"), NESTING_LIMIT),
            identity: identity.map(|identity| (version(identity), block_type(identity, NESTING_LIMIT))),
        })
    }
}

const NESTING_LIMIT: usize = 32;

fn block_type(block: Raw<'_>, depth: usize) -> Type {
    let Some(depth) = depth.checked_sub(1) else {
        return Type::Unjudged;
    };
    let nested = |nesting: Raw<'_>, inner: Raw<'_>| match (
        &*nesting.get("nesting_mode").text(),
        block_type(inner, depth),
    ) {
        ("list" | "set", inner) => Type::List(Box::new(inner)),
        ("map", inner) => Type::Map(Box::new(inner)),
        (_, inner) => inner,
    };
    let attributes = block.get("attributes").members().into_iter().map(|(name, attribute)| {
        let nested_type = attribute.get("nested_type");
        let own = || Type::parse(attribute.get("type")).unwrap_or(Type::Unjudged);
        (name.into_owned(), if nested_type.is_null() { own() } else { nested(nested_type, nested_type) })
    });
    let blocks = block.get("block_types").members().into_iter().map(|(name, block)| {
        // A list or map of blocks with a dynamic attribute is itself stored as dynamic.
        let dynamic = block.0.contains("\"dynamic\"");
        (name.into_owned(), if dynamic { Type::Unjudged } else { nested(block, block.get("block")) })
    });
    Type::Object(attributes.chain(blocks).collect())
}
