//! States that are named by `s3://BUCKET/KEY`, and all those under a prefix.

use anyhow::{Context, Result, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::locator::SCHEME;
use super::s3::{Bucket, Listed, MOST_REQUESTS, Settings, survey};
use super::versions::MOST_EXAMINED;
use super::{Access, Archive, Found, Skipped, Source, Unresolved};
use crate::evidence::{HEADER_SIZE, Mark};
use crate::parallel::{Budget, map_waiting};
use crate::pattern::pattern;
use crate::state::{Document, NotAState, State};

const ESCAPED_IN_FILE_NAMES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// In bytes. It leaves room for the ending of a backup.
const LONGEST_FILE_NAME: usize = 180;

fn split(url: &str) -> Result<(&str, &str)> {
    let (bucket, key) = url.split_once('/').unwrap_or((url, ""));
    ensure!(!bucket.is_empty() && !bucket.contains('@'), "write it as s3://BUCKET/KEY");
    Ok((bucket, key))
}

/// `url` is what follows the scheme.
pub fn resolve(url: &str, access: &Access) -> Result<Source> {
    let (bucket, key) = split(url)?;
    ensure!(
        !key.is_empty() && !key.ends_with('/'),
        "this is a prefix; `check --recursive` finds the states under it"
    );
    ensure!(!access.through_engine, "--through-engine needs a working directory as the source");
    let settings = Settings::of_url(bucket, &access.locking, access.timeout);
    Ok(source(url, Bucket::at(settings, key, None), None))
}

fn source(url: &str, bucket: Bucket, size: Option<u64>) -> Source {
    let escaped = utf8_percent_encode(url, ESCAPED_IN_FILE_NAMES).to_string();
    let file = format!("{}.remote.tfstate", &escaped[escaped.len().saturating_sub(LONGEST_FILE_NAME)..]);
    let name = format!("{SCHEME}{url}");
    Source {
        location: Some(name.clone()),
        home: Some(file.into()),
        download: Some(size.unwrap_or(Source::USUAL_DOWNLOAD)),
        ..Source::new(name, Box::new(bucket))
    }
}

/// In the order of their keys.
pub fn walk(url: &str, access: &Access) -> Result<(Vec<Found>, Vec<Skipped>)> {
    let (name, prefix) = split(url)?;
    let settings = Settings::of_url(name, &access.locking, access.timeout);
    let objects = survey(&settings, prefix, MOST_EXAMINED)?;
    let sorted = map_waiting(objects, MOST_REQUESTS, |(key, listed)| {
        let url = format!("{name}/{key}");
        let size = listed.newest_content().map(|version| version.size);
        let verdict = match key.rsplit('.').next() {
            Some("backup") => Ok(Some("backup")),
            Some("tfstate") => Ok(None),
            // A first apply takes the lock before there is a state.
            _ if listed.is_locked() => Ok(None),
            _ => why_no_state(&Bucket::at(settings.clone(), &key, None), &listed),
        };
        match verdict {
            Ok(Some(kind)) => Err(Skipped::new(format!("{SCHEME}{url}"), kind)),
            Ok(None) => Ok(Ok(source(&url, Bucket::at(settings.clone(), &key, Some(listed)), size))),
            Err(error) => Ok(Err(Unresolved { name: format!("{SCHEME}{url}"), error })),
        }
    });
    let (mut found, mut skipped) = (Vec::new(), Vec::new());
    sorted
        .into_iter()
        .for_each(|each| each.map_or_else(|left_out| skipped.push(left_out), |state| found.push(state)));
    Ok((found, skipped))
}

/// What an object is instead, going by the last content that it had.
fn why_no_state(bucket: &Bucket, listed: &Listed) -> Result<Option<&'static str>> {
    static WHOLE_OBJECTS: Budget = Budget::new(64 << 20);
    let Some(version) = listed.newest_content() else { return Ok(Some("empty object")) };
    let read = |length| {
        let start = if listed.is_current(version) {
            bucket.current_start(length)
        } else {
            bucket.start(version, length)
        };
        start.context("cannot tell whether this is a state")
    };
    let start = read(HEADER_SIZE)?;
    let kind = other_kind(&start);
    // A tool that sorts the keys can put the header last.
    let may_hide_header = pattern!(r#"^\s*\{\s*"(check_results|lineage|modules|outputs|resources)""#);
    if kind.is_none()
        || version.size <= HEADER_SIZE
        || !may_hide_header.is_match(&Document::decode(&start).text)
    {
        return Ok(kind);
    }
    let _share = WHOLE_OBJECTS.take(version.size);
    Ok(other_kind(&read(version.size)?))
}

fn other_kind(start: &[u8]) -> Option<&'static str> {
    match State::read(&Document::decode(start)) {
        Err(NotAState::BackendPointer) => Some("backend pointer"),
        Err(NotAState::TooOld(_) | NotAState::Encrypted) => None,
        Ok(state)
            if state.header.format_known
                && (state.header.serial.is_some() || state.header.lineage.is_some()) =>
        {
            None
        }
        _ if Mark::at_start(start).is_some() => None,
        _ => Some("non-state object"),
    }
}
