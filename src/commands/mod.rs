//! The commands: each resolves its sources, runs the pure core, and prints.

mod check;
mod deliver;
mod diff;
mod dispatch;
mod fix;
mod given;
mod history;
mod inputs;
mod interactive;
mod job;
mod live;
mod logs;
mod output;
mod plan;
mod printed;
mod recheck;
mod session;
mod touched;

pub use dispatch::run;
