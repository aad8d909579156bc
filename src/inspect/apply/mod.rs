//! Brings topics to their profiles. [`Applier::prepare`] checks every topic and changes nothing; only then may
//! [`Applier::execute`] be called.

mod applier;
mod execute;
mod job;
mod losses;

pub use applier::{Applier, Options, Prepared};
pub use job::{Job, Outcome, StepResult};
