//! Which old objects hold the ids, or other values, of which.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::turnover::{MemberId, Turnover};
use super::values::hash;
use crate::json::{Kind, attribute_of};
use crate::knowledge::providers;

/// A value that more objects have is no id.
const MOST_OWNERS: usize = 8;

pub struct Link {
    pub holder: MemberId,
    pub held: MemberId,
    /// The holder's attributes that have a value of the other, if more than a dependency and equal keys
    /// joins them.
    pub attributes: Vec<String>,
}

#[derive(Default)]
pub struct Links {
    all: Vec<Link>,
    by_member: HashMap<MemberId, Vec<usize>>,
}

impl Link {
    pub fn is_by_value(&self) -> bool {
        !self.attributes.is_empty()
    }

    pub fn other(&self, member: MemberId) -> MemberId {
        if member == self.holder { self.held } else { self.holder }
    }
}

impl Links {
    pub fn find(turnover: &Turnover<'_>) -> Self {
        let olds = turnover.those(|member| member.object.is_some());
        let owners = owners(turnover, &olds);
        let mut links = Self::default();
        for holder in olds.into_iter().filter(|holder| turnover.needed(*holder).next().is_some()) {
            for link in links_of(turnover, holder, &owners) {
                for end in [link.holder, link.held] {
                    links.by_member.entry(end).or_default().push(links.all.len());
                }
                links.all.push(link);
            }
        }
        links
    }

    pub fn of(&self, member: MemberId) -> impl Iterator<Item = &Link> + Clone {
        self.by_member.get(&member).into_iter().flatten().map(|index| &self.all[*index])
    }

    pub fn holding(&self, held: MemberId) -> impl Iterator<Item = &Link> + Clone {
        self.of(held).filter(move |link| link.held == held)
    }
}

/// By each string, the objects that are alone in their block in having it as an attribute.
fn owners(turnover: &Turnover<'_>, olds: &[MemberId]) -> HashMap<u64, Vec<MemberId>> {
    let needed: HashSet<_> = olds.iter().flat_map(|old| turnover.needed(*old)).collect();
    let mut in_block = HashMap::<_, Option<MemberId>>::default();
    for old in
        olds.iter().filter(|old| turnover.stored_block(**old).is_some_and(|block| needed.contains(&block)))
    {
        let values = turnover[*old].change.before().items().into_iter();
        for value in values.filter(|value| value.kind() == Kind::String && !value.is_blank()) {
            let owner = in_block.entry((hash(&*value.text()), turnover.block(*old))).or_insert(Some(*old));
            *owner = owner.filter(|owner| owner == old);
        }
    }
    let mut owners = HashMap::<u64, Vec<_>>::default();
    for ((value, _), owner) in in_block {
        owners.entry(value).or_default().extend(owner);
    }
    owners.retain(|_, owners| owners.len() <= MOST_OWNERS);
    owners.values_mut().for_each(|owners| owners.sort());
    owners
}

fn links_of(turnover: &Turnover<'_>, holder: MemberId, owners: &HashMap<u64, Vec<MemberId>>) -> Vec<Link> {
    let mut strings = Vec::new();
    turnover[holder].change.before().each_leaf(|path, value| {
        let attribute = attribute_of(path);
        if value.kind() == Kind::String && !providers::is_placing(attribute) {
            strings.push((attribute.to_owned(), value.text()));
        }
    });
    let needed: HashSet<_> = turnover.needed(holder).collect();
    let mut held_values = IndexMap::<MemberId, Vec<String>>::new();
    for (_, text) in &strings {
        let owners = owners.get(&hash(&**text)).into_iter().flatten();
        for held in owners.filter(|held| {
            **held != holder && turnover.stored_block(**held).is_some_and(|block| needed.contains(&block))
        }) {
            held_values.entry(*held).or_default().push(text.to_string());
        }
    }
    // A value inside a longer one is looked for only in the neighbour with the same keys.
    let blocks: HashSet<_> = held_values.keys().map(|held| turnover.block(*held)).collect();
    for held in
        turnover.neighbours(holder).into_iter().filter(|held| !blocks.contains(&turnover.block(*held)))
    {
        let mut own = turnover.generated(held);
        own.retain(|value| owners.get(&hash(&**value)).is_some_and(|owners| owners.contains(&held)));
        held_values.insert(held, own);
    }
    let link = |(held, values): (MemberId, Vec<String>)| {
        let holding = strings.iter().filter(|(_, text)| values.iter().any(|value| text.contains(&**value)));
        let mut attributes: Vec<_> = holding.map(|(attribute, _)| attribute.clone()).collect();
        attributes.dedup();
        Link { holder, held, attributes }
    };
    held_values.into_iter().map(link).collect()
}
