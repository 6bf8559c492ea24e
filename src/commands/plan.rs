//! The FILE of `--plan`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::evidence::Plan;
use crate::evidence::plan::Stamp;
use crate::files;
use crate::store::{self, Access, Directory, encryption};

#[derive(Clone)]
pub struct PlanFile {
    /// Where it was found.
    pub path: PathBuf,
    /// Whether an engine can apply it, as it cannot the plan's JSON.
    pub is_saved: bool,
}

/// The slow part of reading a plan, for which an engine may have to show it.
pub type Decoding = Box<dyn FnOnce() -> Result<Plan> + Send>;

pub fn open(named: &Path, directory: &Arc<Directory>, access: &Access) -> Result<(PlanFile, Decoding)> {
    // `terragrunt plan -out=FILE` writes into its cache.
    let cached = (named.is_relative() && !named.exists()).then(|| store::enter(directory, access));
    let cached =
        cached.transpose()?.filter(|entered| entered.unit.is_some()).map(|entered| entered.join(named));
    let path = cached.filter(|path| path.exists()).unwrap_or_else(|| named.to_owned());

    let bytes = files::read(&path)?;
    ensure!(!bytes.starts_with(b"tfplan"), "this plan was saved by 0.11, which cannot show plans as JSON");
    let stamp = bytes.starts_with(b"PK\x03\x04").then(|| Stamp::read(&bytes)).transpose()?;
    let is_saved = stamp.is_some() || is_bookmark(&bytes) || encryption::is_envelope(&bytes);
    let shown_in = is_saved.then(|| store::enter(directory, access)).transpose()?;
    let (file, access) = (PlanFile { path: path.clone(), is_saved }, access.clone());
    let decode = move || {
        let json = shown_in.map_or(Ok(bytes), |directory| store::show_plan(&directory, &path, &access))?;
        Plan::parse(&files::text(&json), stamp)
    };
    Ok((file, Box::new(decode)))
}

/// All that HCP Terraform saves of a plan is the id of its run.
fn is_bookmark(bytes: &[u8]) -> bool {
    bytes.len() < 1 << 10 && files::text(bytes).contains("\"remote_plan_format\"")
}
