//! What kind of thing a SOURCE names.

use std::path::{Path, PathBuf};

use crate::evidence::VERSION_PREFIX;

pub const SCHEME: &str = "s3://";

pub enum Locator<'l> {
    Input,
    Path(&'l Path),
    /// What follows `s3://`.
    Url(&'l str),
    Version(VersionName<'l>),
}

/// `[SOURCE/]s3-version:ID[@WORKSPACE]`.
pub struct VersionName<'v> {
    /// None leaves it to the rest of the command, and else to the current directory.
    pub holder: Option<&'v str>,
    /// With its prefix.
    pub name: &'v str,
    pub workspace: Option<&'v str>,
}

impl<'l> Locator<'l> {
    pub fn of(source: &'l Path) -> Self {
        let text = source.to_str().unwrap_or_default();
        match text.strip_prefix(SCHEME) {
            _ if text == "-" => Self::Input,
            url => VersionName::parse(text)
                .map(Self::Version)
                .or(url.map(Self::Url))
                .unwrap_or(Self::Path(source)),
        }
    }
}

impl<'v> VersionName<'v> {
    fn parse(text: &'v str) -> Option<Self> {
        let (before, rest) = text.split_at(text.rfind(VERSION_PREFIX)?);
        let holder = if before.is_empty() { None } else { Some(before.strip_suffix('/')?) };
        let (name, workspace) =
            rest.split_once('@').map_or((rest, None), |(name, workspace)| (name, Some(workspace)));
        Some(Self { holder, name, workspace })
    }
}

impl std::fmt::Display for VersionName<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.holder.iter().try_for_each(|holder| write!(f, "{holder}/"))?;
        f.write_str(self.name)?;
        self.workspace.iter().try_for_each(|workspace| write!(f, "@{workspace}"))
    }
}

/// Makes a version that names no state one of the `other` source, if that can have versions.
pub fn beside(source: &Path, other: &Path) -> PathBuf {
    let holder = match Locator::of(other) {
        Locator::Version(version) => version.holder,
        Locator::Path(path) if !path.is_dir() => None,
        Locator::Input => None,
        Locator::Path(_) | Locator::Url(_) => other.to_str().filter(|holder| *holder != "."),
    };
    match Locator::of(source) {
        Locator::Version(version) => {
            VersionName { holder: version.holder.or(holder), ..version }.to_string().into()
        }
        _ => source.to_owned(),
    }
}

/// Whether `--workspace` says anything about a SOURCE.
pub fn has_workspaces(source: &Path) -> bool {
    match Locator::of(source) {
        Locator::Path(path) => path.is_dir(),
        Locator::Version(version) => Path::new(version.holder.unwrap_or(".")).is_dir(),
        Locator::Input | Locator::Url(_) => false,
    }
}
