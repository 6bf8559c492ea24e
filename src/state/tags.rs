//! Names for records whose address is repeated or malformed. Unlike a position, a tag stays the
//! same when other records come or go, and names nothing once its record has been moved or removed.

use foldhash::HashMap;
use sha2::{Digest, Sha256};

use super::{Flaw, ObjectId, State};
use crate::wording::hex;

impl State<'_> {
    /// The tag of each object at the address of `object`.
    pub fn tags_beside(&self, object: ObjectId) -> Vec<(ObjectId, String)> {
        let beside = self.objects_at(self[object].resource, self[object].key);
        let mut totals = HashMap::<_, u32>::default();
        let numbered = beside.iter().map(|object| {
            let traits =
                (self.label(*object), self.id(*object).unwrap_or_default(), self.is_misspelled(*object));
            let occurrence = *totals.entry(traits.clone()).and_modify(|total| *total += 1).or_default();
            (*object, traits, occurrence)
        });
        let numbered: Vec<_> = numbered.collect();
        let tagged = numbered.into_iter().map(|(object, traits, occurrence)| {
            let (label, id, misspelled) = &traits;
            let text = format!("{label}\0{id}\0{misspelled}\0{occurrence}\0{}", totals[&traits]);
            (object, hex(&Sha256::digest(text)[..5]))
        });
        tagged.collect()
    }

    fn is_misspelled(&self, object: ObjectId) -> bool {
        let has_bad_address = |start: u32, end: u32| {
            let from = self.defects.partition_point(|defect| defect.slot.value < start);
            let mut within = self.defects[from..].iter().take_while(|defect| defect.slot.value < end);
            within.any(|defect| matches!(defect.flaw, Flaw::Address { .. }))
        };
        let (own, entry) = (&self[object], self[self[object].entry].span.start);
        !own.well_formed || has_bad_address(entry, entry + 1) || has_bad_address(own.span.start, own.span.end)
    }
}
