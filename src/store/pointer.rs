//! The file in the data directory in which `init` records the backend.

use std::path::Path;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::{DEFAULT_WORKSPACE, POINTER_FILE};
use crate::files;
use crate::json::from_document;
use crate::redact::Redactor;

/// The backends of 0.11 in which a later engine is sure to leave some setting null, such as the `name` or the
/// `prefix` of a `remote` backend's workspaces.
const KINDS_OF_0_11: [&str; 12] = [
    "atlas", "azure", "azurerm", "consul", "etcd", "etcdv3", "gcs", "http", "manta", "remote", "s3", "swift",
];

/// Its settings include credentials, so it has no `Debug`.
#[derive(Clone, Default)]
pub struct Pointer {
    pub kind: String,
    pub settings: Map<String, Value>,
    /// Of the backend block as `init` saw it.
    pub hash: Option<u64>,
    /// Terraform 1.x writes its version and no modules; OpenTofu and old releases do the reverse.
    pub by_recent_terraform: bool,
    /// Only 0.11 and earlier leave out the settings that are not set.
    pub by_0_11: bool,
}

#[derive(Deserialize)]
struct Wire {
    backend: Option<WireBackend>,
    state_store: Option<IgnoredAny>,
    terraform_version: Option<IgnoredAny>,
    modules: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct WireBackend {
    #[serde(rename = "type")]
    kind: String,
    config: Option<Map<String, Value>>,
    #[serde(default)]
    hash: Value,
}

impl Pointer {
    pub fn read(data_directory: &Path) -> Result<Option<Self>> {
        let path = data_directory.join(POINTER_FILE);
        let Some(text) = files::read_text(&path)?.filter(|text| !text.trim().is_empty()) else {
            return Ok(None);
        };
        Self::parse(&text).map_err(|place| {
            anyhow!("{} is damaged ({place}); run `terraform init -reconfigure`", path.display())
        })
    }

    /// None if it names no backend. The error is a place.
    pub fn parse(text: &str) -> Result<Option<Self>, String> {
        let wire: Wire = from_document(text)?;
        let hash = wire.backend.as_ref().and_then(|backend| backend.hash.as_u64());
        let (kind, settings) = match (wire.backend, wire.state_store) {
            (Some(backend), _) if !backend.kind.is_empty() => {
                (backend.kind, backend.config.unwrap_or_default())
            }
            (_, Some(_)) => ("state_store".to_owned(), Map::new()),
            _ => return Ok(None),
        };
        Ok(Some(Self {
            by_recent_terraform: wire.terraform_version.is_some() && wire.modules.is_none(),
            by_0_11: wire.modules.is_some()
                && KINDS_OF_0_11.contains(&&*kind)
                && !settings.values().any(has_null),
            kind,
            settings,
            hash,
        }))
    }

    /// A setting that is neither null nor empty, by its dotted path.
    pub fn get(&self, path: &str) -> Option<&Value> {
        let mut steps = path.split('.');
        let first = self.settings.get(steps.next()?)?;
        steps.try_fold(first, |value, step| value.get(step)).filter(|value| is_set(value))
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.get(path)?.as_str()
    }

    /// The key of a workspace's object in an S3 backend.
    pub fn s3_key(&self, workspace: &str) -> String {
        let key = self.text("key").unwrap_or_default();
        if workspace == DEFAULT_WORKSPACE {
            key.to_owned()
        } else {
            format!("{}{workspace}/{key}", self.s3_workspace_prefix())
        }
    }

    pub fn s3_workspace_prefix(&self) -> String {
        let prefix = self.settings.get("workspace_key_prefix").and_then(Value::as_str).unwrap_or("env:");
        if prefix.is_empty() { String::new() } else { format!("{prefix}/") }
    }

    /// Where a workspace's state lives, for people, and without credentials.
    pub fn location(&self, directory: &Path, workspace: &str) -> String {
        let path =
            |names: &[&str]| names.iter().filter_map(|name| self.text(name)).collect::<Vec<_>>().join("/");
        let place = match &*self.kind {
            "s3" if self.text("bucket").is_some() => {
                return format!("s3://{}/{}", path(&["bucket"]), self.s3_key(workspace));
            }
            "http" => without_credentials(&path(&["address"])),
            "azurerm" => path(&["storage_account_name", "container_name", "key"]),
            "cloud" | "remote" => path(&["hostname", "organization", "workspaces.name"]),
            _ => path(&["bucket", "prefix", "path", "key", "namespace", "schema_name"]),
        };
        let named = if place.is_empty() {
            let directory = directory
                .canonicalize()
                .map_or_else(|_| files::argument(directory), |real| files::file_name(&real));
            format!("the {} state of {directory}", self.kind)
        } else if self.kind == "http" {
            place
        } else {
            format!("{}://{place}", self.kind)
        };
        let named = Redactor::from_environment_and_settings(&self.settings).redact(&named);
        if workspace == DEFAULT_WORKSPACE { named } else { format!("{named} (workspace {workspace})") }
    }
}

fn without_credentials(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    rest.rsplit('@')
        .next()
        .filter(|rest| !rest.is_empty())
        .map(|rest| format!("{scheme}://{rest}"))
        .unwrap_or_default()
}

/// 0.11 stores settings as they were typed, so `true` may be `"true"` or `"1"`.
#[cfg(feature = "s3")]
pub fn spelled(value: &Value) -> String {
    match value.as_str().map_or_else(|| value.to_string(), str::to_owned) {
        text if text == "1" => "true".to_owned(),
        text if text == "0" => "false".to_owned(),
        text => text,
    }
}

/// Each value that is set, by its dotted path.
#[cfg(feature = "s3")]
pub fn flattened<'v>(name: &str, value: &'v Value) -> Vec<(String, &'v Value)> {
    match value {
        Value::Object(members) => {
            members.iter().flat_map(|(inner, value)| flattened(&format!("{name}.{inner}"), value)).collect()
        }
        _ => Vec::from_iter(is_set(value).then(|| (name.to_owned(), value))),
    }
}

fn has_null(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_null),
        Value::Object(members) => members.values().any(has_null),
        other => other.is_null(),
    }
}

fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => members.values().any(is_set),
        Value::Bool(_) | Value::Number(_) => true,
    }
}
