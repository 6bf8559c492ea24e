//! Finds known secret values in a text, also where they are encoded, wrapped or truncated.

use std::collections::BTreeSet;
use std::ops::{Bound, Range};

use foldhash::HashMap;

use super::HIDDEN;
use super::normalize::NormalizedText;

/// In bytes. A shorter value occurs inside other words by chance.
pub const MIN_SECRET_LENGTH: usize = 4;
/// A later line of a multi-line secret is searched for by itself from this length on.
const MIN_LINE_LENGTH: usize = 8;
/// The start of a secret is masked from this length on, whatever follows it.
const MIN_PREFIX_LENGTH: usize = 12;

#[derive(Clone, Default)]
pub struct SecretSet {
    /// Each secret and each of its lines, as given and in the normal form.
    needles: BTreeSet<Vec<u8>>,
    /// The lengths of the needles, by their first bytes.
    lengths: HashMap<[u8; MIN_SECRET_LENGTH], BTreeSet<usize>>,
    /// Secrets below `MIN_SECRET_LENGTH`, which are masked only as whole words.
    short_secrets: Vec<String>,
}

impl SecretSet {
    /// Adds `secret`, unless it is shorter than `MIN_SECRET_LENGTH`.
    pub fn insert(&mut self, secret: &str) {
        let secret = secret.trim();
        self.insert_both_forms(secret);
        if secret.contains('\n') {
            for (index, line) in secret.lines().map(str::trim).enumerate() {
                if index == 0 || line.len() >= MIN_LINE_LENGTH {
                    self.insert_both_forms(line);
                }
            }
        }
    }

    /// Adds `secret`, however short it is.
    pub fn insert_any_length(&mut self, secret: &str) {
        if (1..MIN_SECRET_LENGTH).contains(&secret.trim().len()) {
            self.short_secrets.push(secret.trim().to_owned());
        }
        self.insert(secret);
    }

    fn insert_both_forms(&mut self, secret: &str) {
        self.insert_needle(secret.as_bytes());
        if let Some(normalized) = NormalizedText::new(secret) {
            self.insert_needle(normalized.bytes.trim_ascii());
        }
    }

    fn insert_needle(&mut self, needle: &[u8]) {
        if let Some(start) = needle.first_chunk() {
            self.lengths.entry(*start).or_default().insert(needle.len());
            self.needles.insert(needle.to_vec());
        }
    }

    /// Whether `text` contains a whole secret, or a whole line of one.
    pub fn occurs_in(&self, text: &str) -> bool {
        let has_needle =
            |bytes: &[u8]| (0..bytes.len()).any(|start| self.match_whole(&bytes[start..]).is_some());
        !self.needles.is_empty()
            && (has_needle(text.as_bytes())
                || NormalizedText::new(text).is_some_and(|normalized| has_needle(&normalized.bytes)))
    }

    /// The length of the longest needle that `rest` starts with.
    fn match_whole(&self, rest: &[u8]) -> Option<usize> {
        let lengths = self.lengths.get(rest.first_chunk()?)?;
        lengths.range(..=rest.len()).rev().copied().find(|length| self.needles.contains(&rest[..*length]))
    }

    /// The length of the truncated needle that `rest` starts with.
    fn match_prefix(&self, rest: &[u8]) -> Option<usize> {
        self.lengths.get(rest.first_chunk()?)?;
        // The needle with the longest common prefix is adjacent to `rest` in sort order.
        let previous = self.needles.range::<[u8], _>((Bound::Unbounded, Bound::Excluded(rest))).next_back();
        let next = self.needles.range::<[u8], _>((Bound::Included(rest), Bound::Unbounded)).next();
        let common_length = |needle: &Vec<u8>| needle.iter().zip(rest).take_while(|(a, b)| a == b).count();
        let length = previous.into_iter().chain(next).map(common_length).max()?;
        (length >= MIN_PREFIX_LENGTH || rest[length..].starts_with(b"...")).then_some(length)
    }

    fn find_needles(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let mut ranges = Vec::new();
        for start in 0..bytes.len() {
            if let Some(length) = self.match_whole(&bytes[start..]).max(self.match_prefix(&bytes[start..])) {
                ranges.push(start..start + length);
            }
        }
        ranges
    }

    fn find_short_secrets(&self, text: &str) -> Vec<Range<usize>> {
        let is_in_word = |character: char| character.is_alphanumeric() || character == '-';
        let mut ranges = Vec::new();
        for secret in &self.short_secrets {
            for (start, _) in text.match_indices(secret) {
                let end = start + secret.len();
                if !text[..start].ends_with(is_in_word) && !text[end..].starts_with(is_in_word) {
                    ranges.push(start..end);
                }
            }
        }
        ranges
    }
}

/// Replaces the secrets of all `sets` in one pass, so that masking one secret cannot hide an overlapping one.
pub fn mask_secrets<'s>(text: &str, sets: impl IntoIterator<Item = &'s SecretSet>) -> String {
    let normalized = NormalizedText::new(text);
    let mut ranges = Vec::new();
    for set in sets {
        ranges.extend(set.find_needles(text.as_bytes()));
        ranges.extend(set.find_short_secrets(text));
        if let Some(normalized) = &normalized {
            for range in set.find_needles(&normalized.bytes) {
                ranges.push(normalized.to_original_range(range));
            }
        }
    }
    ranges.sort_by_key(|range| range.start);
    let mut masked = String::new();
    let mut copied_length = 0;
    for range in ranges {
        let start = text.floor_char_boundary(range.start);
        if masked.is_empty() || start > copied_length {
            masked.extend([&text[copied_length..start], HIDDEN]);
        }
        copied_length = copied_length.max(text.ceil_char_boundary(range.end));
    }
    masked + &text[copied_length..]
}

#[cfg(test)]
mod tests {
    use super::{SecretSet, mask_secrets};

    #[test]
    fn every_spelling_of_a_secret_is_masked() {
        let long_secret = "tall grey heron ".repeat(900);
        for (secret, printed) in [
            ("a b&c\"d", "a+b%26c%22d"),
            ("a b&c\"d", r#"a b\u0026c\"d"#),
            ("a b&c\"d", "a%2520b%2526c%2522d"),
            ("a b&c\"d", "a b&amp;c&quot;d"),
            ("p\\new%41", r"p\\new%41"),
            ("p\\new%41", "p%5Cnew%2541"),
            ("first\nsecond", r"first\nsecond"),
            ("first\nsecond", "first second"),
            ("first\nsecond", "first"),
            ("-\nthe middle line\n-", "the middle line"),
            ("grüße-€", "gr%c3%bc%c3%9fe-%e2%82%ac"),
            ("grüße-€", r"gr\u00fc\u00dfe-\u20ac"),
            (&long_secret, &long_secret[..5000]),
            ("42x", "42x"),
        ] {
            let mut set = SecretSet::default();
            set.insert_any_length(secret);
            assert_eq!(
                mask_secrets(&format!("<{printed}> 142x a-42x"), [&set]),
                "<(hidden)> 142x a-42x",
                "{printed}"
            );
        }
    }

    #[test]
    fn overlapping_secrets_of_two_sets_are_both_masked() {
        let mut sets = [SecretSet::default(), SecretSet::default()];
        sets[0].insert("abcdef");
        sets[1].insert("defghi");
        assert_eq!(mask_secrets("abcdefghi abc", &sets), "(hidden) abc");
    }

    #[test]
    fn an_id_that_shares_only_a_prefix_with_a_secret_does_not_contain_it() {
        let mut set = SecretSet::default();
        set.insert("arn:aws:iam::123456789012:role/a b");
        assert!(!set.occurs_in("arn:aws:iam::123456789012:role/other"));
        assert!(set.occurs_in("x/arn%3Aaws%3Aiam%3A%3A123456789012%3Arole%2Fa%20b"));
    }
}
