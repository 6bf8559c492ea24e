//! Backups of states that OpenTofu encrypts. `state pull` gives plain text, so the engine is asked
//! to encrypt it again: in a scratch directory with the same encryption and a local backend.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use hcl_edit::structure::Body;

use super::access::STATE_FILE;
use super::{Directory, directory};
use crate::buffer::Buffer;
use crate::engine::Engine;
use crate::engine::scratch::Scratch;
use crate::evidence::config::SourceFile;
use crate::files;
use crate::pattern::pattern;
use crate::state::{Document, NotAState, State};

/// The variable of the environment that adds to the `encryption` block.
pub const SETTINGS: &str = "TF_ENCRYPTION";

/// How much of a file is looked at to tell whether it is encrypted.
const ENVELOPE_START: u64 = 64 << 10;

pub fn is_declared(directory: &Directory) -> bool {
    directory.root_module().encrypts_state || directory.variable(SETTINGS).is_some()
}

/// False only if all that could set up encryption was read, and does not.
pub fn is_possible(directory: &Directory) -> bool {
    is_declared(directory) || directory.root_module().may_hide_encryption
}

/// Whether a file is encrypted, and the directory may have its key.
pub fn is_sealed(directory: &Directory, file: &Path) -> bool {
    is_possible(directory) && is_envelope(&files::head(file, ENVELOPE_START))
}

/// The start of the file is enough.
pub fn is_envelope(bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(ENVELOPE_START as usize)];
    match State::read(&Document::decode(head)) {
        Ok(state) => {
            !state.header.format_known && memchr::memmem::find(head, b"\"encrypted_data\"").is_some()
        }
        Err(kind) => kind == NotAState::Encrypted,
    }
}

pub fn seal(engine: &Engine, directory: &Directory, plain: &[u8]) -> Result<Buffer> {
    let scratch = Scratch::new()?;
    as_stored_by(&set_up(&scratch, engine, directory)?, plain)
}

/// What an engine that is alone in a scratch directory makes of a state.
pub fn as_stored_by(engine: &Engine, plain: &[u8]) -> Result<Buffer> {
    engine.run(&["state", "push", "-"], plain)?;
    files::read(&engine.directory().join(STATE_FILE))
}

pub fn unseal(engine: &Engine, directory: &Directory, sealed: &[u8]) -> Result<Buffer> {
    let scratch = Scratch::new()?;
    let engine = set_up(&scratch, engine, directory)?;
    std::fs::write(engine.directory().join(STATE_FILE), sealed)?;
    engine.run(&["state", "pull"], &[]).context("cannot decrypt the snapshot")
}

/// Gives the engine a working directory in the scratch, with the same encryption and no backend.
fn set_up(scratch: &Scratch, engine: &Engine, directory: &Directory) -> Result<Engine> {
    let root = directory.root_module();
    ensure!(
        !root.may_hide_encryption,
        "{} could not be read, and may set up encryption",
        root.unread.join(", ")
    );
    let sources: Vec<_> = directory.source_files(Some(true)).iter().map(reduced).collect();
    ensure!(
        sources.iter().any(|source| source.encrypts)
            || (engine.variable(SETTINGS).is_some() && !root.encrypts_state),
        "cannot find and copy the encryption block"
    );

    let is_input = |name: &str| name.ends_with(".tfvars") || name.ends_with(".tfvars.json");
    let reads_file = sources.iter().any(|source| pattern!(r"file\w*\(").is_match(&source.text));
    let is_engines = |name: &str| {
        is_input(name)
            || directory::is_source(name)
            || name.starts_with(".terraform")
            || name.starts_with(STATE_FILE)
    };
    let place = if reads_file {
        scratch.mirror(&directory.path, |name| !is_engines(name))?
    } else {
        scratch.path("")
    };
    for (source, number) in sources.iter().zip(0..) {
        std::fs::write(place.join(format!("{number}{}", source.extension)), &source.text)?;
    }
    for name in directory.names().iter().filter(|name| is_input(name)) {
        std::fs::write(place.join(name), &*files::read_found(&directory.join(name))?)?;
    }
    Ok(engine.clone().alone_in(&place))
}

/// A file of the configuration, with nothing that could reach a backend or a provider.
struct Reduced {
    text: String,
    extension: &'static str,
    encrypts: bool,
}

fn reduced(file: &SourceFile) -> Reduced {
    let Some(text) = file.text.as_ref().ok().filter(|_| file.is_json()) else {
        let body = encryption_only(file.parse().unwrap_or_default());
        return Reduced { text: body.to_string(), extension: ".tf", encrypts: body.has_blocks("terraform") };
    };
    let json: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    let mut kept: serde_json::Map<_, _> = ["variable", "locals"]
        .iter()
        .filter_map(|kind| Some(((*kind).to_owned(), json.get(kind)?.clone())))
        .collect();
    let encryption = json.pointer("/terraform/encryption");
    kept.extend(encryption.map(|block| ("terraform".to_owned(), serde_json::json!({ "encryption": block }))));
    Reduced {
        text: serde_json::Value::Object(kept).to_string(),
        extension: ".tf.json",
        encrypts: encryption.is_some(),
    }
}

/// The encryption block, with the variables and local values that it may read.
fn encryption_only(body: Body) -> Body {
    let kept = body.into_blocks().filter_map(|mut block| {
        if block.has_ident("terraform") {
            block.body = Body::from_iter(block.body.remove_blocks("encryption"));
            return (!block.body.is_empty()).then_some(block);
        }
        (block.has_ident("variable") || block.has_ident("locals")).then_some(block)
    });
    Body::from_iter(kept)
}
