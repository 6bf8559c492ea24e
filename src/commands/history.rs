//! `tfdoctor history`.

use anyhow::{Context, Result, ensure};

use super::deliver::{Exit, print};
use super::session;
use crate::address::Selector;
use crate::buffer::Buffer;
use crate::cli::{History, TextOrJson};
use crate::files;
use crate::parallel::{lanes_for, map_waiting};
use crate::report::Identity;
use crate::report::chronicle::{Chronicle, Line};
use crate::state::{Document, State};
use crate::store::{self, Edition, Role, Source};
use crate::terminal::Stream;

const USUAL_LIMIT: usize = 20;

/// So many more are listed, in order to find a version with which to compare the oldest line.
const SPARE: usize = 3;

pub fn run(args: &History) -> Result<Exit> {
    let chronicle = chronicle(args).with_context(|| files::source_name(&args.source))?;
    print(&match args.format {
        TextOrJson::Text => chronicle.text(Stream::Output.has_colour()),
        TextOrJson::Json => chronicle.json()?,
    })?;
    Ok(if chronicle.is_complete() { Exit::Clean } else { Exit::Failed })
}

fn chronicle(args: &History) -> Result<Chronicle> {
    let source = store::resolve(&args.source, &session::access(&args.reaching))?;
    ensure!(
        source.home.is_some(),
        "this has no history; name a working directory, a state file or an s3:// URL"
    );
    let usual = if args.all || args.address.is_some() { usize::MAX } else { USUAL_LIMIT };
    let limit = args.limit.map_or(usual, usize::from);
    let (mut editions, unlisted) = store::editions(&source, limit.saturating_add(SPARE))?;
    ensure!(!editions.is_empty() || unlisted.is_some(), "there is no state, and no earlier version of one");
    let has_more = editions.len() > limit;
    let baseline = editions.iter().skip(limit).position(|edition| edition.role != Role::Deletion);
    editions.truncate(baseline.map_or(limit, |position| limit + position + 1));

    // Files show too little of the past for the oldest one to have added its objects.
    let is_from_start =
        !has_more && (args.address.is_some() || editions.last().is_some_and(Edition::is_version));
    let mut lines = tell(&source, &editions, is_from_start, args.address.as_ref());
    lines.truncate(limit);
    let remarks =
        unlisted.map(|error| format!("Its versions could not be listed ({error:#}), so they are not shown."));
    Ok(Chronicle::new(
        Identity::of(&source).title(),
        args.address.as_ref(),
        lines,
        has_more,
        Vec::from_iter(remarks),
    ))
}

/// Goes from the oldest to the newest, a batch at a time, so that memory follows the largest and not their sum.
fn tell(source: &Source, editions: &[Edition], is_from_start: bool, address: Option<&Selector>) -> Vec<Line> {
    let (mut lines, mut previous) = (Vec::new(), is_from_start.then(Buffer::default));
    for batch in editions.rchunks(lanes_for(editions.iter().map(|edition| edition.size))) {
        let read = map_waiting(batch.iter().collect(), batch.len(), |edition| {
            let bytes = (edition.role != Role::Deletion).then(|| edition.read(source));
            (edition.role, Line::new(edition, edition.author(source)), bytes)
        });
        for (role, line, bytes) in read.into_iter().rev() {
            let (line, is_whole) = match &bytes {
                None => (line, false),
                Some(Ok(bytes)) => compare(line, previous.as_deref(), bytes, address),
                Some(Err(error)) => (line.unreadable(format!("{error:#}")), false),
            };
            lines.push(line);
            match bytes {
                Some(Ok(bytes)) if is_whole && role != Role::Unsaved => previous = Some(bytes),
                // Whatever it changed would be put down to the next.
                Some(Err(_)) => previous = None,
                _ => {}
            }
        }
    }
    lines.reverse();
    lines
}

/// Also says whether the new one is a whole state.
fn compare(line: Line, old: Option<&[u8]>, new: &[u8], address: Option<&Selector>) -> (Line, bool) {
    let documents = (old.map(Document::decode), Document::decode(new));
    let (old, new) = rayon::join(|| State::read(documents.0.as_ref()?).ok(), || State::read(&documents.1));
    match (old, new) {
        (_, Err(kind)) => (line.unreadable(kind.to_string()), false),
        (Some(old), Ok(new)) if new.damage.is_none() => {
            (line.holding(&new).following(&old, &new, address), true)
        }
        (_, Ok(new)) => (line.holding(&new), new.damage.is_none()),
    }
}
