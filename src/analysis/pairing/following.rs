//! Objects that their own values do not place go where their module, or what holds their id, goes.

use foldhash::HashSet;

use super::holders::Slots;
use super::links::Link;
use super::pairs::{Pair, Pairs};
use super::structure::{rekeyed_modules, to_the_end, with_modules, with_shifted_modules, with_their_lists};
use super::tree::Side;

/// Follows every pair as far as that leads.
#[derive(Default)]
pub struct Follower {
    /// How many pairs were known when it last came to an end.
    settled: usize,
    slots: Option<Slots>,
}

impl Follower {
    pub fn follow(&mut self, pairs: &mut Pairs<'_>) {
        while self.settled < pairs.found.len() {
            let start = std::mem::replace(&mut self.settled, pairs.found.len());
            let rekeyed = rekeyed_modules(pairs);
            pairs.accept(with_shifted_modules(pairs, &rekeyed));
            pairs.accept(with_modules(pairs, &rekeyed));
            if has_open_question(pairs) {
                self.follow_links(pairs, start);
                // Each weaker clue waits until the stronger ones have been followed to their end.
                let _ = self.settled < pairs.found.len()
                    || pairs.accept(with_their_lists(pairs))
                    || pairs.accept(to_the_end(pairs))
                    || pairs.accept(with_shifted_modules(pairs, &HashSet::default()))
                    || pairs.accept(with_modules(pairs, &HashSet::default()));
            }
        }
    }

    /// A held value outranks a mere dependency.
    fn follow_links(&mut self, pairs: &mut Pairs<'_>, start: usize) {
        let slots = self.slots.get_or_insert_with(|| Slots::of(pairs.turnover));
        let mut next = [start; 2];
        while let Some(kind) = next.iter().position(|next| *next < pairs.found.len()) {
            let leaders = &pairs.found[std::mem::replace(&mut next[kind], pairs.found.len())..];
            let proposals = leaders.iter().flat_map(|leader| {
                let links = pairs.links().of(leader.old).filter(|link| link.is_by_value() == (kind == 0));
                links.filter_map(|link| slots.for_follower(pairs, *leader, link))
            });
            pairs.accept(proposals.collect());
        }
    }

    /// An object that stays where it is may say which new block it reads in place of an old one.
    pub fn follow_stayers(&mut self, pairs: &mut Pairs<'_>) {
        if !has_open_question(pairs) {
            return;
        }
        let (turnover, slots) = (pairs.turnover, self.slots.get_or_insert_with(|| Slots::of(pairs.turnover)));
        let links =
            turnover.ids().filter(|old| pairs.is_leaving(*old)).flat_map(|old| pairs.links().holding(old));
        let stays =
            |link: &&Link| pairs.is_free(link.holder, Side::Old) && pairs.is_free(link.holder, Side::New);
        let proposals = links.filter(stays).filter_map(|link| {
            let keys = turnover.tree.key_labels(turnover[link.held].node, Side::Old);
            Some(Pair::new(link.held, slots.read_by(pairs, link, link.holder, &keys)?))
        });
        pairs.accept(proposals.collect());
        self.follow(pairs);
    }
}

/// Whether following links could pair anything more.
fn has_open_question(pairs: &Pairs<'_>) -> bool {
    let turnover = pairs.turnover;
    let wanted: HashSet<_> =
        turnover.ids().filter(|id| pairs.is_arriving(*id)).map(|id| turnover[id].family).collect();
    turnover.ids().any(|id| pairs.is_leaving(id) && wanted.contains(&turnover[id].family))
        || pairs.found.iter().any(|pair| pair.is_shift(turnover))
}
