//! The record of a lock's holder, which every backend shares.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::evidence::{Author, Holder};

/// OpenTofu's `force-unlock` compares its own rendering of this, so the order of the fields matters.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct LockInfo {
    #[serde(rename = "ID")]
    pub id: String,
    operation: String,
    info: String,
    who: String,
    version: String,
    created: String,
    path: String,
}

impl LockInfo {
    pub fn new(path: String) -> Self {
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            operation: Author::tfdoctor().command,
            info: String::new(),
            who: format!(
                "{}@{}",
                whoami::username().unwrap_or_default(),
                whoami::hostname().unwrap_or_default()
            ),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            created: Timestamp::now().to_string(),
            path,
        }
    }

    pub fn parse(json: &[u8]) -> Self {
        serde_json::from_slice(json).unwrap_or_default()
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub fn holder(&self) -> Holder {
        let id = Some(self.id.clone()).filter(|id| !id.is_empty());
        Holder {
            description: self.description(),
            id,
            is_apply: self.operation == "OperationTypeApply",
            ends_with_process: false,
            ends_with_session: false,
        }
    }

    fn description(&self) -> String {
        if self.id.is_empty() {
            return "by another process".to_owned();
        }
        let age = self
            .created
            .parse::<Timestamp>()
            .map(|created| Timestamp::now().as_second() - created.as_second());
        let age = match age {
            Ok(seconds @ ..120) => format!(" for {} s", seconds.max(0)),
            Ok(seconds @ ..7200) => format!(" for {} minutes", seconds / 60),
            Ok(seconds) => format!(" for {} hours", seconds / 3600),
            Err(_) => String::new(),
        };
        format!("by {}{age} ({}, lock ID {})", self.who, self.author().command, self.id)
    }

    pub fn author(&self) -> Author {
        let command = match self.operation.strip_prefix("OperationType") {
            Some("Invalid") => "an unnamed command".to_owned(),
            Some(command) => command.to_lowercase(),
            None => self.operation.clone(),
        };
        Author { command, who: Some(self.who.clone()).filter(|who| !who.is_empty()) }
    }
}
