//! Scripted runs, scraped and then judged by the alert rules that ship. These tests need promtool.

mod company;
mod incidents;
mod promtool;
