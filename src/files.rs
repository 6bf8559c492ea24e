//! Reading files, and creating them so that they are whole or absent.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

use crate::buffer::Buffer;
use crate::state::{MAX_SIZE, NotAState};

/// Reads what the user named, which may be a pipe.
pub fn read(path: &Path) -> Result<Buffer> {
    let context = || format!("cannot read {}", path.display());
    read_open(&File::open(path).with_context(context)?).with_context(context)
}

/// Opens a file that nobody named. Opening a pipe that lies under its name would wait for ever.
pub fn open_found(path: &Path) -> io::Result<File> {
    if path.metadata()?.is_file() { File::open(path) } else { Err(io::Error::other("it is no regular file")) }
}

pub fn read_found(path: &Path) -> Result<Buffer> {
    let context = || format!("cannot read {}", path.display());
    read_open(&open_found(path).with_context(context)?).with_context(context)
}

pub fn read_open(file: &File) -> Result<Buffer> {
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return read_stream(file);
    }
    ensure!(metadata.len() <= MAX_SIZE, NotAState::TooLarge);
    Ok(Buffer::read_file(file, metadata.len() as usize)?)
}

pub fn read_stream(reader: impl Read) -> Result<Buffer> {
    let bytes = read_at_most(reader, MAX_SIZE + 1)?;
    ensure!(bytes.len() as u64 <= MAX_SIZE, NotAState::TooLarge);
    Ok(bytes)
}

/// The first bytes of a file, or none if it cannot be read.
pub fn head(path: &Path, length: u64) -> Buffer {
    open_found(path).and_then(|file| read_at_most(file, length)).unwrap_or_default()
}

/// The last bytes of a file, or none if it cannot be read.
pub fn tail(path: &Path, length: u64) -> Buffer {
    let read = |mut file: File| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(length)))?;
        read_at_most(file, length)
    };
    open_found(path).and_then(read).unwrap_or_default()
}

/// Whether two paths lead to one file, or would if it existed.
pub fn is_same(a: &Path, b: &Path) -> bool {
    if a.is_file() && b.is_file() {
        return same_file::is_same_file(a, b).unwrap_or(true);
    }
    let place = |path: &Path| Some((parent(path).canonicalize().ok()?, path.file_name()?.to_owned()));
    place(a).is_some_and(|a| Some(a) == place(b))
}

fn read_at_most(reader: impl Read, length: u64) -> io::Result<Buffer> {
    let mut bytes = Vec::new();
    reader.take(length).read_to_end(&mut bytes)?;
    Ok(bytes.into())
}

pub fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// None if there is no such file.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    match path.metadata() {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        _ => Ok(Some(text(&read_found(path)?).into_owned())),
    }
}

pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Joins without a leading `./`, so that reports name files as people do.
pub fn join(directory: &Path, name: impl AsRef<Path>) -> PathBuf {
    directory.strip_prefix(".").unwrap_or(directory).join(name)
}

/// A path from the current directory, if the two have a folder in common.
pub fn shown(path: &Path) -> String {
    let here = path
        .is_absolute()
        .then(|| std::env::current_dir().and_then(|here| here.canonicalize()).ok())
        .flatten();
    // A module beside the working directory is in the same checkout, unless they share only the root.
    let relative = here.and_then(|here| {
        let (up, shared) = here.ancestors().enumerate().find(|(_, shared)| path.starts_with(shared))?;
        let below = path.strip_prefix(shared).ok().filter(|_| up == 0 || shared.parent().is_some())?;
        Some(Path::new(&"../".repeat(up)).join(below))
    });
    argument(relative.as_deref().unwrap_or(path))
}

/// A path as a command-line argument, which must not look like a flag or standard input.
pub fn argument(path: &Path) -> String {
    match path.to_string_lossy() {
        text if text.is_empty() => ".".to_owned(),
        text if text.starts_with('-') => format!("./{text}"),
        text => text.into_owned(),
    }
}

pub fn ensure_one_pipe(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    let pipes = paths.into_iter().filter(|path| path.as_ref() == Path::new("-"));
    ensure!(pipes.count() <= 1, "standard input can be read only once");
    Ok(())
}

/// A SOURCE or FILE as a report names it.
pub fn source_name(path: &Path) -> String {
    if path == Path::new("-") {
        return "-".to_owned();
    }
    let name = argument(path);
    if name.contains("://") { crate::redact::mask_credentials(&name) } else { name }
}

/// Writes and syncs a file beside `path` that only its owner can read, and that is deleted unless
/// it is published.
pub fn stage(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let prefix = format!("{}.", file_name(path));
    let mut staged = tempfile::Builder::new().prefix(&prefix).suffix(".partial").tempfile_in(parent(path))?;
    staged.as_file_mut().write_all(bytes)?;
    staged.as_file().sync_all()?;
    Ok(staged)
}

/// Gives a staged file its name. It never replaces another.
pub fn publish(staged: NamedTempFile, path: &Path) -> io::Result<()> {
    staged.persist_noclobber(path)?;
    // Windows cannot open a directory, and needs no such step.
    if cfg!(unix) { File::open(parent(path))?.sync_all() } else { Ok(()) }
}
