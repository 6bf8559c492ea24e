//! What the engine and its providers said when they were asked about a state.

mod answers;
mod forecast;
mod trials;

pub use answers::{Answer, Doubt, Live};
pub use forecast::{Forecast, Rehearsed};
pub use trials::{Objection, Trials, Verdict};
