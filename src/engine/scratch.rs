//! A private directory that ends with its owner, also on Ctrl-C.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::Once;

use super::interrupt::Deferral;
use crate::files;

pub const PREFIX: &str = "tfdoctor-scratch-";

/// The file that the owner keeps locked while it lives.
const CLAIM: &str = "claim";

/// The fields are dropped in this order.
pub struct Scratch {
    _claim: File,
    directory: tempfile::TempDir,
    _deferral: Deferral,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        static SWEPT: Once = Once::new();
        SWEPT.call_once(remove_abandoned);
        let deferral = Deferral::begin()?;
        let mut builder = tempfile::Builder::new();
        // What is put here may hold secrets.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let directory = builder.prefix(PREFIX).tempdir_in(std::path::absolute(std::env::temp_dir())?)?;
        let claim = tempfile::NamedTempFile::new_in(&directory)?;
        // Where nothing can be locked, nothing is swept either.
        let _ = claim.as_file().lock();
        Ok(Self { _claim: claim.persist(directory.path().join(CLAIM))?, directory, _deferral: deferral })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Makes a directory that looks like `real`, and to which files can be added. It has a link to each entry
    /// that `keeps`, and its ancestors are copied likewise, so that `../modules` is found.
    pub fn mirror(&self, real: &Path, keeps: impl Fn(&str) -> bool) -> io::Result<PathBuf> {
        let real = real.canonicalize()?;
        let image = |path: &Path| {
            self.path("mirror").join(
                path.components().filter(|part| matches!(part, Component::Normal(_))).collect::<PathBuf>(),
            )
        };
        link_entries(&real, &image(&real), keeps)?;
        for (child, ancestor) in real.ancestors().zip(real.ancestors().skip(1)) {
            let child = files::file_name(child);
            match link_entries(ancestor, &image(ancestor), |name| name != child) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
                linked => linked?,
            }
        }
        Ok(image(&real))
    }
}

/// Creates `image`, with a link to each entry of `real` that `keeps`.
pub fn link_entries(real: &Path, image: &Path, keeps: impl Fn(&str) -> bool) -> io::Result<()> {
    fs::create_dir_all(image)?;
    for entry in fs::read_dir(std::path::absolute(real)?)? {
        let entry = entry?;
        if keeps(&entry.file_name().to_string_lossy()) {
            link(&entry.path(), &image.join(entry.file_name()))?;
        }
    }
    Ok(())
}

#[cfg(unix)]
pub fn link(target: &Path, name: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, name)
}

#[cfg(windows)]
pub fn link(target: &Path, name: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if target.is_dir() { symlink_dir(target, name) } else { symlink_file(target, name) }
}

/// Nothing can tidy up after SIGKILL but the next run.
fn remove_abandoned() {
    let entries = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        if files::open_found(&entry.path().join(CLAIM)).is_ok_and(|claim| claim.try_lock().is_ok()) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
