//! Statuses, rates and forecasts of groups whose producers and consumers follow a script.
//!
//! What is true comes from the script of each run, never from the model.

mod accuracy;
mod consumer;
mod estimates;
pub mod lifecycles;
mod memory;
mod roles;
pub mod run;
pub mod scenarios;
pub mod time;
pub mod world;
