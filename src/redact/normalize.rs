//! Maps all escaped, percent-encoded and rewrapped spellings of a text to one normal form.

use std::ops::Range;

pub struct NormalizedText {
    pub bytes: Vec<u8>,
    /// For each byte, its offset in the original text. One more element holds the original's length.
    offsets: Vec<usize>,
}

impl NormalizedText {
    /// Decodes escapes, drops backslashes, and turns each run of whitespace and `+` into one space.
    /// Returns `None` if `text` is in the normal form already.
    pub fn new(text: &str) -> Option<Self> {
        if !text.bytes().any(|byte| b"\\%&+\n\r\t".contains(&byte)) && !text.contains("  ") {
            return None;
        }
        let original = Self { bytes: text.into(), offsets: (0..=text.len()).collect() };
        // One encoding may wrap another, as when a JSON string is put into a URL.
        Some(original.decode(decode_url_or_xml).decode(decode_backslash).decode(collapse_whitespace))
    }

    /// Applies `decoder` from start to end. It appends the value of the first token, and returns its length.
    fn decode(self, decoder: fn(&[u8], &mut Vec<u8>) -> usize) -> Self {
        let mut decoded = Self { bytes: Vec::new(), offsets: Vec::new() };
        let mut index = 0;
        while index < self.bytes.len() {
            let token_length = decoder(&self.bytes[index..], &mut decoded.bytes);
            decoded.offsets.resize(decoded.bytes.len(), self.offsets[index]);
            index += token_length;
        }
        decoded.offsets.push(self.offsets[index]);
        decoded
    }

    /// The range of the original text from which `range` of `bytes` was decoded.
    pub fn to_original_range(&self, range: Range<usize>) -> Range<usize> {
        self.offsets[range.start]..self.offsets[range.end]
    }
}

fn decode_url_or_xml(source: &[u8], output: &mut Vec<u8>) -> usize {
    const ENTITIES: [(&str, u8); 6] = [
        ("&amp;", b'&'),
        ("&quot;", b'"'),
        ("&#34;", b'"'),
        ("&#39;", b'\''),
        ("&lt;", b'<'),
        ("&gt;", b'>'),
    ];
    for (entity, byte) in ENTITIES {
        if source.starts_with(entity.as_bytes()) {
            output.push(byte);
            return entity.len();
        }
    }
    let mut byte = source[0];
    let mut length = 1;
    // A value that is encoded twice has `%25` for each `%`.
    while byte == b'%'
        && let Some(value) = parse_hex(source, length, 2)
    {
        byte = value as u8;
        length += 2;
    }
    output.push(byte);
    length
}

/// Any number of backslashes counts as one, since each level of quoting doubles them.
fn decode_backslash(source: &[u8], output: &mut Vec<u8>) -> usize {
    let backslash_count = source.iter().take_while(|byte| **byte == b'\\').count();
    match &source[backslash_count..] {
        [] => return backslash_count,
        [b'n' | b'r' | b't', ..] if backslash_count > 0 => output.push(b' '),
        [b'u', digits @ ..]
            if backslash_count > 0
                && let Some(character) = parse_hex(digits, 0, 4).and_then(char::from_u32) =>
        {
            output.extend(character.encode_utf8(&mut [0; 4]).as_bytes());
            return backslash_count + 5;
        }
        [byte, ..] => output.push(*byte),
    }
    backslash_count + 1
}

fn collapse_whitespace(source: &[u8], output: &mut Vec<u8>) -> usize {
    let space_count = source.iter().take_while(|byte| byte.is_ascii_whitespace() || **byte == b'+').count();
    output.push(if space_count > 0 { b' ' } else { source[0] });
    space_count.max(1)
}

fn parse_hex(source: &[u8], start: usize, digit_count: usize) -> Option<u32> {
    let mut value = 0;
    for digit in source.get(start..start + digit_count)? {
        value = value * 16 + char::from(*digit).to_digit(16)?;
    }
    Some(value)
}
