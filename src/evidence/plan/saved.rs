//! What a saved plan records of its state, and its JSON leaves out.

use std::io::{Cursor, Read};

use anyhow::{Context, Result};
use prost::Message;
use zip::ZipArchive;

use crate::evidence::HEADER_SIZE;
use crate::state::{Document, MAX_SIZE, State};

pub struct Stamp {
    /// None if there was no state yet.
    pub lineage: Option<String>,
    pub(super) serial: u64,
    pub(super) workspace: Option<String>,
}

/// The numbers are those of the engines' `planfile.proto`.
#[derive(Message)]
struct Body {
    #[prost(message, optional, tag = "13")]
    backend: Option<Backend>,
}

#[derive(Message)]
struct Backend {
    #[prost(string, tag = "3")]
    workspace: String,
}

impl Stamp {
    pub fn read(archive: &[u8]) -> Result<Self> {
        let mut archive = ZipArchive::new(Cursor::new(archive)).context("this saved plan is damaged")?;
        let mut member = |name: &str, most: u64| -> Result<Vec<u8>> {
            let mut bytes = Vec::new();
            let file = archive.by_name(name).context("this archive is no saved plan")?;
            file.take(most).read_to_end(&mut bytes).context("this saved plan is damaged")?;
            Ok(bytes)
        };
        let body = Body::decode(&*member("tfplan", MAX_SIZE)?).context("this saved plan is damaged")?;
        let bytes = member("tfstate", HEADER_SIZE)?;
        let document = Document::decode(&bytes);
        let state = State::read(&document).context("the state in this saved plan cannot be read")?;
        Ok(Self {
            lineage: state.header.lineage.clone(),
            serial: state.header.serial.unwrap_or(0),
            workspace: body.backend.map(|backend| backend.workspace).filter(|name| !name.is_empty()),
        })
    }
}
