//! Whether each object exists.

use foldhash::HashMap;

use super::{Forecast, Trials};
use crate::state::ObjectId;

/// It holds only for the very state that was rehearsed.
#[derive(Default)]
pub struct Live {
    pub answers: HashMap<ObjectId, Answer>,
    /// The attributes that a provider read, as JSON.
    pub refreshed: HashMap<ObjectId, Box<str>>,
    /// None if planning failed.
    pub forecast: Option<Forecast>,
    pub trials: Trials,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    Exists,
    Gone,
    Unknown(Doubt),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Doubt {
    /// Its provider finds it without looking.
    AlwaysFound,
    NotRead,
    /// It was not found, and nothing shows that the provider looked in the right place.
    NoControl,
    /// The provider answered from another account or region than the state's.
    Elsewhere,
    /// It was not found, but its record has too little to look it up by.
    Incomplete,
}

impl Live {
    pub fn answer(&self, object: ObjectId) -> Answer {
        self.answers.get(&object).copied().unwrap_or(Answer::Unknown(Doubt::NotRead))
    }

    pub fn exists(&self, object: ObjectId) -> Option<bool> {
        match self.answer(object) {
            Answer::Exists => Some(true),
            Answer::Gone => Some(false),
            Answer::Unknown(_) => None,
        }
    }
}
