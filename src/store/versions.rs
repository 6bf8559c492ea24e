//! Reads as little of a state's versions as it takes to tell what has happened to it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use foldhash::HashSet;

use super::{Archive, Backend};
use crate::analysis::dropping::Search;
use crate::analysis::timeline::{self, Marks, Seam};
use crate::analysis::tracking;
use crate::buffer::Buffer;
use crate::evidence::{
    Dropped, Event, HEADER_SIZE, Held, History, Mark, Origin, Rupture, Snapshot, Storage, Version,
};
use crate::parallel::{lanes_for, map_waiting};
use crate::state::{Document, ObjectId, State};

/// How many versions are looked at.
pub const MOST_EXAMINED: usize = 100;

/// After so many further writes, a rupture is taken to be accepted.
const RECENT: usize = 20;

/// A search for a missing object reads no more versions than this, and beyond the first few no more bytes.
const MOST_SEARCHED: usize = 30;
const MOST_SEARCHED_BYTES: u64 = 64 << 20;
const FEWEST_SEARCHED: usize = 3;

/// In bytes.
const SMALLEST_RECORD: u64 = 40;

fn lanes<'v>(versions: impl IntoIterator<Item = &'v Version>) -> usize {
    lanes_for(versions.into_iter().map(|version| version.size))
}

pub struct Versions<'v> {
    backend: &'v (dyn Backend + 'static),
    archive: &'v dyn Archive,
    /// Newest first, with the deletions.
    all: Vec<Version>,
    /// Those with content, and of equal neighbours only the newer.
    stored: Vec<Version>,
    /// Whether the first of those is the state as it was read.
    starts_with_state: bool,
    /// The reason for each version that could not be downloaded, by name. The others are used without it.
    read_errors: Mutex<BTreeMap<String, String>>,
}

impl<'v> Versions<'v> {
    /// None where there is no such thing.
    pub fn list(backend: &'v (dyn Backend + 'static), storage: &Storage) -> Option<Result<Self>> {
        let is_unversioned = storage.version.is_none() && !storage.absent && !storage.is_rendering;
        let archive = backend.archive().filter(|_| !is_unversioned)?;
        Some(archive.versions(MOST_EXAMINED).map(|all| {
            let mut stored: Vec<_> = all.iter().filter(|version| !version.is_deletion).cloned().collect();
            stored.dedup_by(|older, newer| older.tag.is_some() && older.tag == newer.tag);
            let starts_with_state =
                stored.first().is_some_and(|first| storage.version.as_ref() == Some(&first.name));
            Self { backend, archive, all, stored, starts_with_state, read_errors: Mutex::default() }
        }))
    }

    /// Newest first.
    pub fn earlier(&self) -> &[Version] {
        let is_present = self.all.first().is_some_and(|newest| !newest.is_deletion);
        &self.stored[usize::from(is_present)..]
    }

    fn size(&self, position: usize) -> u64 {
        self.stored.get(position).map_or(0, |version| version.size)
    }

    /// Whether the write after this version made the state smaller, by enough to have taken an object out.
    fn shrinks_after(&self, position: usize) -> bool {
        self.size(position) >= self.size(position - 1) + SMALLEST_RECORD
    }

    fn event(&self, version: &Version) -> Event {
        Event { time: version.time, author: self.archive.author(version) }
    }

    /// Returns the bytes of `download`, or records its error as that of `version`.
    fn record_error(&self, version: &Version, download: Result<Buffer>) -> Option<Buffer> {
        match download {
            Ok(bytes) => Some(bytes),
            Err(error) => {
                let mut read_errors = self.read_errors.lock().unwrap_or_else(PoisonError::into_inner);
                read_errors.insert(version.name.clone(), error.root_cause().to_string());
                None
            }
        }
    }

    fn has_read_error(&self, position: usize) -> bool {
        self.read_errors
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .contains_key(&self.stored[position].name)
    }

    /// The distinct reasons for which versions could not be downloaded.
    pub fn list_read_errors(&self) -> BTreeSet<String> {
        self.read_errors.lock().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }

    /// Adds all but the snapshots and the search.
    pub fn examine(&self, state: &State<'_>, storage: &Storage, history: &mut History) {
        history.has_versions = true;
        history.has_copies |= !self.all.is_empty();
        history.written =
            self.stored.last().zip(self.stored.first()).map(|(first, last)| (first.time, last.time));
        history.deletion = self
            .all
            .first()
            .filter(|newest| newest.is_deletion && storage.absent)
            .map(|marker| self.event(marker));
        if let Some(mismatch) = &storage.checksum_mismatch {
            let mut recent = self.earlier().iter().take(RECENT);
            let version = recent.find(|version| self.archive.has_checksum(version, &mismatch.recorded));
            history.checksummed = version.and_then(|version| self.snapshot(version));
        }
        if state.damage.is_none() && state.managed().next().is_some() {
            let marks = self.marks(state);
            let mut seams = timeline::seams(&marks).into_iter().filter(|seam| seam.after < RECENT);
            history.rupture = seams.find_map(|seam| self.rupture(state, &marks, seam));
        }
    }

    /// Whether the nearest versions that were tried on both sides of `position` have failed. Lifecycle rules and
    /// permissions affect whole ranges of versions.
    fn is_between_read_errors(&self, marks: &Marks, position: usize) -> bool {
        let neighbors = [marks.range(..position).next_back(), marks.range(position..).next()];
        neighbors.iter().all(|neighbor| neighbor.is_some_and(|(tried, _)| self.has_read_error(*tried)))
    }

    fn marks(&self, state: &State<'_>) -> Marks {
        let mut marks = Marks::from_iter(self.starts_with_state.then(|| (0, Mark::of(state))));
        // A jump of the serial can make up for a fall, so a write that may have lost something is always read.
        let shrinking =
            (1..self.stored.len().min(RECENT + 1)).filter(|position| self.shrinks_after(*position));
        let suspects: Vec<_> = shrinking.flat_map(|position| [position - 1, position]).collect();
        loop {
            let mut wanted = timeline::unsettled(&marks, self.stored.len());
            wanted.retain(|position| *position <= RECENT || !self.is_between_read_errors(&marks, *position));
            wanted.extend(suspects.iter().filter(|position| !marks.contains_key(position)));
            wanted.sort_unstable();
            wanted.dedup();
            if wanted.is_empty() {
                return marks;
            }
            let lanes = lanes(wanted.iter().map(|position| &self.stored[*position]));
            marks
                .extend(map_waiting(wanted, lanes, |position| (position, self.mark(&self.stored[position]))));
        }
    }

    fn mark(&self, version: &Version) -> Option<Mark> {
        match Mark::at_start(&self.record_error(version, self.archive.start(version, HEADER_SIZE))?) {
            // A tool that sorts keys puts the serial last.
            None if version.size > HEADER_SIZE => {
                Mark::at_start(&self.record_error(version, self.archive.whole(&version.name))?)
            }
            mark => mark,
        }
    }

    /// None for a version that is no whole state, or that could not be downloaded.
    fn read<T>(&self, version: &Version, take: impl FnOnce(&State<'_>) -> T) -> Option<T> {
        let bytes = self.record_error(version, self.backend.fetch(&version.name))?;
        let document = Document::decode(&bytes);
        State::read(&document).ok().filter(|state| state.damage.is_none()).map(|state| take(&state))
    }

    fn snapshot(&self, version: &Version) -> Option<Snapshot> {
        self.read(version, |state| Snapshot::of(version.name.clone(), Origin::Older, state))
    }

    fn objects(&self, version: &Version) -> Vec<Held> {
        self.read(version, tracking::held_by).unwrap_or_default()
    }

    /// Whether most records are the same in both. Ids alone do not tell, where they are names.
    fn carries_on(&self, older: &Version, newer: &Version) -> bool {
        let compare = |old: &State<'_>| {
            self.read(newer, |new| {
                let is_kept = |object: &ObjectId| {
                    let mut there = new.find(&old.address(*object)).iter();
                    there.any(|other| new.attributes(*other).equivalent(old.attributes(*object)))
                };
                old.managed().filter(is_kept).count() * 2 > old.managed().count()
            })
        };
        self.read(older, compare).flatten().unwrap_or(false)
    }

    /// Those of the objects that neither the state nor a version since the seam holds.
    fn never_back(
        &self,
        before: &Snapshot,
        mut objects: Vec<Held>,
        present: &[Held],
        seam: Seam,
    ) -> Vec<Held> {
        let is_present = tracking::is_among(before, present);
        objects.retain(|held| !is_present(held));
        let since = &self.stored[usize::from(self.starts_with_state).min(seam.after)..seam.after];
        for batch in since.chunks(lanes(since)) {
            if objects.is_empty() {
                break;
            }
            for others in map_waiting(batch.iter().collect(), batch.len(), |version| self.objects(version)) {
                let was_back = tracking::is_among(before, &others);
                objects.retain(|held| !was_back(held));
            }
        }
        objects
    }

    /// None if it did no harm, or that has been undone.
    fn rupture(&self, state: &State<'_>, marks: &Marks, seam: Seam) -> Option<Rupture> {
        let (older, newer) = (&self.stored[seam.before], &self.stored[seam.after]);
        let after = marks[&seam.after].clone().filter(|_| older.tag.is_none() || older.tag != newer.tag)?;
        let before = self.snapshot(older)?;
        let present = tracking::held_by(state);
        let first =
            if self.starts_with_state && seam.after == 0 { present.clone() } else { self.objects(newer) };
        let is_kept = tracking::is_among(&before, &first);
        let unkept: Vec<_> = before.objects.iter().filter(|held| !is_kept(held)).cloned().collect();
        let is_foreign = before.lineage != after.lineage;
        let carries_on = is_foreign && self.carries_on(older, newer);
        let has_wrong_records = match is_foreign {
            // Another stack can have all the same ids.
            true => unkept.is_empty() && !carries_on && !before.objects.is_empty(),
            false => {
                seam.after == 0
                    && (after.serial < before.serial || !tracking::newcomers(state, &before).is_empty())
            }
        };
        let lost = self.never_back(&before, unkept, &present, seam);
        if lost.is_empty() && !has_wrong_records {
            return None;
        }
        let event = self.event(newer);
        let next = self.all.iter().skip_while(|version| version.name != newer.name).skip(1);
        // A version that is put back keeps its author.
        let is_chosen = event.author.as_ref().is_some_and(|author| author.is_tfdoctor())
            && (is_foreign || lost.is_empty());
        (!is_chosen).then(|| Rupture {
            follows_deletion: next
                .take_while(|version| version.name != older.name)
                .any(|version| version.is_deletion),
            carries_on,
            writes_since: seam.after,
            before,
            after,
            event,
            lost,
        })
    }

    /// A write that only takes objects out makes the state smaller, so only the versions before such a write
    /// are read. So are the small ones after it, since a destroy ends the search.
    pub fn search(&self, state: &State<'_>, mut search: Search, history: &mut History) {
        let may_be_empty =
            |position: usize| self.shrinks_after(position + 1) && self.size(position) < self.size(0);
        let mut positions: Vec<_> = (1..self.stored.len())
            .filter(|position| self.shrinks_after(*position) || may_be_empty(*position))
            .collect();
        let mut bytes = 0;
        let affordable = positions.iter().take(MOST_SEARCHED).take_while(|position| {
            bytes += self.size(**position);
            bytes <= MOST_SEARCHED_BYTES
        });
        let left_out = positions.get(affordable.count().max(FEWEST_SEARCHED)).copied();
        positions.retain(|position| left_out.is_none_or(|first| *position < first));

        for batch in positions.chunks(lanes(&self.stored)) {
            let snapshots =
                map_waiting(batch.to_vec(), batch.len(), |position| self.snapshot(&self.stored[position]));
            for (position, snapshot) in batch.iter().zip(snapshots) {
                let Some(snapshot) = snapshot else { continue };
                if snapshot.objects.is_empty() || snapshot.lineage != state.header.lineage {
                    return;
                }
                let Some(mut snapshot) = search.last_held_by(snapshot) else { continue };
                // What outlived this write left with a later one, which added more than it took: an apply.
                let next = &self.stored[position - 1];
                let outliving: HashSet<_> = self.objects(next).iter().map(Held::trace).collect();
                snapshot.objects.retain(|held| !outliving.contains(&held.trace()));
                history.dropped.push(Dropped { snapshot, event: Some(self.event(next)) });
            }
        }
        history.gaps.extend(left_out.map(|position| {
            format!("what is declared and missing was looked for only in the newest {position} versions")
        }));
    }
}
