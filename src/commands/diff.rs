//! `tfdoctor diff`.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::deliver::{Exit, print};
use super::session;
use crate::cli::{Diff, TextOrJson};
use crate::files;
use crate::report::comparison::Comparison;
use crate::state::{Document, State};
use crate::store::{self, Access, WriteError, has_workspaces};

pub fn run(args: &Diff) -> Result<Exit> {
    files::ensure_one_pipe([&args.old, &args.new])?;
    let access = session::access(&args.reaching);
    let read = |path: &Path| {
        let access =
            Access { workspace: access.workspace.clone().filter(|_| has_workspaces(path)), ..access.clone() };
        let source = store::resolve(path, &access)?;
        let revision = source.backend.read()?;
        match revision.storage.lock.clone().filter(|_| revision.bytes.is_empty()) {
            Some(holder) => Err(anyhow::Error::from(WriteError::Locked(holder))),
            None => Ok(revision),
        }
    };
    let (old, new) = (store::beside(&args.old, &args.new), store::beside(&args.new, &args.old));
    let (old_name, new_name) = (files::source_name(&old), files::source_name(&new));
    let (old, new) =
        rayon::join(|| read(&old).context(old_name.clone()), || read(&new).context(new_name.clone()));
    let (old, new) = (old?, new?);
    let (old, new) = rayon::join(|| Document::decode(&old.bytes), || Document::decode(&new.bytes));
    let (old, new) =
        rayon::join(|| whole(&old).context(old_name.clone()), || whole(&new).context(new_name.clone()));

    let comparison = Comparison::of((&old_name, &old?), (&new_name, &new?), args.show_values);
    print(&if args.format == TextOrJson::Json { comparison.json()? } else { comparison.text() })?;
    Ok(if comparison.differs() { Exit::Findings } else { Exit::Clean })
}

fn whole<'a>(document: &'a Document<'a>) -> Result<State<'a>> {
    let state = State::read(document)?;
    ensure!(state.is_whole_or_empty(), "the file is damaged; `tfdoctor check` says how");
    Ok(state)
}
