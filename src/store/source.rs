//! One state, and what is known of the place where it lives.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::access::{STATE_FILE, WORKSPACE_DIRECTORY};
use super::locator::VersionName;
use super::pointer::Pointer;
use super::{Access, Backend, DEFAULT_WORKSPACE, Directory, LocalFile, clues};
use crate::files;

pub struct Source {
    /// What `tfdoctor fix` takes as SOURCE.
    pub name: String,
    pub workspace: Option<String>,
    /// Whether a command must name the workspace, in order to reach it whichever is selected.
    pub names_workspace: bool,
    /// Where a state lives that `name` is not the file of.
    pub location: Option<String>,
    /// The local file that holds it, in whatever form, or that would.
    pub file: Option<PathBuf>,
    /// The working directory, or the one that holds the file.
    pub directory: Option<Arc<Directory>>,
    /// Whether this is certainly that directory's state, and not just a file that lies in it.
    pub is_directorys_own: bool,
    /// The path after which backups are named.
    pub home: Option<PathBuf>,
    /// Set where reading it is mostly waiting: its size, or a guess at that.
    pub download: Option<u64>,
    pub backend: Box<dyn Backend>,
}

pub type Found = Result<Source, Unresolved>;

/// Something that looks like a state, or may hold one, and was not checked.
pub struct Skipped {
    pub path: String,
    /// What it is, as a noun.
    pub kind: &'static str,
}

impl Skipped {
    pub(super) fn new(path: String, kind: &'static str) -> Self {
        tracing::debug!("{path} was left out, as a {kind}");
        Self { path, kind }
    }
}

/// A source that could not be resolved.
pub struct Unresolved {
    pub name: String,
    pub error: anyhow::Error,
}

/// How a person runs the engine on a state.
#[derive(Clone)]
pub struct EngineCall {
    pub program: String,
    pub directory: PathBuf,
    /// None if the engine picks it by itself.
    pub workspace: Option<String>,
}

impl EngineCall {
    pub fn is_here(&self) -> bool {
        self.directory.components().all(|part| part == Component::CurDir)
    }
}

/// False for the `http` backend, which has only one workspace, and for a local backend that has never had another.
fn may_have_workspaces(directory: &Directory, backend: &Pointer) -> bool {
    match &*backend.kind {
        "http" => false,
        "" | "local" => directory.join(backend.text("workspace_dir").unwrap_or(WORKSPACE_DIRECTORY)).exists(),
        _ => true,
    }
}

impl Source {
    /// What is set aside for a download whose size is not known.
    #[cfg(feature = "s3")]
    pub(super) const USUAL_DOWNLOAD: u64 = 4 << 20;

    pub(super) fn new(name: String, backend: Box<dyn Backend>) -> Self {
        Self {
            name,
            workspace: None,
            names_workspace: false,
            location: None,
            file: None,
            directory: None,
            is_directorys_own: false,
            home: None,
            download: None,
            backend,
        }
    }

    pub(super) fn file(path: &Path, directory: Arc<Directory>) -> Self {
        let file = LocalFile { path: path.to_owned(), may_be_absent: false };
        Self {
            file: Some(path.to_owned()),
            directory: Some(directory),
            is_directorys_own: path.ends_with(STATE_FILE),
            home: Some(file.home()),
            ..Self::new(files::argument(path), Box::new(file))
        }
    }

    /// What names one of its versions as a SOURCE.
    pub(super) fn name_of_version(&self, name: &str) -> String {
        let holder = Some(self.name.trim_end_matches('/')).filter(|holder| *holder != ".");
        VersionName { holder, name, workspace: self.workspace.as_deref().filter(|_| self.names_workspace) }
            .to_string()
    }

    /// The workspace that a printed `fix` must name, so that it edits this state whichever workspace is selected by then.
    pub fn get_pinned_workspace(&self) -> Option<&str> {
        let workspace = self.workspace.as_deref()?;
        let is_pinned = self.names_workspace
            || (!self.is_file()
                && self
                    .working_directory()
                    .is_some_and(|(directory, backend)| may_have_workspaces(directory, &backend)));
        is_pinned.then_some(workspace)
    }

    /// Whether `name` is the file that line numbers refer to.
    pub fn is_file(&self) -> bool {
        self.file.is_some() && self.location.is_none()
    }

    /// Equal for states that lie side by side, as a state and its copies do.
    pub fn place(&self) -> String {
        match (&self.file, &self.location) {
            (Some(file), _) => files::argument(&files::parent(file).canonicalize().unwrap_or_default()),
            (None, location) => location.clone().unwrap_or_default(),
        }
    }

    /// The workspace that the state is of. None for a file that may be a copy of any.
    pub fn own_workspace(&self) -> Option<String> {
        self.workspace.clone().or_else(|| {
            self.working_directory()?;
            let folder = self.file.as_deref().map(files::parent);
            let named = folder.filter(|folder| files::parent(folder).ends_with(WORKSPACE_DIRECTORY));
            Some(named.map_or_else(|| DEFAULT_WORKSPACE.to_owned(), files::file_name))
        })
    }

    /// The directory in which an engine would use this very state, and its backend.
    fn working_directory(&self) -> Option<(&Directory, Pointer)> {
        let directory = self.directory.as_ref().filter(|_| self.is_directorys_own)?;
        let backend = Pointer::read(&directory.data_directory()).ok()?.unwrap_or_default();
        let is_leftover = self.is_file() && !["", "local"].contains(&&*backend.kind);
        (!is_leftover && (!self.is_file() || directory.has_configuration())).then_some((directory, backend))
    }

    /// None if the state has no working directory here. `by_opentofu` is what the state itself tells.
    pub fn engine_call(&self, access: &Access, by_opentofu: bool) -> Option<EngineCall> {
        let (directory, backend) = self.working_directory()?;
        // For a unit, --engine may name the engine that Terragrunt is to run.
        let is_run = |named: &&PathBuf| {
            directory.unit.as_ref().is_none_or(|unit| unit.terragrunt.name() == files::file_name(named))
        };
        let program = match (access.engine.as_ref().filter(is_run), clues::usual_name(directory, &backend)) {
            (Some(path), _) if path.components().count() > 1 && directory.entrance() != Path::new(".") => {
                files::argument(&std::path::absolute(path).ok()?)
            }
            (Some(path), _) => files::argument(path),
            (None, Some("terragrunt")) => "terragrunt".to_owned(),
            (None, usual) => usual
                .filter(|_| !by_opentofu)
                .unwrap_or(if by_opentofu { "tofu" } else { "terraform" })
                .to_owned(),
        };
        let workspace = self.own_workspace()?;
        let is_implied = workspace == DEFAULT_WORKSPACE
            && !may_have_workspaces(directory, &backend)
            && directory.selected_workspace(None).is_ok_and(|selected| selected == workspace);
        Some(EngineCall {
            program,
            directory: directory.entrance().to_owned(),
            workspace: (!is_implied).then_some(workspace),
        })
    }
}
