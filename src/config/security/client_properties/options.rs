//! Properties, or the options of a login module. Reading one removes it, so what is left was not understood.

use std::collections::BTreeMap;

use crate::config::secret::Secret;

/// Each getter takes a setting's names, the preferred one first. An empty value counts as none.
#[derive(Default)]
pub(super) struct Options(pub(super) BTreeMap<String, String>);

impl Options {
    pub(super) fn text(&mut self, names: &[&str]) -> Option<String> {
        let values: Vec<_> = names.iter().filter_map(|&name| self.0.remove(name)).collect();
        values.into_iter().find(|value| !value.is_empty())
    }

    pub(super) fn literal(&mut self, names: &[&str]) -> Option<Secret> {
        self.text(names).map(Secret::Literal)
    }

    pub(super) fn file(&mut self, names: &[&str]) -> Option<Secret> {
        self.text(names).map(|path| Secret::File(path.into()))
    }

    /// Removes the option only if it has one of these values, and says whether it did.
    pub(super) fn remove_if(&mut self, name: &str, values: &[&str]) -> bool {
        let matches = |found: &String| values.iter().any(|value| found.eq_ignore_ascii_case(value));
        self.0.get(name).is_some_and(matches) && self.0.remove(name).is_some()
    }

    /// The options whose names start with `prefix`, without it.
    pub(super) fn with_prefix(&mut self, prefix: &str) -> Vec<(String, String)> {
        let found = self.0.extract_if(.., |name, _| name.starts_with(prefix));
        found.map(|(name, value)| (name[prefix.len()..].to_owned(), value)).collect()
    }

    /// The first unread option that starts with `prefix`, and with none of `harmless`.
    pub(super) fn unread(&self, prefix: &str, harmless: &[&str]) -> Option<&str> {
        let names = self.0.iter().filter(|(_, value)| !value.is_empty()).map(|(name, _)| name.as_str());
        names
            .filter(|name| name.starts_with(prefix))
            .find(|name| !harmless.iter().any(|it| name.starts_with(it)))
    }
}

pub(super) fn unsupported(name: &str) -> String {
    // Where a separator is missing, the value becomes a part of the name.
    let is_name = name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphabetic() || "._-".contains(c));
    let name = if is_name { name } else { "an option with a malformed name" };
    format!(
        "{name} is not supported, and ignoring it could change the login; remove it, or log in another way"
    )
}
