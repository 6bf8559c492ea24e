//! How edits and ignores name things: an address, a wildcard or one record.

use std::fmt::{self, Display, Formatter};
use std::str::FromStr;

use super::{Address, AddressError, InstanceAddress, Key, ResourceAddress};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Selector {
    pub target: Target,
    /// The `#KEY` suffix, which narrows the target to one deposed object.
    pub deposed: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Target {
    /// An instance without a key is written `TYPE.NAME[]`.
    Address(Address),
    Wildcard(Glob),
    /// `@N`: the Nth object of the file, from 1.
    Position(usize),
    /// `@xTAG`: the record with this tag, wherever in the file it is.
    Tag(String),
}

/// The literal runs between wildcards.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Glob(Vec<String>);

impl Glob {
    pub(super) fn runs(&self) -> &[String] {
        &self.0
    }

    pub fn matches(&self, text: &str) -> bool {
        wildcard_match(self.0.iter().map(String::as_str), text)
    }

    /// For patterns that are constants, in which every `*` is a wildcard.
    pub fn test(pattern: &str, text: &str) -> bool {
        // Long lists are tried on each attribute, and most patterns fail at one end.
        let fits = |wanted: Option<&u8>, found| wanted == Some(&b'*') || wanted == found;
        let (wanted, found) = (pattern.as_bytes(), text.as_bytes());
        fits(wanted.first(), found.first())
            && fits(wanted.last(), found.last())
            && wildcard_match(pattern.split(['*']), text)
    }

    fn matches_instance(&self, instance: &InstanceAddress) -> bool {
        self.matches(&instance.to_string()) || self.matches(&instance.resource.to_string())
    }
}

fn wildcard_match<'a>(mut runs: impl DoubleEndedIterator<Item = &'a str>, text: &str) -> bool {
    let Some(rest) = text.strip_prefix(runs.next().unwrap_or_default()) else {
        return false;
    };
    let Some(last) = runs.next_back() else {
        return rest.is_empty();
    };
    rest.strip_suffix(last)
        .and_then(|rest| runs.try_fold(rest, |rest, run| Some(rest.split_once(run)?.1)))
        .is_some()
}

fn split_outside_quotes(text: &str, separator: char) -> Vec<&str> {
    let (mut quoted, mut escaped) = (false, false);
    text.split(|character| {
        quoted ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        character == separator && !quoted
    })
    .collect()
}

impl Selector {
    pub fn tag(tag: String) -> Self {
        Self { target: Target::Tag(tag), deposed: None }
    }

    /// Whether it names a record, as opposed to whatever is at an address.
    pub fn is_record(&self) -> bool {
        matches!(self.target, Target::Position(_) | Target::Tag(_))
    }

    /// Whether it picks out one object, be that current or deposed.
    pub fn is_exact(&self) -> bool {
        self.deposed.is_some() || self.is_record()
    }

    /// Whether its text is read as this very selector, which a malformed name may prevent.
    pub fn can_be_typed(&self) -> bool {
        let is_plain = |resource: &ResourceAddress| {
            resource.has_valid_names() && !["module", "data", "ephemeral"].contains(&&*resource.type_name)
        };
        let key = self.deposed.as_deref().unwrap_or("0");
        // Reading it back costs more than the rest of a finding.
        let is_usual = matches!(&self.target, Target::Address(address) if address.resource().is_some_and(is_plain))
            && !key.is_empty()
            && key.bytes().all(|byte| byte.is_ascii_alphanumeric());
        is_usual || (self.to_string().parse().as_ref() == Ok(self) && !key.contains(char::is_control))
    }

    /// Whether the selector covers an address. A record covers none.
    pub fn covers(&self, instance: &InstanceAddress) -> bool {
        match &self.target {
            Target::Address(address) => address.contains(instance),
            Target::Wildcard(glob) => glob.matches_instance(instance),
            Target::Position(_) | Target::Tag(_) => false,
        }
    }
}

/// The address as people write it, so that an instance without a key reads as its resource.
impl<A: Into<Address>> From<A> for Selector {
    fn from(address: A) -> Self {
        let address = match address.into() {
            Address::Instance(InstanceAddress { resource, key: Key::None }) => Address::Resource(resource),
            other => other,
        };
        Self { target: Target::Address(address), deposed: None }
    }
}

impl FromStr for Selector {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let (text, deposed) = match *split_outside_quotes(text, '#') {
            [text] => (text, None),
            [text, key] if !key.is_empty() => (text, Some(key.to_owned())),
            _ => return Err(AddressError("a deposed object is written ADDRESS#KEY")),
        };
        let runs = split_outside_quotes(text, '*');
        let target = if let Some(tag) = text.strip_prefix("@x") {
            Target::Tag(tag.to_owned())
        } else if let Some(digits) = text.strip_prefix('@') {
            let position = digits.parse().ok().filter(|position| *position > 0);
            Target::Position(position.ok_or(AddressError("a position is written @N, from @1"))?)
        } else if runs.len() > 1 {
            Target::Wildcard(Glob(runs.into_iter().map(str::to_owned).collect()))
        } else if let Some(Ok(Address::Resource(resource))) = text.strip_suffix("[]").map(str::parse) {
            Target::Address(resource.instance(Key::None).into())
        } else {
            Target::Address(text.parse()?)
        };
        Ok(Self { target, deposed })
    }
}

impl Display for Selector {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.target {
            Target::Address(Address::Instance(instance)) if instance.key == Key::None => {
                write!(f, "{instance}[]")?
            }
            Target::Address(address) => address.fmt(f)?,
            Target::Wildcard(glob) => f.write_str(&glob.0.join("*"))?,
            Target::Position(position) => write!(f, "@{position}")?,
            Target::Tag(tag) => write!(f, "@x{tag}")?,
        }
        self.deposed.iter().try_for_each(|key| write!(f, "#{key}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(selector: &str, address: &str) -> bool {
        let (Ok(selector), Ok(instance)) = (selector.parse::<Selector>(), address.parse()) else {
            panic!("{selector} or {address} does not parse");
        };
        selector.covers(&instance)
    }

    #[test]
    fn a_star_is_a_wildcard_only_outside_quotes() {
        assert!(covers("t.n[*]", r#"t.n["a"]"#));
        assert!(covers("module.*.t.n", r#"module.m["a.b"].t.n[2]"#));
        assert!(covers(r#"t.n["*#"]"#, r#"t.n["*#"]"#));
        assert!(!covers(r#"t.n["*"]"#, r#"t.n["a"]"#));
        assert!(!covers("t.n*n", "t.n"));
    }

    #[test]
    fn a_type_that_is_a_keyword_cannot_be_typed() {
        let of_type = |type_name: &str| {
            let (module, mode) = (Default::default(), crate::address::Mode::Managed);
            Selector::from(ResourceAddress {
                module,
                mode,
                type_name: type_name.to_owned(),
                name: "n".to_owned(),
            })
        };
        assert!(of_type("t").can_be_typed());
        assert!(["module", "data", "ephemeral", "a.b", ""].iter().all(|name| !of_type(name).can_be_typed()));
    }

    #[test]
    fn empty_brackets_name_only_the_instance_without_a_key() {
        assert!(covers("t.n[]", "t.n") && !covers("t.n[]", "t.n[0]"));
        assert!(covers("t.n", "t.n") && covers("t.n", "t.n[0]"));
    }

    #[test]
    fn a_module_covers_its_instances_and_not_its_namesakes() {
        assert!(covers("module.m", "module.m[1].module.inner.t.n"));
        assert!(!covers("module.m[0]", "module.m[1].t.n"));
        assert!(!covers("module.m", "module.mm.t.n"));
    }
}
