//! The shell that printed commands are for, and its words.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::wording::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Posix,
    /// 7.3 or later. Earlier ones drop the double quotes of an address when they start a program.
    PowerShell,
}

/// PowerShell takes each of these for a single quote.
const SINGLE_QUOTES: [char; 5] = ['\'', '\u{2018}', '\u{2019}', '\u{201a}', '\u{201b}'];

impl Shell {
    /// That of `TFDOCTOR_SHELL`, or else the usual one here. Git Bash sets `MSYSTEM`.
    pub fn current() -> Self {
        static CURRENT: LazyLock<Shell> =
            LazyLock::new(|| match std::env::var("TFDOCTOR_SHELL").as_deref() {
                Ok("powershell") => Shell::PowerShell,
                Ok("posix") => Shell::Posix,
                _ if cfg!(windows) && std::env::var_os("MSYSTEM").is_none() => Shell::PowerShell,
                _ => Shell::Posix,
            });
        *CURRENT
    }

    /// What ends a line that goes on.
    pub fn continuation(self) -> &'static str {
        match self {
            Self::Posix => " \\",
            Self::PowerShell => " `",
        }
    }
}

/// One word of a command. Unprintable characters are spelled out, so that the command itself is safe to print.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    match Shell::current() {
        Shell::Posix => for_posix(word),
        Shell::PowerShell => for_powershell(word),
    }
}

pub fn shell_words(words: &[String]) -> String {
    words.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
}

fn is_made_of(word: &str, marks: &[u8]) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || marks.contains(&byte))
}

fn for_posix(word: &str) -> Cow<'_, str> {
    if is_made_of(word, b"_-./:@,+=") && !word.starts_with('=') {
        return Cow::Borrowed(word);
    }
    if printable(word) == word {
        return format!("'{}'", word.replace('\'', r"'\''")).into();
    }
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() { char::from(byte).to_string() } else { format!("\\{byte:03o}") }
    };
    format!("\"$(printf '{}')\"", word.bytes().map(escape).collect::<String>()).into()
}

fn for_powershell(word: &str) -> Cow<'_, str> {
    // It splits what looks like a parameter at a dot or a colon.
    if is_made_of(word, if word.starts_with('-') { b"-" } else { br"_-./:\" }) && word != "--" {
        return Cow::Borrowed(word);
    }
    if printable(word) == word {
        let doubled =
            |character| std::iter::repeat_n(character, 1 + usize::from(SINGLE_QUOTES.contains(&character)));
        return format!("'{}'", word.chars().flat_map(doubled).collect::<String>()).into();
    }
    let escape = |character: char| {
        if character.is_ascii_alphanumeric() {
            character.to_string()
        } else {
            format!("`u{{{:x}}}", u32::from(character))
        }
    };
    format!("\"{}\"", word.chars().map(escape).collect::<String>()).into()
}
