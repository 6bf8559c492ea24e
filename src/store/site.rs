//! The states of a working directory, resolved as the engines do it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::access::{ERRORED_FILE, STATE_FILE, WORKSPACE_DIRECTORY};
use super::pointer::Pointer;
use super::pulled::{self, Pulled};
use super::{Access, Backend, DEFAULT_WORKSPACE, Directory, LocalFile, Source, clues, encryption, units};
#[cfg(feature = "s3")]
use super::{fallback::DirectOrPulled, s3};
use crate::engine::{Engine, KUBERNETES_REFUSAL};
use crate::files;

pub(super) struct Workspaces {
    pub names: Vec<String>,
    /// Listing them was denied, so these are only the default one and the selected one.
    pub is_partial: bool,
}

impl Workspaces {
    fn of(others: impl IntoIterator<Item = String>) -> Self {
        Self { names: [DEFAULT_WORKSPACE.to_owned()].into_iter().chain(others).collect(), is_partial: false }
    }
}

/// A working directory and its backend.
#[derive(Clone)]
pub(super) struct Site {
    pub directory: Arc<Directory>,
    pub backend: Pointer,
    access: Access,
}

impl Site {
    pub fn of(directory: Arc<Directory>, access: &Access) -> Result<Self> {
        let directory = units::enter(&directory, access)?;
        let root = directory.root_module();
        let declared = root.backend.as_ref();
        let backend = match (Pointer::read(&directory.data_directory())?, declared) {
            (Some(pointer), Some(declared)) if pointer.kind != declared.kind => {
                bail!(
                    "the backend has changed from {} to {} since `init`; run `terraform init` first",
                    pointer.kind,
                    declared.kind
                )
            }
            (Some(pointer), _) => pointer,
            // A local file beside a remote backend is a leftover, never the state.
            (None, Some(declared)) if declared.kind != "local" => {
                bail!("the {} backend is not initialised; run `terraform init` first", declared.kind)
            }
            (None, _) if root.may_hide_backend => bail!(
                "the configuration seems to have a backend that is not initialised; run \
                 `terraform init` first"
            ),
            (None, _) => {
                let settings = declared
                    .into_iter()
                    .flat_map(|declared| &declared.settings)
                    .map(|(name, value)| Some((name.clone(), value.clone()?)));
                let settings = settings
                    .collect::<Option<_>>()
                    .context("the local backend is not initialised; run `terraform init` first")?;
                Pointer { kind: "local".to_owned(), settings, ..Pointer::default() }
            }
        };
        Ok(Self { directory, backend, access: access.clone() })
    }

    pub fn is_local(&self) -> bool {
        self.backend.kind == "local"
    }

    pub fn selected_workspace(&self) -> Result<String> {
        self.directory.selected_workspace(self.access.workspace.as_deref())
    }

    fn workspace_directory(&self) -> PathBuf {
        self.directory.join(self.backend.text("workspace_dir").unwrap_or(WORKSPACE_DIRECTORY))
    }

    pub fn local_path(&self, workspace: &str) -> PathBuf {
        match workspace {
            DEFAULT_WORKSPACE => self.directory.join(self.backend.text("path").unwrap_or(STATE_FILE)),
            other => self.workspace_directory().join(other).join(STATE_FILE),
        }
    }

    pub fn workspaces(&self) -> Result<Workspaces> {
        if self.is_local() {
            let others = Directory::new(&self.workspace_directory());
            if let Some(error) = others.why_unlisted() {
                bail!("cannot list {}: {error}", others.path.display());
            }
            let others = others
                .names()
                .iter()
                .filter(|name| !others.join(name).is_file() && *name != DEFAULT_WORKSPACE)
                .cloned();
            return Ok(Workspaces::of(others));
        }
        #[cfg(feature = "s3")]
        if let Some(Ok(bucket)) = self.bucket(DEFAULT_WORKSPACE) {
            let failure = |error: &anyhow::Error| error.downcast_ref::<s3::Failure>().cloned();
            match bucket.workspaces() {
                Err(error) if failure(&error).is_some_and(|failure| failure.is_denial()) => {
                    let selected = Some(self.selected_workspace()?).filter(|name| name != DEFAULT_WORKSPACE);
                    return Ok(Workspaces { is_partial: true, ..Workspaces::of(selected) });
                }
                Err(error) if failure(&error).is_some_and(|failure| failure.is_about_access()) => {}
                names => return Ok(Workspaces { names: names?, is_partial: false }),
            }
        }
        Ok(Workspaces { names: pulled::workspaces(&self.engine()?, &self.backend.kind)?, is_partial: false })
    }

    fn engine(&self) -> Result<Engine> {
        ensure!(self.backend.kind != "kubernetes" || self.access.through_engine, KUBERNETES_REFUSAL);
        clues::engine(&self.directory, &self.backend, &self.access)
    }

    pub fn source(&self, workspace: &str) -> Result<Source> {
        let (directory, path) = (&self.directory, self.local_path(workspace));
        let through_directory = |backend| Source::new(files::argument(directory.entrance()), backend);
        let in_file = |backend| Source {
            location: Some(files::argument(&path)),
            file: Some(path.clone()),
            home: Some(path.clone()),
            ..through_directory(backend)
        };
        let source = if !self.is_local() {
            let home = files::join(directory.entrance(), format!("{workspace}.remote.tfstate"));
            let (backend, download) = self.remote(workspace)?;
            Source {
                location: Some(self.backend.location(directory.entrance(), workspace)),
                home: Some(home),
                download,
                ..through_directory(backend)
            }
        } else if !path.try_exists().with_context(|| format!("cannot look for {}", path.display()))? {
            self.ensure_state_is_to_come(workspace, &path)?;
            in_file(Box::new(LocalFile { path: path.clone(), may_be_absent: true }))
        } else if encryption::is_sealed(directory, &path) {
            in_file(Box::new(Pulled {
                sealed_file: Some(path.clone()),
                ..self.pulled(workspace, "it is encrypted".to_owned())?
            }))
        } else {
            ensure!(path.is_file(), "{} is no regular file", path.display());
            match directory.unit {
                Some(_) => in_file(Box::new(LocalFile { path: path.clone(), may_be_absent: false })),
                None => Source::file(&path, directory.clone()),
            }
        };
        Ok(Source {
            workspace: Some(workspace.to_owned()),
            names_workspace: !source.is_file()
                && (workspace != DEFAULT_WORKSPACE || self.is_unselected(workspace)?),
            directory: Some(directory.clone()),
            is_directorys_own: true,
            ..source
        })
    }

    fn ensure_state_is_to_come(&self, workspace: &str, path: &Path) -> Result<()> {
        let directory = &self.directory;
        ensure!(!path.is_symlink(), "{} is a link to a file that does not exist", path.display());
        ensure!(
            workspace == DEFAULT_WORKSPACE || files::parent(path).is_dir(),
            "the workspace `{workspace}` does not exist"
        );
        let has_remains = directory.has(ERRORED_FILE)
            || directory.names_starting_with(STATE_FILE).any(|name| name.ends_with(".backup"));
        ensure!(
            directory.has_configuration() || has_remains,
            "this directory has neither a state nor a configuration; name a state file, or use --recursive"
        );
        Ok(())
    }

    /// Whether the engine might pick another workspace by itself.
    fn is_unselected(&self, workspace: &str) -> Result<bool> {
        Ok(self.access.workspace.is_some() || self.selected_workspace()? != workspace)
    }

    /// With what to set aside for its download, if it is reached directly.
    fn remote(&self, workspace: &str) -> Result<(Box<dyn Backend>, Option<u64>)> {
        let reason = format!("the backend is {}", self.backend.kind);
        #[cfg(feature = "s3")]
        let reason = match self.bucket(workspace) {
            Some(Ok(bucket)) if encryption::is_possible(&self.directory) => {
                let pulled = self.pulled(workspace, "it may be encrypted".to_owned())?;
                return Ok((Box::new(Pulled { sealed_object: Some(Box::new(bucket)), ..pulled }), None));
            }
            Some(Ok(bucket)) => {
                let (site, workspace) = (self.clone(), workspace.to_owned());
                let backend = DirectOrPulled::new(bucket, move |reason| site.pulled(&workspace, reason));
                return Ok((Box::new(backend), Some(Source::USUAL_DOWNLOAD)));
            }
            Some(Err(obstacle)) => obstacle,
            None => reason,
        };
        Ok((Box::new(self.pulled(workspace, reason)?), None))
    }

    /// For an S3 backend: direct access, or why there is none.
    #[cfg(feature = "s3")]
    fn bucket(&self, workspace: &str) -> Option<Result<s3::Bucket, String>> {
        let connect = || {
            if self.access.through_engine {
                return Err("--through-engine says so".to_owned());
            }
            let settings = s3::Settings::of(&self.directory, &self.backend, self.access.timeout)?;
            // Only 0.11 itself can check the hash that it has recorded.
            let block = self.directory.root_module().backend.as_ref().filter(|_| self.backend.by_0_11);
            if block.is_some_and(|block| s3::may_have_lost_a_setting(block, &self.backend))
                && self.engine().is_ok_and(|engine| {
                    pulled::workspaces(&engine, "s3")
                        .is_err_and(|error| error.mentions(&["Initialization required"]))
                })
            {
                return Err("a setting has left the backend block since `init`".to_owned());
            }
            Ok(s3::Bucket::new(settings, workspace))
        };
        (self.backend.kind == "s3").then(connect)
    }

    fn pulled(&self, workspace: &str, reason: String) -> Result<Pulled> {
        tracing::debug!(
            "{} is read through its engine, because {reason}",
            self.directory.entrance().display()
        );
        Ok(Pulled {
            engine: self.engine()?,
            directory: self.directory.clone(),
            backend: self.backend.kind.clone(),
            workspace: workspace.to_owned(),
            names_workspace: self.is_unselected(workspace)?,
            sealed_file: None,
            sealed_object: None,
            reason,
            plaintext_backup: self.access.plaintext_backup,
        })
    }
}
