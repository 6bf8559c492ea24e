//! A directory that may be a working directory. Each fact about it is read once, when first needed.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, ensure};

use super::{DEFAULT_WORKSPACE, SELECTION_FILE, modules};
use crate::engine::Engine;
use crate::evidence::Configuration;
use crate::evidence::config::{LockFile, Module, SourceFile};
use crate::files;

const EXTENSIONS: [&str; 4] = [".tf", ".tf.json", ".tofu", ".tofu.json"];

const LOCK_FILE: &str = ".terraform.lock.hcl";

/// Engines skip hidden files, and with them editors' leftovers.
pub(super) fn is_source(name: &str) -> bool {
    !name.starts_with('.') && EXTENSIONS.iter().any(|extension| name.ends_with(extension))
}

pub(super) const UNIT_FILES: [&str; 2] = ["terragrunt.hcl", "terragrunt.hcl.json"];

/// Terragrunt leaves this in its cache, beside a copy of the unit's file.
const CACHE_MARK: &str = ".terragrunt-module-manifest";

/// A Terragrunt unit, and how the engine is run for it.
#[derive(Clone)]
pub struct Unit {
    pub path: PathBuf,
    pub terragrunt: Engine,
    pub engine: Engine,
}

pub struct Directory {
    pub path: PathBuf,
    /// Set where Terragrunt has prepared it.
    pub unit: Option<Unit>,
    /// Sorted.
    names: OnceLock<io::Result<Vec<String>>>,
    lock_file: OnceLock<LockFile>,
    root: OnceLock<Arc<Module>>,
    configuration: OnceLock<Option<Configuration>>,
}

impl Directory {
    pub fn new(path: &Path) -> Arc<Self> {
        Self::with(path.to_owned(), None)
    }

    pub fn of_unit(unit: Unit) -> Arc<Self> {
        Self::with(files::shown(unit.engine.directory()).into(), Some(unit))
    }

    fn with(path: PathBuf, unit: Option<Unit>) -> Arc<Self> {
        let (names, lock_file, root, configuration) = Default::default();
        Arc::new(Self { path, unit, names, lock_file, root, configuration })
    }

    /// Where a person runs commands for it.
    pub fn entrance(&self) -> &Path {
        self.unit.as_ref().map_or(&self.path, |unit| &unit.path)
    }

    /// A variable of the engine's environment that is set, and not empty.
    pub fn variable(&self, name: &str) -> Option<String> {
        match &self.unit {
            Some(unit) => unit.engine.variable(name),
            None => std::env::var(name).ok().filter(|value| !value.is_empty()),
        }
    }

    pub fn join(&self, name: impl AsRef<Path>) -> PathBuf {
        files::join(&self.path, name)
    }

    fn listing(&self) -> &io::Result<Vec<String>> {
        self.names.get_or_init(|| {
            let entries = std::fs::read_dir(&self.path)?
                .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
            let mut names = entries.collect::<io::Result<Vec<_>>>()?;
            names.sort();
            Ok(names)
        })
    }

    /// None if it cannot be listed; see [`Self::why_unlisted`].
    pub fn names(&self) -> &[String] {
        self.listing().as_deref().unwrap_or_default()
    }

    pub fn why_unlisted(&self) -> Option<&io::Error> {
        self.listing().as_ref().err().filter(|error| error.kind() != io::ErrorKind::NotFound)
    }

    /// The one that is asked for, or else the one that an engine would use.
    pub fn selected_workspace(&self, asked: Option<&str>) -> Result<String> {
        let chosen = asked
            .map(str::to_owned)
            .or_else(|| self.variable("TF_WORKSPACE"))
            .filter(|name| !name.is_empty());
        let chosen = chosen.map_or_else(
            || files::read_text(&self.data_directory().join(SELECTION_FILE)),
            |name| Ok(Some(name)),
        )?;
        let name =
            chosen.as_deref().map(str::trim).filter(|name| !name.is_empty()).unwrap_or(DEFAULT_WORKSPACE);
        ensure!(!name.contains(['/', '\\']) && name != "..", "`{name}` is not a valid workspace name");
        Ok(name.to_owned())
    }

    pub fn names_starting_with<'d>(&'d self, prefix: &str) -> impl Iterator<Item = &'d String> {
        let names = self.names();
        names[names.partition_point(|name| name.as_str() < prefix)..]
            .iter()
            .take_while(move |name| name.starts_with(prefix))
    }

    pub fn has(&self, name: &str) -> bool {
        self.names_starting_with(name).next().is_some_and(|first| first == name)
    }

    pub fn data_directory(&self) -> PathBuf {
        self.join(self.variable("TF_DATA_DIR").as_deref().unwrap_or(".terraform"))
    }

    pub fn is_terragrunt_unit(&self) -> bool {
        self.unit.is_none() && UNIT_FILES.iter().any(|name| self.has(name)) && !self.has(CACHE_MARK)
    }

    pub fn has_configuration(&self) -> bool {
        self.source_names().next().is_some()
    }

    fn source_names(&self) -> impl Iterator<Item = &String> {
        self.names().iter().filter(|name| is_source(name))
    }

    pub fn has_tofu_files(&self) -> bool {
        self.source_names().any(|name| name.ends_with(".tofu") || name.ends_with(".tofu.json"))
    }

    /// OpenTofu reads `x.tofu` instead of `x.tf`; Terraform ignores it.
    pub fn source_files(&self, opentofu: Option<bool>) -> Vec<SourceFile> {
        let is_read =
            |name: &&String| match name.rsplit_once(".tf").filter(|(_, rest)| ["", ".json"].contains(rest)) {
                Some((stem, rest)) => opentofu == Some(false) || !self.has(&format!("{stem}.tofu{rest}")),
                None => opentofu != Some(false),
            };
        let read = |name: &String| SourceFile {
            name: name.clone(),
            path: files::shown(&self.original(name)).into(),
            text: files::read_found(&self.join(name))
                .map(|bytes| files::text(&bytes).into_owned())
                .map_err(|error| error.root_cause().to_string()),
        };
        self.source_names().filter(is_read).map(read).collect()
    }

    /// The file that a person edits, if Terragrunt has copied it from the unit.
    fn original(&self, name: &str) -> PathBuf {
        let own = self.unit.as_ref().map(|unit| files::join(&unit.path, name));
        own.filter(|path| path.is_file()).unwrap_or_else(|| self.join(name))
    }

    pub fn lock_file(&self) -> &LockFile {
        self.lock_file.get_or_init(|| {
            LockFile::parse(&files::read_text(&self.join(LOCK_FILE)).ok().flatten().unwrap_or_default())
        })
    }

    pub fn root_module(&self) -> &Arc<Module> {
        self.root.get_or_init(|| Arc::new(Module::parse(self.source_files(self.lock_file().opentofu))))
    }

    pub fn configuration(&self) -> Option<&Configuration> {
        let load = || {
            let read = |path: &Path| Directory::new(path).source_files(self.lock_file().opentofu);
            let modules = modules::load(&self.path, &self.data_directory(), self.root_module(), read);
            let lock_file = files::read_text(&self.join(LOCK_FILE)).err().map(|error| format!("{error:#}"));
            Configuration {
                gaps: modules::gaps(&modules).chain(lock_file).collect(),
                modules,
                lock_file: self.lock_file().clone(),
            }
        };
        self.configuration.get_or_init(|| self.has_configuration().then(load)).as_ref()
    }
}
