//! `plimsoll topics show` and `plimsoll topics audit`, and the daemon's counts of the same findings.

mod live;
mod rules;
mod show;
