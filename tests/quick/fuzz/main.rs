//! Feeds damaged copies of real samples to everything that Plimsoll parses itself.
//!
//! A target fails if an input makes it panic, take more memory than its limit, or break a promise of its result.
//! `FUZZ_SEED` gives other inputs, and `FUZZ_SCALE` multiplies their number.

mod assignments;
mod batches;
mod mutate;
mod properties;
mod runner;
mod stores;
