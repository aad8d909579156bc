//! The binary under kafka_exporter's name and command line. `packaging/` does the same from the image.

mod arguments;
mod filters;
mod help;
mod https;
#[path = "../logins/lab/mod.rs"]
#[allow(dead_code, unused_imports, reason = "only the login tests use all of it")]
mod lab;
mod logins;
mod run;
mod serving;
