//! The keys of the config file, the web config file and the file of topic profiles.
//!
//! A loader that meets an unknown key lists those that it accepts in that place. So the keys are found by loading
//! a file with an unknown key at the top, then one with an unknown key under each accepted key, and so on.

use std::fs;
use std::path::{Path, PathBuf};

use harness::scratch_dir;
use plimsoll::config::{Error, Sources, profiles};
use plimsoll::web::Policy;

use crate::{Names, assert_listed, captures};

/// Unlike any real key, so that the error lists them all and does not suggest one.
const UNKNOWN_KEY: &str = "qqqqqqqq";

struct Loader {
    load: fn(&Path) -> Result<(), Error>,
    file: PathBuf,
}

impl Loader {
    fn new(load: fn(&Path) -> Result<(), Error>) -> Self {
        Self { load, file: scratch_dir("keys").join("file.yaml") }
    }

    /// Loads a file that has only `value` at `path`. In a path, `[]` is a list and `*` a name of the user's.
    fn load_with(&self, path: &str, value: &str) -> Result<(), Error> {
        let wrap = |inner: String, step: &str| {
            let inner = if step.ends_with("[]") { format!("[{inner}]") } else { inner };
            format!("{{ {}: {inner} }}", step.trim_end_matches("[]").replace('*', "any"))
        };
        let yaml = path.rsplit('.').filter(|step| !step.is_empty()).fold(value.to_owned(), wrap);
        fs::write(&self.file, yaml).unwrap();
        (self.load)(&self.file)
    }

    /// `None` unless `path` is a section with a fixed set of keys.
    fn keys_at(&self, path: &str) -> Option<Names> {
        let error = self.load_with(path, &format!("{{ {UNKNOWN_KEY}: x }}")).err()?.to_string();
        let (_, accepted) = error.split_once("unknown key; expected one of")?;
        Some(captures(r"(\w+)", accepted))
    }

    /// Every key under `path`, at any depth.
    fn keys_under(&self, path: &str) -> Names {
        assert!(path.split('.').count() < 10, "a loader lists a key that it does not accept: {path}");
        // A list also takes a single item without brackets, so try it before the plain section.
        let forms = [format!("{path}[]"), path.to_owned(), format!("{path}.*")];
        let Some((section, keys)) =
            forms.into_iter().find_map(|form| Some((form.clone(), self.keys_at(&form)?)))
        else {
            return Names::new();
        };
        let paths = keys.iter().map(|key| format!("{section}.{key}"));
        paths.flat_map(|path| self.keys_under(&path).into_iter().chain([path])).collect()
    }

    fn keys(&self) -> Names {
        let top = self.keys_at("").expect("the error for an unknown key lists the known ones");
        top.into_iter().flat_map(|key| self.keys_under(&key).into_iter().chain([key])).collect()
    }
}

#[test]
fn the_config_files_keys_are_listed() {
    let loader = Loader::new(|file| {
        let environment = vec![("PLIMSOLL_CONFIG".into(), file.into())];
        Sources { environment, ..Sources::default() }.load().map(drop)
    });
    let mut keys = loader.keys();
    // Every secret takes these two forms, which no error lists.
    for form in ["file", "env"] {
        let sasl = format!("{{ mechanism: PLAIN, username: a, password: {{ {form}: b }} }}");
        if loader.load_with("sasl", &sasl).is_ok() {
            keys.insert(format!("sasl.password.{form}"));
        }
    }
    assert_listed("config_keys", keys);
}

#[test]
fn the_web_config_files_keys_are_listed() {
    assert_listed("web_config_keys", Loader::new(|file| Policy::load(Some(file)).map(drop)).keys());
}

#[test]
fn the_profile_files_keys_are_listed() {
    assert_listed("profile_keys", Loader::new(|file| profiles::read(file, "").map(drop)).keys());
}
