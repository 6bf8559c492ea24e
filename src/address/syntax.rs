//! The spelling of addresses: HCL traversals, and 0.11's dotted indexes.

use std::fmt::{self, Display, Formatter, Write};
use std::str::FromStr;

use super::identifier::{is_name_character, is_unprintable};
use super::{Address, InstanceAddress, Key, Mode, ModulePath, ModuleStep, ResourceAddress};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct AddressError(pub &'static str);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step<'a> {
    Name(&'a str),
    Key(Key),
    Splat,
}

/// Splits a traversal. Keys may hold dots, quotes and brackets, so nothing else may split one.
pub fn steps(text: &str) -> Result<Vec<Step<'_>>, AddressError> {
    let mut steps = Vec::with_capacity(6);
    let mut rest = text.trim_ascii();
    loop {
        let end = rest.find(|character| !is_name_character(character)).unwrap_or(rest.len());
        let (step, after) = match (end, rest.strip_prefix('*')) {
            (0, Some(after)) => (Step::Splat, after),
            (0, None) => return Err(AddressError("a name is missing")),
            _ => (Step::Name(&rest[..end]), &rest[end..]),
        };
        steps.push(step);
        rest = after;
        while let Some(inside) = rest.trim_ascii_start().strip_prefix('[') {
            let (step, after) = bracketed(inside.trim_ascii_start())?;
            steps.push(step);
            rest = after.trim_ascii_start().strip_prefix(']').ok_or(AddressError("`]` is missing"))?;
        }
        if rest.is_empty() {
            return Ok(steps);
        }
        let after_dot = rest.trim_ascii_start().strip_prefix('.');
        rest = after_dot.ok_or(AddressError("a name holds a character that names may not"))?;
        rest = rest.trim_ascii_start();
    }
}

fn bracketed(text: &str) -> Result<(Step<'_>, &str), AddressError> {
    if let Some(inside) = text.strip_prefix('"') {
        let (name, rest) = unescape(inside).ok_or(AddressError("a quoted key is malformed"))?;
        return Ok((Step::Key(Key::Name(name)), rest));
    }
    if let Some(rest) = text.strip_prefix('*') {
        return Ok((Step::Splat, rest));
    }
    let (digits, rest) = text.split_at(text.find([']', ' ']).unwrap_or(text.len()));
    let index = digits.parse().map_err(|_| {
        AddressError("a key is a whole number or is in double quotes; did the shell remove them?")
    })?;
    Ok((Step::Key(Key::Index(index)), rest))
}

/// Reads up to the closing quote, and returns what follows it.
fn unescape(mut rest: &str) -> Option<(String, &str)> {
    let mut value = String::new();
    loop {
        if rest.starts_with("$${") || rest.starts_with("%%{") {
            value.push_str(&rest[1..3]);
            rest = &rest[3..];
            continue;
        }
        let mut characters = rest.chars();
        let character = match characters.next()? {
            '"' => return Some((value, characters.as_str())),
            '$' | '%' if characters.as_str().starts_with('{') => return None,
            '\\' => match characters.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                literal @ ('"' | '\\') => literal,
                marker @ ('u' | 'U') => {
                    let length = if marker == 'u' { 4 } else { 8 };
                    let (digits, after) = characters.as_str().split_at_checked(length)?;
                    characters = after.chars();
                    char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
                }
                _ => return None,
            },
            other => other,
        };
        value.push(character);
        rest = characters.as_str();
    }
}

/// Text as it stands between the quotes of an HCL string.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)) {
            return f.write_str(self.0);
        }
        for (at, character) in self.0.char_indices() {
            match character {
                '\n' => f.write_str("\\n")?,
                '\r' => f.write_str("\\r")?,
                '\t' => f.write_str("\\t")?,
                '"' | '\\' => write!(f, "\\{character}")?,
                '$' | '%' if self.0[at + 1..].starts_with('{') => write!(f, "{character}{character}")?,
                _ if is_unprintable(character) => write!(f, "\\u{:04x}", u32::from(character))?,
                _ => f.write_char(character)?,
            }
        }
        Ok(())
    }
}

/// Text as an HCL string.
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", Escaped(self.0))
    }
}

impl ModulePath {
    /// Takes the leading `module.NAME[KEY]` steps.
    pub fn take<'s, 'a>(mut steps: &'s [Step<'a>]) -> (Self, &'s [Step<'a>]) {
        let mut path = Vec::new();
        while let [Step::Name("module"), Step::Name(name), rest @ ..] = steps {
            let (key, rest) = match rest {
                [Step::Key(key), rest @ ..] => (key.clone(), rest),
                _ => (Key::None, rest),
            };
            path.push(ModuleStep { name: (*name).to_owned(), key });
            steps = rest;
        }
        (Self(path), steps)
    }
}

impl ResourceAddress {
    /// Takes a leading resource address, and returns the steps after its name.
    pub fn take<'s, 'a>(steps: &'s [Step<'a>]) -> Option<(Self, &'s [Step<'a>])> {
        let (module, steps) = ModulePath::take(steps);
        let (mode, steps) = match steps {
            [Step::Name("data"), rest @ ..] => (Mode::Data, rest),
            [Step::Name("ephemeral"), rest @ ..] => (Mode::Ephemeral, rest),
            _ => (Mode::Managed, steps),
        };
        let [Step::Name(type_name), Step::Name(name), rest @ ..] = steps else {
            return None;
        };
        Some((Self { module, mode, type_name: (*type_name).to_owned(), name: (*name).to_owned() }, rest))
    }
}

impl Key {
    /// Reads the steps after a resource's name: nothing, `[KEY]`, or 0.11's `.INDEX`.
    pub fn from_steps(steps: &[Step<'_>]) -> Option<Self> {
        match steps {
            [] => Some(Self::None),
            [Step::Key(key)] => Some(key.clone()),
            [Step::Name(digits)] => digits.parse().ok().map(Self::Index),
            _ => None,
        }
    }
}

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let steps = steps(text)?;
        let Some((resource, rest)) = ResourceAddress::take(&steps) else {
            return match ModulePath::take(&steps) {
                (module, []) => Ok(Self::Module(module)),
                _ => Err(AddressError("a resource is written TYPE.NAME")),
            };
        };
        let key = Key::from_steps(rest).ok_or(AddressError("only one key may follow TYPE.NAME"))?;
        Ok(if key == Key::None {
            Self::Resource(resource)
        } else {
            Self::Instance(InstanceAddress { resource, key })
        })
    }
}

/// For text that is known to name an instance, as in a plan.
impl FromStr for InstanceAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        text.parse::<Address>()?.instance().ok_or(AddressError("a module is no instance"))
    }
}

impl Display for Key {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => Ok(()),
            Self::Index(index) => write!(f, "[{index}]"),
            Self::Name(name) => write!(f, "[{}]", Quoted(name)),
        }
    }
}

impl Display for ModulePath {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            let dot = if position == 0 { "" } else { "." };
            write!(f, "{dot}module.{}{}", Escaped(&step.name), step.key)?;
        }
        Ok(())
    }
}

impl Display for ResourceAddress {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        if self.mode != Mode::Managed {
            write!(f, "{}.", self.mode.as_str())?;
        }
        write!(f, "{}.{}", Escaped(&self.type_name), Escaped(&self.name))
    }
}

impl Display for InstanceAddress {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.resource, self.key)
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Module(module) => module.fmt(f),
            Self::Resource(resource) => resource.fmt(f),
            Self::Instance(instance) => instance.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn respelled(text: &str) -> Result<String, AddressError> {
        text.parse::<Address>().map(|address| address.to_string())
    }

    #[test]
    fn spellings_of_one_address_agree() {
        for (typed, canonical) in [
            (r#"module.m[ "\u0061" ].t.n"#, r#"module.m["a"].t.n"#),
            ("aws_instance.web.2", "aws_instance.web[2]"),
            ("module.1m.data.t.n.0", "module.1m.data.t.n[0]"),
            (r#"t.n["a.b]\"$${c}"]"#, r#"t.n["a.b]\"$${c}"]"#),
            ("t.n[\"\u{1b}\"]", r#"t.n["\u001b"]"#),
        ] {
            assert_eq!(respelled(typed).as_deref(), Ok(canonical));
        }
    }

    #[test]
    fn malformed_addresses_are_refused() {
        for text in ["", "t", "t.", "t.n[a]", "t.n[0][1]", "t.n[\"a]", "data.t", "module.m[1.5]", "t.n.x"] {
            assert!(respelled(text).is_err(), "{text}");
        }
    }
}
