//! The engines' type system, as far as it decides whether stored JSON can be decoded.

use std::collections::BTreeMap;

use crate::json::{Kind, Raw};

/// Deeper types are taken to fit, which bounds recursion.
const JUDGED_DEPTH: usize = 48;

#[derive(Debug)]
pub enum Type {
    String,
    Number,
    Bool,
    /// Stored as `{"value": …, "type": …}`.
    Dynamic,
    /// A list or a set.
    List(Box<Type>),
    Map(Box<Type>),
    Object(BTreeMap<String, Type>),
    Tuple(Vec<Type>),
    Unjudged,
}

/// A part of a value that its type cannot hold. The path stops at a map, whose keys are data.
#[derive(Debug, PartialEq, Eq)]
pub struct Misfit {
    pub path: String,
    pub kind: MisfitKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MisfitKind {
    /// The type lacks the attribute.
    Unknown,
    /// It is a list of one element, and that element fits.
    Wrapped,
    Retyped,
}

impl Type {
    pub fn parse(json: Raw<'_>) -> Option<Self> {
        Self::parse_within(json, JUDGED_DEPTH)
    }

    fn parse_within(json: Raw<'_>, depth: usize) -> Option<Self> {
        let Some(depth) = depth.checked_sub(1) else {
            return Some(Self::Unjudged);
        };
        let inner = |json| Self::parse_within(json, depth);
        Some(match (json.kind(), &*json.items()) {
            (Kind::String, _) => match &*json.text() {
                "string" => Self::String,
                "number" => Self::Number,
                "bool" => Self::Bool,
                "dynamic" => Self::Dynamic,
                _ => return None,
            },
            (Kind::Array, [name, argument, ..]) => match &*name.text() {
                "list" | "set" => Self::List(Box::new(inner(*argument)?)),
                "map" => Self::Map(Box::new(inner(*argument)?)),
                "tuple" => Self::Tuple(argument.items().into_iter().map(inner).collect::<Option<_>>()?),
                "object" => {
                    let attributes = argument.members().into_iter();
                    Self::Object(
                        attributes
                            .map(|(name, json)| Some((name.into_owned(), inner(json)?)))
                            .collect::<Option<_>>()?,
                    )
                }
                _ => return None,
            },
            _ => return None,
        })
    }

    pub fn misfits(&self, value: Raw<'_>) -> Vec<Misfit> {
        self.misfits_within(value, JUDGED_DEPTH)
    }

    fn misfits_within(&self, value: Raw<'_>, depth: usize) -> Vec<Misfit> {
        let Some(depth) = depth.checked_sub(1) else {
            return Vec::new();
        };
        let under = |step: &dyn std::fmt::Display, inner: &Self, value: Raw<'_>| {
            let mut misfits = inner.misfits_within(value, depth);
            for Misfit { path, .. } in &mut misfits {
                *path = if path.is_empty() { step.to_string() } else { format!("{step}.{path}") };
            }
            misfits
        };
        let holds = |inner: &Self, value: Raw<'_>| inner.misfits_within(value, depth).is_empty();
        // Engines convert between primitives where they can.
        let fits = match (self, value.kind()) {
            (Self::Unjudged, _)
            | (_, Kind::Null)
            | (Self::Number, Kind::Number)
            | (Self::Bool, Kind::Bool) => true,
            (Self::String, kind) => !kind.is_container(),
            (Self::Number, Kind::String) => value.text().parse::<f64>().is_ok(),
            (Self::Bool, Kind::String) => matches!(&*value.text(), "true" | "false" | "1" | "0"),
            (Self::Dynamic, Kind::Object) => {
                Self::parse(value.get("type")).is_some_and(|inner| holds(&inner, value.get("value")))
            }
            (Self::Map(inner), Kind::Object) => value.items().into_iter().all(|item| holds(inner, item)),
            (Self::Tuple(types), Kind::Array) => {
                let items = value.items();
                items.len() == types.len() && types.iter().zip(items).all(|(inner, item)| holds(inner, item))
            }
            (Self::List(inner), Kind::Array) => {
                return value
                    .items()
                    .into_iter()
                    .enumerate()
                    .flat_map(|(index, item)| under(&index, inner, item))
                    .collect();
            }
            (Self::Object(attributes), Kind::Object) => {
                let members =
                    value.members().into_iter().flat_map(|(name, member)| match attributes.get(&*name) {
                        Some(inner) => under(&name, inner, member),
                        None => vec![Misfit { path: name.into_owned(), kind: MisfitKind::Unknown }],
                    });
                return members.collect();
            }
            _ => false,
        };
        if fits {
            return Vec::new();
        }
        let is_wrapped =
            value.kind() == Kind::Array && matches!(&*value.items(), [only] if holds(self, *only));
        vec![Misfit {
            path: String::new(),
            kind: if is_wrapped { MisfitKind::Wrapped } else { MisfitKind::Retyped },
        }]
    }
}
