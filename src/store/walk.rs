//! Finds every working directory, workspace and state file beneath a directory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::anyhow;
use rayon::prelude::*;
use walkdir::WalkDir;

use super::access::{ERRORED_FILE, STATE_FILE, WORKSPACE_DIRECTORY};
use super::directory::UNIT_FILES;
use super::site::{Site, Workspaces};
use super::{Access, DEFAULT_WORKSPACE, Directory, Found, Skipped, Source, Unresolved, units};
use crate::files;
use crate::state::{Document, NotAState, State};

/// Caches, which hold other people's states and backend pointers.
const CACHES: [&str; 4] = [".git", ".terraform", ".terragrunt-cache", "node_modules"];

/// What declares a stack of Terragrunt units, and where those are generated.
const STACK_FILE: &str = "terragrunt.stack.hcl";
const STACK_DIRECTORY: &str = ".terragrunt-stack";

/// A backend pointer is never larger.
const POINTER_SIZE: u64 = 16 << 10;

fn skip(path: &Path, kind: &'static str) -> Skipped {
    Skipped::new(files::argument(path), kind)
}

fn unresolved(path: &Path, error: impl Into<anyhow::Error>) -> Found {
    let tidy: PathBuf = files::join(path, "").components().collect();
    Err(Unresolved { name: files::argument(&tidy), error: error.into() })
}

/// In path order. Git's ignore rules are not applied, since they hide most states.
pub(super) fn walk(root: &Path, access: &Access) -> (Vec<Found>, Vec<Skipped>) {
    let data_directory =
        std::env::var_os("TF_DATA_DIR").and_then(|path| Some(Path::new(&path).file_name()?.to_owned()));
    let mut skipped = Vec::new();
    let is_entered = |entry: &walkdir::DirEntry| {
        let is_cache = CACHES.iter().any(|name| entry.file_name() == *name)
            || Some(entry.file_name()) == data_directory.as_deref();
        let path = || files::join(entry.path(), "").components().collect::<PathBuf>();
        match entry.file_type() {
            _ if entry.depth() == 0 => return true,
            kind if kind.is_dir() && !is_cache => return true,
            kind if kind.is_dir() => skipped.push(skip(&path(), "cache directory")),
            kind if kind.is_symlink() && entry.path().is_dir() => {
                skipped.push(skip(&path(), "linked directory"))
            }
            _ => {}
        }
        false
    };
    let entries: Vec<_> =
        WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_entered).collect();
    let units = entries
        .iter()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| UNIT_FILES.iter().any(|name| path.join(name).is_file()));
    let above_units: BTreeSet<_> =
        units.flat_map(|unit| unit.ancestors().skip(1)).map(Path::to_owned).collect();
    let directories: Vec<_> = entries
        .into_par_iter()
        .map(|entry| match entry {
            Ok(entry) => Contents::of(entry.path(), access, &above_units),
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                Contents::unreadable(&path, error)
            }
        })
        .collect();

    let (mut claimed, mut leftovers) = (BTreeSet::new(), BTreeSet::new());
    for contents in &directories {
        claimed.extend(contents.claimed.iter().cloned());
        leftovers.extend(contents.leftovers.iter().cloned());
    }
    let mut found = Vec::new();
    for contents in directories {
        found.extend(contents.found);
        skipped.extend(contents.skipped);
        for (real, source) in contents.loose.into_iter().filter(|(real, _)| !claimed.contains(real)) {
            if leftovers.contains(&real) {
                skipped.push(skip(source.name.as_ref(), "leftover state file"));
            } else if access.workspace.is_some() {
                skipped.push(skip(source.name.as_ref(), "loose state file"));
            } else {
                found.push(Ok(source));
            }
        }
    }
    (found, skipped)
}

#[derive(Default)]
struct Contents {
    found: Vec<Found>,
    skipped: Vec<Skipped>,
    /// The real paths of the files that are this directory's workspaces.
    claimed: Vec<PathBuf>,
    /// Those of the files that would be, were it not for its backend.
    leftovers: Vec<PathBuf>,
    /// Its state files, by their real paths.
    loose: Vec<(PathBuf, Source)>,
}

impl Contents {
    fn unreadable(path: &Path, error: impl Into<anyhow::Error>) -> Self {
        Self { found: vec![unresolved(path, error)], ..Self::default() }
    }

    /// `above_units` has every directory with a Terragrunt unit beneath it.
    fn of(path: &Path, access: &Access, above_units: &BTreeSet<PathBuf>) -> Self {
        // A directory can allow a listing and still hide what it lists.
        if let Err(error) = path.join(".").metadata() {
            return Self::unreadable(path, anyhow::Error::from(error).context("cannot enter this directory"));
        }
        let (directory, mut contents) = (Directory::new(path), Self::default());
        for name in directory.names().iter().filter(|name| name.contains(".tfstate")) {
            contents.add_file(&directory, name);
        }
        if directory.has(STACK_FILE) && !directory.has(STACK_DIRECTORY) && !above_units.contains(path) {
            contents.found.push(unresolved(
                path,
                anyhow!("its units are not generated; run `terragrunt stack generate`"),
            ));
        }
        match role(&directory, above_units) {
            Role::Working => {
                contents.leftovers.extend(directory.join(STATE_FILE).canonicalize());
                if let Err(error) = contents.add_workspaces(&directory, access) {
                    contents.found.push(unresolved(path, error));
                }
            }
            Role::Shared(kind) => contents.skipped.push(skip(&directory.join(""), kind)),
            Role::Other => {}
        }
        contents
    }

    fn add_file(&mut self, directory: &Arc<Directory>, name: &str) {
        let path = directory.join(name);
        if name.ends_with(".backup") || name == ERRORED_FILE {
            return self.skipped.push(skip(&path, "backup"));
        }
        if path.is_dir() || name.ends_with(".lock.info") {
            return;
        }
        match path.canonicalize() {
            _ if !name.ends_with(".tfstate") => self.skipped.push(skip(&path, "renamed state file")),
            Err(error) => {
                self.found.push(unresolved(&path, anyhow::Error::from(error).context("cannot open the file")))
            }
            Ok(_) if !path.is_file() => self.skipped.push(skip(&path, "special file")),
            Ok(_) if is_pointer(&path) => self.skipped.push(skip(&path, "backend pointer")),
            Ok(real) => self.loose.push((real, Source::file(&path, directory.clone()))),
        }
    }

    fn add_workspaces(&mut self, directory: &Arc<Directory>, access: &Access) -> anyhow::Result<()> {
        let site = Site::of(directory.clone(), access)?;
        let Workspaces { names: workspaces, is_partial } = site.workspaces()?;
        self.skipped.extend(is_partial.then(|| skip(&directory.path, "denied workspace listing")));
        for workspace in &workspaces {
            let path = site.local_path(workspace);
            match (site.is_local(), path.canonicalize()) {
                (true, Ok(real)) => self.claimed.push(real),
                (false, Ok(real)) => self.leftovers.push(real),
                (_, Err(_)) => {}
            }
            let is_unused_default =
                workspace == DEFAULT_WORKSPACE && workspaces.len() > 1 && site.is_local() && !path.exists();
            match &access.workspace {
                Some(wanted) if wanted != workspace => {
                    self.skipped.push(skip(&directory.join(workspace), "other workspace"))
                }
                None if is_unused_default => {}
                _ => self
                    .found
                    .push(site.source(workspace).or_else(|error| unresolved(&directory.path, error))),
            }
        }
        Ok(())
    }
}

enum Role {
    Working,
    /// It looks like a working directory, and only serves others.
    Shared(&'static str),
    Other,
}

fn role(directory: &Directory, above_units: &BTreeSet<PathBuf>) -> Role {
    let is_initialised =
        directory.data_directory().starts_with(directory.join("")) && directory.data_directory().is_dir();
    let is_used = is_initialised
        || directory.names_starting_with(STATE_FILE).next().is_some()
        || directory.has(ERRORED_FILE);
    if directory.is_terragrunt_unit() {
        let is_root = !is_used && above_units.contains(&directory.path) && units::is_root_file(directory);
        return if is_root { Role::Shared("Terragrunt root file") } else { Role::Working };
    }
    if !directory.has_configuration() {
        return if directory.has(WORKSPACE_DIRECTORY) { Role::Working } else { Role::Other };
    }
    let root = directory.root_module();
    match &root.backend {
        _ if is_used || root.may_hide_backend => Role::Working,
        // Terragrunt fills in an empty backend block, once for each unit that has this module as its source.
        Some(backend)
            if backend.settings.is_empty() && backend.kind != "cloud" && !above_units.is_empty() =>
        {
            Role::Shared("Terragrunt module")
        }
        Some(_) => Role::Working,
        // A configuration with no sign of use is a child module.
        None => Role::Other,
    }
}

fn is_pointer(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.len() <= POINTER_SIZE)
        && matches!(
            State::read(&Document::decode(&files::head(path, POINTER_SIZE))),
            Err(NotAState::BackendPointer)
        )
}
