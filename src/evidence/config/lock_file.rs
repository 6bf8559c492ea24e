//! `.terraform.lock.hcl`.

use crate::address::ProviderSource;

#[derive(Clone, Debug, Default)]
pub struct LockFile {
    pub providers: Vec<ProviderSource>,
    /// Whether its header names `tofu init` rather than `terraform init`.
    pub opentofu: Option<bool>,
}

impl LockFile {
    pub fn parse(text: &str) -> Self {
        let header = text.lines().next().unwrap_or_default();
        let body = hcl_edit::parser::parse_body(text).unwrap_or_default();
        let sources = body.get_blocks("provider").filter_map(|block| block.labels.first());
        Self {
            providers: sources.filter_map(|source| ProviderSource::parse(source.as_str(), false)).collect(),
            opentofu: header.contains(" init\"").then(|| header.contains("tofu init")),
        }
    }
}
