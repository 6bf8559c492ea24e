//! Which characters a name may hold.

pub(super) fn is_name_character(character: char) -> bool {
    character == '-' || unicode_ident::is_xid_continue(character)
}

/// Whether 0.12 and later accept the name. 0.11 also lets one start with a digit.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first| first == '_' || unicode_ident::is_xid_start(first))
        && name.chars().all(is_name_character)
}

pub fn to_identifier(name: &str) -> String {
    let name = name.replace(|character| !is_name_character(character), "_");
    if is_identifier(&name) { name } else { format!("_{name}") }
}

/// Characters that steer a terminal, break a line or reorder text.
pub fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(character, '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
