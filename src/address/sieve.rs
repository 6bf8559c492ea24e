//! Narrows many selectors down to the few that may cover an address, in one pass over its text.

use aho_corasick::AhoCorasick;
use foldhash::HashMap;

use super::{Selector, Target};
use crate::grouping::group_by;

#[derive(Default)]
pub struct Sieve {
    /// For each selector, a piece of text that everything that it covers has.
    clues: Option<AhoCorasick>,
    /// By clue, the positions of the selectors.
    owners: Vec<Vec<usize>>,
}

impl Sieve {
    /// No selector at all covers everything.
    pub fn new<'s>(selectors: impl IntoIterator<Item = Option<&'s Selector>>) -> Self {
        let runs: Vec<_> = selectors.into_iter().map(literal_runs).collect();
        let mut uses = HashMap::<&str, usize>::default();
        runs.iter().flatten().for_each(|run| *uses.entry(run).or_default() += 1);
        let rarest = runs.iter().map(|runs| {
            let telling = runs.iter().filter(|run| !run.is_empty());
            telling.min_by_key(|run| (uses[run.as_str()], usize::MAX - run.len())).map_or("", String::as_str)
        });
        let groups = group_by(rarest.enumerate(), |(_, clue)| *clue);
        let clues = (!groups.is_empty()).then(|| {
            AhoCorasick::new(groups.iter().map(|group| group[0].1)).expect("the clues are shorter than 2 GiB")
        });
        Self {
            clues,
            owners: groups
                .iter()
                .map(|group| group.iter().map(|(position, _)| *position).collect())
                .collect(),
        }
    }

    /// The positions of the selectors that may cover the address, each once.
    pub fn candidates(&self, address: impl FnOnce() -> String) -> impl Iterator<Item = usize> {
        let mut found: Vec<_> = match &self.clues {
            Some(clues) => clues.find_overlapping_iter(&address()).map(|found| found.pattern()).collect(),
            None => Vec::new(),
        };
        found.sort_unstable();
        found.dedup();
        found.into_iter().flat_map(|clue| &self.owners[clue]).copied()
    }
}

fn literal_runs(selector: Option<&Selector>) -> Vec<String> {
    match selector.map(|selector| &selector.target) {
        Some(Target::Address(address)) => vec![address.to_string()],
        Some(Target::Wildcard(glob)) => glob.runs().to_vec(),
        Some(Target::Position(_) | Target::Tag(_)) | None => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::address::{AddressError, InstanceAddress};

    #[test]
    fn every_selector_that_covers_an_address_gets_through_and_few_others() -> Result<(), AddressError> {
        let texts = [
            "*",
            "t.n",
            "t.n[]",
            "t.n[1]",
            "module.m",
            "module.m[0]",
            "module.*.t.n",
            "module.*.t.x",
            "*.n[*",
        ];
        let selectors = texts.iter().map(|text| text.parse()).collect::<Result<Vec<Selector>, _>>()?;
        let sieve = Sieve::new(selectors.iter().map(Some));
        for text in ["t.n", "t.n[1]", "module.m[0].t.n[1]", "module.mm.module.m.t.x", "u.v"] {
            let address: InstanceAddress = text.parse()?;
            let candidates: Vec<_> = sieve.candidates(|| text.to_owned()).collect();
            for (position, selector) in selectors.iter().enumerate() {
                assert!(!selector.covers(&address) || candidates.contains(&position), "{selector} {text}");
            }
        }
        assert_eq!(sieve.candidates(|| "module.a.t.x".to_owned()).collect::<Vec<_>>(), [0, 7]);
        Ok(())
    }
}
