//! Producers and consumers that follow a script on the simulated cluster. The script says what is true.

pub mod consumer;
pub mod lifecycles;
pub mod run;
pub mod scenarios;
pub mod time;
pub mod world;
