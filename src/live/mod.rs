//! Asks the engine and its providers about a state, and changes nothing. Each file uses those before it:
//!
//! 1. `key` and `stage` set up how the engine runs in a working directory.
//! 2. `candidate` marks a copy of the state, and `stream` reads what a plan of it prints.
//! 3. `rehearsal` runs the engine on that copy, and proves that it was read.
//! 4. `planning`, `probing` and `trials` rehearse the plan, the suspects and the blocks, on which `judge` decides.
//! 5. `consultation` makes evidence of it all, and `harm` holds two consultations against each other.

mod candidate;
mod consultation;
pub mod harm;
mod judge;
mod key;
mod planning;
mod probing;
mod rehearsal;
mod stage;
mod stream;
mod trials;

pub use consultation::Consultation;
pub use stage::Stage;
pub use stream::Stream;
