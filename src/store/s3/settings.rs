//! The settings of an S3 backend, if tfdoctor can honour all of them.

use std::path::PathBuf;
use std::time::Duration;

use super::drift;
use crate::files;
use crate::redact::Redactor;
use crate::store::pointer::{Pointer, flattened, spelled};
use crate::store::{Directory, Locking};

/// The settings that say where and how a state is stored.
const OF_THE_STATE: &[&str] = &[
    "bucket",
    "key",
    "workspace_key_prefix",
    "dynamodb_table",
    "lock_table",
    "use_lockfile",
    "encrypt",
    "kms_key_id",
    "acl",
];

/// Those that say how the service is reached.
const OF_THE_CONNECTION: &[&str] = &[
    "region",
    "profile",
    "access_key",
    "secret_key",
    "token",
    "use_legacy_workflow",
    "role_arn",
    "session_name",
    "external_id",
    "assume_role.role_arn",
    "assume_role.session_name",
    "assume_role.external_id",
    "assume_role.duration",
    "assume_role_duration_seconds",
    "endpoint",
    "dynamodb_endpoint",
    "sts_endpoint",
    "iam_endpoint",
    "endpoints.s3",
    "endpoints.dynamodb",
    "endpoints.sts",
    "endpoints.iam",
    "force_path_style",
    "use_path_style",
    "custom_ca_bundle",
    "max_retries",
    "retry_mode",
];

/// What Terragrunt sets once it has assumed a role. The last is an old name of the token.
const KEY_VARIABLES: [&str; 4] =
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"];

/// An id, its secret, and the token of a session.
type Keys = (String, String, Option<String>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Backend,
    /// The region must be found out, and perhaps the locks.
    Url {
        knows_locks: bool,
    },
}

#[derive(Clone)]
pub struct Settings {
    pub backend: Pointer,
    pub timeout: Duration,
    pub origin: Origin,
    /// What relative paths start from.
    directory: PathBuf,
    keys_in_environment: Option<Keys>,
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_untidy(path: &str) -> bool {
    path.split('/').any(|segment| ["", ".", ".."].contains(&segment))
}

fn unsupported(backend: &Pointer) -> Option<String> {
    let mut set = backend.settings.iter().flat_map(|(name, value)| flattened(name, value));
    let found = set.find(|(path, value)| {
        let is_understood = OF_THE_STATE.contains(&&**path) || OF_THE_CONNECTION.contains(&&**path);
        !is_understood && !path.starts_with("skip_") && spelled(value) != "false"
    });
    found
        .map(|(path, _)| path)
        .or_else(|| variable("AWS_SSE_CUSTOMER_KEY").map(|_| "AWS_SSE_CUSTOMER_KEY".to_owned()))
}

impl Settings {
    /// The error says why the engine must be asked instead.
    pub fn of(directory: &Directory, backend: &Pointer, timeout: Duration) -> Result<Self, String> {
        if let Some(change) = drift::since_init(directory, backend) {
            return Err(change);
        }
        if let Some(name) = unsupported(backend) {
            return Err(format!("direct access does not support `{name}`"));
        }
        if backend.text("bucket").and(backend.text("key")).is_none() {
            return Err("the backend has no bucket or no key".to_owned());
        }
        // Engines tidy such a path, each release in its own way.
        if ["key", "workspace_key_prefix"].iter().filter_map(|name| backend.text(name)).any(is_untidy) {
            return Err("its key has an empty, `.` or `..` segment".to_owned());
        }
        let mut by_terragrunt = directory.unit.iter().flat_map(|unit| unit.engine.own_variables());
        let concerns_aws = |name: &&str| name.starts_with("AWS_") || name.to_lowercase().ends_with("_proxy");
        if let Some(name) = by_terragrunt.find(|name| concerns_aws(name) && !KEY_VARIABLES.contains(name)) {
            return Err(format!("Terragrunt sets `{name}`"));
        }
        let [id, secret, token, _] = KEY_VARIABLES.map(|name| directory.variable(name));
        let settings = Self {
            backend: backend.clone(),
            timeout,
            origin: Origin::Backend,
            directory: directory.path.clone(),
            keys_in_environment: id.zip(secret).map(|(id, secret)| (id, secret, token)),
        };
        let is_torn = settings.keys_in_environment.is_some() && backend.text("profile").is_some();
        if is_torn && settings.environment_outranks_profile().is_none() {
            return Err(
                "releases differ on whether `profile` outranks the keys in the environment".to_owned()
            );
        }
        Ok(settings)
    }

    /// The SDK finds all else in the environment.
    pub fn of_url(bucket: &str, locking: &[Locking], timeout: Duration) -> Self {
        let locks = locking.iter().filter_map(|lock| match lock {
            Locking::File => Some(("use_lockfile", true.into())),
            Locking::Table(table) => Some(("dynamodb_table", table.as_str().into())),
            Locking::None => None,
        });
        let settings =
            locks.chain([("bucket", bucket.into())]).map(|(name, value)| (name.to_owned(), value)).collect();
        let backend = Pointer { kind: "s3".to_owned(), settings, ..Pointer::default() };
        let origin = Origin::Url { knows_locks: !locking.is_empty() };
        Self { backend, timeout, origin, directory: ".".into(), keys_in_environment: None }
    }

    /// The first of these settings that is set.
    pub fn text(&self, paths: &[&str]) -> Option<String> {
        paths.iter().find_map(|path| self.backend.text(path)).map(str::to_owned)
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.backend.get(name).is_some_and(|value| spelled(value) == "true")
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        self.backend.get(name).and_then(|value| value.as_u64().or_else(|| value.as_str()?.parse().ok()))
    }

    pub fn redactor(&self) -> Redactor {
        let mut redactor = Redactor::from_environment_and_settings(&self.backend.settings);
        if let Some((_, secret_key, session_token)) = &self.keys_in_environment {
            redactor.add_secret(secret_key);
            redactor.add_secret(session_token.as_deref().unwrap_or_default());
        }
        redactor
    }

    pub fn ca_bundle(&self) -> Option<PathBuf> {
        let path = self.text(&["custom_ca_bundle"]).or_else(|| variable("AWS_CA_BUNDLE"))?;
        Some(files::join(&self.directory, path))
    }

    /// It does up to 1.5, which has no `endpoints`. 1.6 and 1.7 have a setting for it, with opposite defaults.
    fn environment_outranks_profile(&self) -> Option<bool> {
        let settings = &self.backend.settings;
        settings
            .get("use_legacy_workflow")
            .map_or(Some(!settings.contains_key("endpoints")), |value| value.as_bool())
    }

    /// None leaves it to the profile, or to the SDK's own search.
    pub fn keys(&self) -> Option<Keys> {
        let own = self.text(&["access_key"]).zip(self.text(&["secret_key"]));
        let is_outranked =
            self.backend.text("profile").is_some() && self.environment_outranks_profile() != Some(true);
        own.map(|(id, secret)| (id, secret, self.text(&["token"])))
            .or_else(|| self.keys_in_environment.clone().filter(|_| !is_outranked))
    }

    /// Equal for settings that can share a client. It holds secrets.
    pub fn connection(&self) -> String {
        let values: Vec<_> = OF_THE_CONNECTION.iter().map(|path| self.backend.get(path)).collect();
        let bucket = self.text(&["bucket"]).filter(|_| self.origin != Origin::Backend);
        serde_json::json!([values, bucket, self.keys(), self.ca_bundle().as_deref().map(files::argument)])
            .to_string()
    }
}
