//! A state in a local file, or on standard input.
//!
//! Engines lock the file's inode and rewrite it in place. Renaming a new file over it would lose the
//! result of an apply that is waiting for that lock, so tfdoctor writes in place too.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};

use super::{Backend, LockInfo, Locked, WriteError, backup, lock};
use crate::buffer;
use crate::evidence::{Holder, Revision, Storage};
use crate::files;
use crate::state::INTERRUPTED_MARK;

/// Blocks of this size that do not change are not written again.
const BLOCK: usize = 1 << 20;

pub struct LocalFile {
    pub path: PathBuf,
    /// A working directory has no state before its first apply.
    pub may_be_absent: bool,
}

impl LocalFile {
    /// The path after which backups are named: the file itself, and not a link to it.
    pub fn home(&self) -> PathBuf {
        self.path
            .is_symlink()
            .then(|| self.path.canonicalize().ok())
            .flatten()
            .unwrap_or_else(|| self.path.clone())
    }

    fn lock_info(&self) -> PathBuf {
        self.path
            .with_file_name(format!(".{}.lock.info", files::file_name(&self.path).trim_start_matches('.')))
    }

    fn holder(&self) -> Holder {
        Holder {
            ends_with_process: true,
            ..LockInfo::parse(&files::head(&self.lock_info(), 64 << 10)).holder()
        }
    }

    fn open(&self, write: bool) -> Result<Option<File>> {
        match File::options().read(true).write(write).open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && self.may_be_absent => Ok(None),
            file => file.map(Some).context(if write {
                "cannot open the file for writing"
            } else {
                "cannot open the file"
            }),
        }
    }
}

impl Backend for LocalFile {
    fn read(&self) -> Result<Revision> {
        let storage = Storage { is_inspected: true, ..Storage::default() };
        let Some(file) = self.open(false)? else {
            return Ok(Revision { storage: Storage { absent: true, ..storage }, ..Revision::default() });
        };
        // Engines write the record after they lock, and delete it before they unlock.
        let recorded = self.lock_info().exists().then(|| self.holder()).filter(|holder| holder.is_apply);
        // A write that was under way at either end of the read looks like damage.
        let was_locked = lock::is_locked(&file);
        let bytes = match files::read_open(&file) {
            // On Windows the lock keeps readers out too.
            Err(_) if was_locked || lock::is_locked(&file) => {
                return Err(WriteError::Locked(self.holder()).into());
            }
            bytes => bytes?,
        };
        let lock = (was_locked || lock::is_locked(&file)).then(|| self.holder());
        let dead_apply = recorded.filter(|_| lock.is_none() && self.lock_info().exists());
        let rescue_backup =
            (bytes.first() == Some(&INTERRUPTED_MARK)).then(|| backup::for_rescue(&self.home(), &bytes));
        let rescue_backup = rescue_backup.flatten().as_deref().map(files::argument);
        Ok(Revision {
            storage: Storage { lock, dead_apply, rescue_backup, ..storage },
            ..Revision::of(bytes)
        })
    }

    fn lock(&self) -> Result<Box<dyn Locked + '_>, WriteError> {
        let refused = |message: String| WriteError::Refused(anyhow!(message));
        if self.path.exists() && !self.path.is_file() {
            return Err(refused(
                "this is no regular file, so it cannot be repaired in place; use --output".to_owned(),
            ));
        }
        let Some(file) = self.open(true).map_err(WriteError::Refused)? else {
            return Ok(Box::new(Absent(self)));
        };
        if !lock::try_lock(&file).map_err(|error| refused(format!("cannot lock the file: {error}")))? {
            return Err(WriteError::Locked(self.holder()));
        }
        let (open, record) = (Open { store: self, file }, self.lock_info());
        // Whatever lies there is left over, and may be a pipe or a link.
        let _ = std::fs::remove_file(&record);
        // Without this record an engine fails at once, instead of waiting out its -lock-timeout.
        std::fs::write(&record, LockInfo::new(files::argument(&self.path)).to_json())
            .map_err(|error| refused(format!("cannot write {}: {error}", record.display())))?;
        Ok(Box::new(open))
    }
}

/// There is no file to lock, but creating one fails if another has come first.
struct Absent<'a>(&'a LocalFile);

impl Locked for Absent<'_> {
    fn read(&mut self) -> Result<Revision> {
        self.0.read()
    }

    fn put(&mut self, _: &Revision, new: &[u8]) -> Result<Vec<String>, WriteError> {
        let path = &self.0.path;
        match files::stage(path, new).and_then(|staged| files::publish(staged, path)) {
            Ok(()) => Ok(Vec::new()),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(WriteError::Conflict),
            Err(error) => Err(WriteError::Failed(anyhow!("cannot create {}: {error}", path.display()))),
        }
    }
}

/// All goes through the one descriptor: on some systems, closing another would release the lock.
struct Open<'o> {
    store: &'o LocalFile,
    file: File,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        // A leftover record blocks nothing.
        let _ = std::fs::remove_file(self.store.lock_info());
    }
}

impl Locked for Open<'_> {
    fn read(&mut self) -> Result<Revision> {
        files::read_open(&self.file).map(Revision::of)
    }

    fn is_known_to_hold(&mut self, bytes: &[u8]) -> Result<bool> {
        Ok(buffer::is_in(&self.file, bytes)?)
    }

    fn put(&mut self, old: &Revision, new: &[u8]) -> Result<Vec<String>, WriteError> {
        let Err(error) = overwrite(&self.file, new, &old.bytes) else { return Ok(Vec::new()) };
        Err(match overwrite(&self.file, &old.bytes, &[]) {
            Ok(()) => {
                WriteError::Refused(anyhow!("cannot write the state: {error}; the old content was put back"))
            }
            Err(_) => WriteError::Failed(anyhow!(
                "cannot write the state: {error}; once that is cured, `tfdoctor fix` puts back the backup"
            )),
        })
    }
}

/// Until the last step the file starts with a byte that no engine accepts, so that an interrupted
/// write is neither empty, which engines read as "no state", nor valid JSON.
fn overwrite(mut file: &File, new: &[u8], present: &[u8]) -> io::Result<()> {
    let mut write_at = |offset: usize, bytes: &[u8]| {
        file.seek(SeekFrom::Start(offset as u64)).and_then(|_| file.write_all(bytes)).map(|()| file)
    };
    write_at(0, &[INTERRUPTED_MARK])?.sync_data()?;
    for (offset, block) in (1..).step_by(BLOCK).zip(new.get(1..).unwrap_or_default().chunks(BLOCK)) {
        if present.get(offset..offset + block.len()) != Some(block) {
            write_at(offset, block)?;
        }
    }
    let file = write_at(0, &[])?;
    file.set_len(new.len() as u64)?;
    file.sync_all()?;
    write_at(0, new.get(..1).unwrap_or_default())?.sync_data()
}

pub struct StandardInput;

impl Backend for StandardInput {
    fn read(&self) -> Result<Revision> {
        files::read_stream(io::stdin().lock()).map(Revision::of).context("cannot read standard input")
    }

    fn lock(&self) -> Result<Box<dyn Locked + '_>, WriteError> {
        Err(WriteError::Refused(anyhow!("standard input cannot be written")))
    }
}
