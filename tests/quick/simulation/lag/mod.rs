//! Lag, ages and statuses, on logs that each test writes batch by batch.

mod ages;
mod clock;
mod elections;
mod expiry;
mod groups;
mod margin;
mod moving;
mod pipelines;
mod reads;
mod records;
mod skips;
mod takeover;
mod transactions;
mod turns;
mod uncommitted;
mod unmeasured;
mod world;
mod writes;
