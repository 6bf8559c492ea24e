//! Where the versions of a state do not follow from each other, going by their headers alone.
//! A position counts versions, from 0 for the newest.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::evidence::Mark;

/// By position, the headers that were looked for. None stands for a version that has none.
pub type Marks = BTreeMap<usize, Option<Mark>>;

/// The positions on both sides of a rupture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seam {
    pub before: usize,
    pub after: usize,
}

/// The headers to read next, of so many versions. Every ordinary write adds one to the serial, so where two
/// serials are as far apart as their versions, those in between are in order.
pub fn unsettled(marks: &Marks, versions: usize) -> Vec<usize> {
    let mut ends = vec![0, versions.saturating_sub(1)];
    ends.dedup();
    ends.retain(|end| *end < versions && !marks.contains_key(end));
    let spans = marks.iter().zip(marks.iter().skip(1));
    let open = spans.filter(|((near, newer), (far, older))| {
        let is_in_order = newer.as_ref().zip(older.as_ref()).is_some_and(|(newer, older)| {
            newer.lineage == older.lineage
                && newer.serial.checked_sub(older.serial) == Some((*far - *near) as u64)
        });
        *far - *near > 1 && !is_in_order
    });
    ends.into_iter().chain(open.map(|((near, _), (far, _))| near.midpoint(*far))).collect()
}

/// Those that may still matter to the newest version: each lineage that it has displaced, and then each fall
/// of its own serial, the oldest first.
pub fn seams(marks: &Marks) -> Vec<Seam> {
    let known: Vec<_> =
        marks.iter().filter_map(|(position, mark)| Some((*position, mark.as_ref()?))).collect();
    let Some(own) = known.first().map(|(_, mark)| &mark.lineage) else { return Vec::new() };
    let mut oldest: HashMap<_, _> = known.iter().map(|(position, mark)| (&mark.lineage, *position)).collect();
    let own_start = oldest.remove(own);
    // A lineage that came later than this one has only intruded, and that has been undone.
    let displaced = known
        .windows(2)
        .filter(|pair| pair[1].1.lineage.is_some() && oldest.remove(&pair[1].1.lineage) > own_start);
    let seam = |pair: &[(usize, &Mark)]| Seam { before: pair[1].0, after: pair[0].0 };
    let mut seams: Vec<_> = displaced.map(seam).collect();
    seams.reverse();
    let line: Vec<_> = known.iter().copied().filter(|(_, mark)| mark.lineage == *own).collect();
    seams.extend(line.windows(2).rev().filter(|pair| pair[0].1.serial <= pair[1].1.serial).map(seam));
    seams
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seams of versions such as `a1`, the oldest first, and how many headers that took.
    fn examine(history: &str) -> (Vec<String>, usize) {
        let versions: Vec<_> = history.split(' ').rev().collect();
        let mut marks = Marks::new();
        while let wanted @ [_, ..] = &*unsettled(&marks, versions.len()) {
            for position in wanted {
                let (lineage, serial) = versions[*position].split_at(1);
                marks.insert(
                    *position,
                    serial.parse().ok().map(|serial| Mark { lineage: Some(lineage.to_owned()), serial }),
                );
            }
        }
        let seams = seams(&marks)
            .into_iter()
            .map(|seam| format!("{}>{}", versions[seam.before], versions[seam.after]));
        (seams.collect(), marks.len())
    }

    #[test]
    fn an_orderly_history_takes_two_headers() {
        let history: Vec<_> = (1..=100).map(|serial| format!("a{serial}")).collect();
        assert_eq!(examine(&history.join(" ")), (Vec::new(), 2));
    }

    #[test]
    fn each_rupture_is_found_unless_it_was_undone() {
        for (history, expected) in [
            ("a1 a2 a9 a10", &[][..]),
            ("a1 a2 a3 a4 a2 a3 a4 a5 a6", &["a4>a2"]),
            ("a1 a2 ?? a1", &["a2>a1"]),
            ("a1 a2 a2", &["a2>a2"]),
            ("a1 a2 b7 b8", &["a2>b7"]),
            ("a1 a2 b7 a8 a9", &[]),
            ("a1 a2 b7 a8 b7", &["a8>b7", "b7>b7"]),
            ("a1 a2 b3 c4", &["a2>b3", "b3>c4"]),
        ] {
            assert_eq!(examine(history).0, expected, "{history}");
        }
    }
}
