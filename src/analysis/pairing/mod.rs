//! Pairs what a plan destroys with what it creates, and works out the moves that keep it.
//!
//! `turnover` lays out the old objects and the slots. `matching` pairs them by their values (`groups`),
//! then by `following` their `structure` and their `holders`, and at last by their addresses, unless
//! `departures` shows that they really go.
//! `causes` sorts the pairs, and `cure` turns each cause into blocks and edits.

mod causes;
mod cure;
mod departures;
mod following;
mod groups;
mod holders;
mod keywords;
mod links;
mod matching;
mod pairs;
mod refactor;
mod structure;
mod tree;
mod turnover;
mod values;
mod widening;

pub use causes::Kind;
pub use refactor::{Pairing, Refactor};
