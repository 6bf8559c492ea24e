//! The list of records, read in a range for each core.

use super::reader::Reader;
use super::{Entry, EntryId, Format, Module, Object, Output, State, StoredKey};
use crate::json::{Value, Walk};

/// In bytes. A shorter range is read before a thread has started.
const SHORTEST_RANGE: usize = 1 << 20;

pub(super) fn ranges_for(length: usize) -> usize {
    // On a thread of the pool, the other cores have states of their own.
    match length / SHORTEST_RANGE {
        most @ 2.. if rayon::current_thread_index().is_none() => most.min(rayon::current_num_threads()),
        _ => 1,
    }
}

impl<'a> Reader<'a> {
    pub(super) fn list(&mut self, list: Value<'_, 'a>, format: Format, ranges: usize) -> Walk {
        let read = |reader: &mut Self, item: Value<'_, 'a>| match format {
            Format::V3 => reader.v3_module(item),
            Format::V4 => reader.v4_entry(item),
        };
        // As engines write them, and with sorted keys.
        let first_keys: &[_] = match format {
            Format::V3 => &["\"path\"", "\"depends_on\""],
            Format::V4 => &["\"module\"", "\"mode\"", "\"instances\""],
        };
        let Some(starts) = (ranges > 1).then(|| list.guess_ranges(ranges, first_keys)).flatten() else {
            return list.enter(|_, item| read(self, item)).map(drop);
        };
        let mut later: Vec<_> =
            starts[1..].iter().map(|_| Self::new(self.state.document, self.format)).collect();
        let confirmed =
            list.enter_in_ranges(&starts, [&mut *self].into_iter().chain(&mut later).collect(), read)?;
        for (_, reader) in (1..).zip(later).filter(|(range, _)| confirmed.contains(range)) {
            self.state.append(reader.state);
        }
        Ok(())
    }
}

impl State<'_> {
    /// Takes in the records of the next range, under the ids that one reader would have given them.
    fn append(&mut self, next: Self) {
        let new = self.names.absorb(next.names);
        let [entries, objects, edges] =
            [self.entries.len(), self.objects.len(), self.edges.len()].map(|before| before as u32);
        self.modules.extend(
            next.modules.into_iter().map(|module| Module { path: new.module(module.path), ..module }),
        );
        self.outputs.extend(
            next.outputs.into_iter().map(|output| Output { module: new.module(output.module), ..output }),
        );
        self.entries.extend(next.entries.into_iter().map(|entry| Entry {
            resource: new.resource(entry.resource),
            provider: new.provider(entry.provider),
            objects: entry.objects.start + objects..entry.objects.end + objects,
            ..entry
        }));
        self.objects.extend(next.objects.into_iter().map(|object| Object {
            entry: EntryId(object.entry.0 + entries),
            resource: new.resource(object.resource),
            key: if let StoredKey::Name(name) = object.key {
                StoredKey::Name(new.symbol(name))
            } else {
                object.key
            },
            deposed: object.deposed.map(|key| new.symbol(key)),
            provider: new.provider(object.provider),
            edges: object.edges.start + edges..object.edges.end + edges,
            ..object
        }));
        self.edges.extend(next.edges.into_iter().map(|edge| new.dependency(edge)));
        self.defects.extend(next.defects);
    }
}
