//! The children of a container whose text is at hand.

use std::ops::Deref;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use foldhash::HashMap;

use super::raw::each_child;
use super::{Member, Span};

/// Containers of this many bytes keep their children's spans; smaller ones are parsed again.
pub(super) const OUTLINED_SIZE: u32 = 16 << 10;

/// Fewer members are searched one by one.
const FEWEST_INDEXED: usize = 64;

/// The children of the large containers that have been read, by where each starts.
#[derive(Debug, Default)]
pub struct Outline(RwLock<HashMap<u32, Arc<Children>>>);

#[derive(Debug)]
pub struct Children {
    members: Vec<Member>,
    /// By their keys in lower case.
    by_name: OnceLock<HashMap<String, Vec<Member>>>,
}

impl Outline {
    /// The children of the container that starts at `start`.
    pub fn members(&self, text: &str, start: u32) -> Arc<Children> {
        if let Some(known) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(&start) {
            return known.clone();
        }
        let mut members = Vec::new();
        each_child(&text[start as usize..], |key, value| {
            members.push(Member {
                start: Span::of(text, key.unwrap_or(value).0).start,
                value: Span::of(text, value.0),
            });
        });
        match members.last() {
            Some(last) if last.value.end - start >= OUTLINED_SIZE => self.keep(start, members),
            _ => Children::of(members),
        }
    }

    pub(super) fn keep(&self, start: u32, members: Vec<Member>) -> Arc<Children> {
        let children = Children::of(members);
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(start, children.clone());
        children
    }

    pub(super) fn extend(&self, other: Self) {
        let other = other.0.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.0.write().unwrap_or_else(PoisonError::into_inner).extend(other);
    }
}

impl Children {
    fn of(members: Vec<Member>) -> Arc<Self> {
        Arc::new(Self { members, by_name: OnceLock::new() })
    }

    /// The members that engines take for this field, in file order.
    pub fn named(&self, text: &str, name: &str) -> Vec<Member> {
        if self.len() < FEWEST_INDEXED {
            return self.iter().copied().filter(|member| member.is_field(text, name)).collect();
        }
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name = HashMap::<_, Vec<_>>::default();
            for (key, member) in self.iter().filter_map(|member| Some((member.key(text)?, *member))) {
                by_name.entry(key.text().to_ascii_lowercase()).or_default().push(member);
            }
            by_name
        });
        by_name.get(&name.to_ascii_lowercase()).cloned().unwrap_or_default()
    }
}

impl Deref for Children {
    type Target = [Member];

    fn deref(&self) -> &[Member] {
        &self.members
    }
}
