//! Statuses, rates and forecasts of groups whose producers and consumers follow a script.
//!
//! What is true comes from the script of each run, never from the model.

mod accuracy;
mod changes;
mod estimates;
mod memory;
mod roles;
