//! Has OpenTofu encrypt the copy of a state and its saved plan, under a key that only this run has.
//!
//! A saved plan holds the state, and lies in the clear unless plans are encrypted too. What `TF_ENCRYPTION` says of
//! either outranks the configuration, so the user's own keys are not needed.

use anyhow::{Context, Result, ensure};
use hcl_edit::structure::Body;
use serde_json::{Value, json};

use crate::buffer::Buffer;
use crate::engine::Engine;
use crate::engine::scratch::Scratch;
use crate::store::encryption::{self, SETTINGS};

/// The cheapest derivation that OpenTofu takes. The passphrase is random, so more would add nothing.
const ITERATIONS: u32 = 200_000;
const HASH: &str = "sha256";

const TARGETS: [&str; 2] = ["state", "plan"];

pub struct Key {
    passphrase: String,
}

impl Key {
    pub fn new() -> Self {
        Self { passphrase: uuid::Uuid::new_v4().to_string() }
    }

    /// The user's other settings stay, since `terraform_remote_state` may need them.
    pub fn impose(&self, engine: Engine) -> Result<Engine> {
        let users = engine.variable(SETTINGS).unwrap_or_default();
        let settings = if users.trim_start().starts_with('{') {
            self.within_json(&users)
        } else {
            self.within_hcl(&users)
        };
        // A parser's error would quote a passphrase.
        let settings = settings.ok().with_context(|| format!("{SETTINGS} cannot be read"))?;
        Ok(engine.with_variable(SETTINGS, Some(&settings)))
    }

    fn within_hcl(&self, users: &str) -> Result<String> {
        let mut body: Body = users.parse()?;
        TARGETS.iter().for_each(|target| _ = body.remove_blocks(target));
        let (passphrase, targets) = (
            &self.passphrase,
            TARGETS.map(|target| format!("{target} {{ method = method.aes_gcm.tfdoctor }}\n")),
        );
        Ok(format!(
            "{body}\nkey_provider \"pbkdf2\" \"tfdoctor\" {{\npassphrase = \"{passphrase}\"\niterations = {ITERATIONS}\n\
             hash_function = \"{HASH}\"\n}}\nmethod \"aes_gcm\" \"tfdoctor\" {{ keys = key_provider.pbkdf2.tfdoctor }}\n{}",
            targets.concat()
        ))
    }

    fn within_json(&self, users: &str) -> Result<String> {
        let mut json: Value = serde_json::from_str(users)?;
        let provider =
            json!({"passphrase": self.passphrase, "iterations": ITERATIONS, "hash_function": HASH});
        let method = json!({"keys": "${key_provider.pbkdf2.tfdoctor}"});
        for (block, kind, settings) in [("key_provider", "pbkdf2", provider), ("method", "aes_gcm", method)] {
            ensure!([&json[block], &json[block][kind]].iter().all(|part| part.is_object() || part.is_null()));
            json[block][kind]["tfdoctor"] = settings;
        }
        TARGETS.iter().for_each(|target| json[target] = json!({"method": "method.aes_gcm.tfdoctor"}));
        Ok(json.to_string())
    }

    /// By a push in an empty directory, which can reach no backend.
    pub fn seal(&self, engine: &Engine, plain: &[u8]) -> Result<Buffer> {
        let scratch = Scratch::new()?;
        let engine = engine.clone().alone_in(&scratch.path("")).with_inputs(Vec::new());
        encryption::as_stored_by(&engine.with_variable(SETTINGS, Some(&self.within_hcl("")?)), plain)
    }
}
