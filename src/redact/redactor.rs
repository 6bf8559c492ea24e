//! The secrets that a run is given: credentials in the environment and in backend settings, and `--var` values.

use std::sync::LazyLock;

use serde_json::{Map, Value};

use super::patterns::{find_credentials, mask_by_syntax};
use super::{SecretSet, is_secret_name, mask_secrets};

#[derive(Clone)]
pub struct Redactor {
    secrets: SecretSet,
}

impl Redactor {
    /// Knows the credentials in this process's environment.
    pub fn from_environment() -> Self {
        static FROM_ENVIRONMENT: LazyLock<Redactor> = LazyLock::new(|| {
            let mut redactor = Redactor { secrets: SecretSet::default() };
            for (name, value) in std::env::vars_os() {
                redactor.add_setting(&name.to_string_lossy(), &value.to_string_lossy());
            }
            redactor
        });
        FROM_ENVIRONMENT.clone()
    }

    pub fn from_environment_and_settings(settings: &Map<String, Value>) -> Self {
        let mut redactor = Self::from_environment();
        redactor.add_settings(settings);
        redactor
    }

    /// Adds `value` if `name` is that of a credential, and in any case the credentials inside `value`.
    pub fn add_setting(&mut self, name: &str, value: &str) {
        self.add_text(value, is_secret_name(name));
    }

    pub fn add_settings(&mut self, settings: &Map<String, Value>) {
        for (name, value) in settings {
            self.add_json(value, is_secret_name(name));
        }
    }

    /// Adds `value`, whatever its name and length.
    pub fn add_secret(&mut self, value: &str) {
        self.secrets.insert_any_length(value);
        self.add_text(value, true);
    }

    fn add_json(&mut self, value: &Value, is_secret: bool) {
        match value {
            Value::String(text) => self.add_text(text, is_secret),
            Value::Array(items) => {
                for item in items {
                    self.add_json(item, is_secret);
                }
            }
            Value::Object(members) => {
                for (name, member) in members {
                    self.add_json(member, is_secret || is_secret_name(name));
                }
            }
            _ => {}
        }
    }

    fn add_text(&mut self, text: &str, is_secret: bool) {
        if is_secret && !["true", "false"].contains(&text) {
            self.secrets.insert(text);
            // An error quotes one element of a list or map, without the rest.
            if text.starts_with(['[', '{']) {
                for element in text.split('"').skip(1).step_by(2) {
                    self.secrets.insert(element);
                }
            }
        }
        // Any query parameter of a configured URL may be what authorizes the request.
        if let Some((_, query)) = text.split_once('?').filter(|(start, _)| start.contains("://")) {
            for (_, value) in query.split('&').filter_map(|parameter| parameter.split_once('=')) {
                self.secrets.insert(value);
            }
        }
        // Clients reorder and re-encode the parts of a URL or a connection string.
        for range in find_credentials(text) {
            let credential = text[range].trim_matches(['"', '\'']);
            self.secrets.insert(credential);
            // A URL parser cuts a password at an unescaped delimiter, and quotes the pieces.
            for piece in credential.split(['/', '#', '?', '@', ':']) {
                self.secrets.insert(piece);
            }
        }
    }

    /// Masks only the known values.
    pub fn mask_known_values(&self, text: &str) -> String {
        mask_secrets(text, [&self.secrets])
    }

    /// Masks the known values, and whatever its syntax shows to be a secret.
    pub fn redact(&self, text: &str) -> String {
        mask_by_syntax(&self.mask_known_values(text))
    }
}
