//! A value that must not be shown: written in place, or kept in a file or a variable.
//!
//! A file is read each time the value is needed, so one that is rotated takes effect without a reload.

use std::path::PathBuf;
use std::{env, fmt, io};

use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};

use super::error::Error;
use super::text::{self, NotText};

/// Room for a bundle of every public certificate authority, several times over.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// In a config file: `"text"`, `{ file: PATH }` or `{ env: NAME }`.
#[derive(Clone, PartialEq, Eq)]
pub enum Secret {
    Literal(String),
    File(PathBuf),
    Env(String),
}

/// Why a secret could not be read. It names the file or variable, never the value.
#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error("cannot read {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
    #[error("{} is larger than {} MiB, so it cannot be the right file", .0.display(), MAX_FILE_BYTES >> 20)]
    TooLarge(PathBuf),
    #[error("the environment variable {0} is not set")]
    Unset(String),
    #[error("{0} is not UTF-8 text")]
    NotText(String),
    #[error("{}: {cause}", path.display())]
    FileNotText { path: PathBuf, cause: NotText },
}

impl From<SecretError> for Error {
    fn from(error: SecretError) -> Self {
        Self::new(error)
    }
}

impl Secret {
    /// For a pair of keys such as `cert_file` and `cert`, of which only one may be given.
    pub fn file_or_inline(
        key: &str,
        file: Option<PathBuf>,
        inline: Option<Self>,
    ) -> Result<Option<Self>, String> {
        match (file, inline) {
            (Some(_), Some(_)) => Err(format!("give `{key}_file` or `{key}`, not both")),
            (file, inline) => Ok(file.map(Self::File).or(inline)),
        }
    }

    /// The value as text. A file loses the byte order mark and the one line ending that editors and
    /// `echo` add; nothing else is altered.
    pub fn expose(&self) -> Result<String, SecretError> {
        let bytes = self.expose_bytes()?;
        let Self::File(path) = self else {
            return String::from_utf8(bytes).map_err(|_| SecretError::NotText(self.origin()));
        };
        let text =
            text::decode(&bytes).map_err(|cause| SecretError::FileNotText { path: path.clone(), cause })?;
        Ok(text.strip_suffix("\r\n").or_else(|| text.strip_suffix('\n')).unwrap_or(&text).to_owned())
    }

    /// The value exactly as it is stored.
    pub fn expose_bytes(&self) -> Result<Vec<u8>, SecretError> {
        match self {
            Self::Literal(text) => Ok(text.clone().into_bytes()),
            Self::File(path) => text::read_at_most(path, MAX_FILE_BYTES)
                .map_err(|cause| SecretError::Unreadable { path: path.clone(), cause })?
                .ok_or_else(|| SecretError::TooLarge(path.clone())),
            Self::Env(name) => env::var_os(name)
                .map(|value| value.into_encoded_bytes())
                .ok_or_else(|| SecretError::Unset(name.clone())),
        }
    }

    /// For a value that was read and is wrong. `problem` must not quote it.
    pub(super) fn error(&self, problem: impl fmt::Display) -> Error {
        Error::new(problem).at(self.origin())
    }

    /// Where the value is kept, for messages.
    pub fn origin(&self) -> String {
        match self {
            Self::Literal(_) => "the value in the configuration".to_owned(),
            Self::File(path) => path.display().to_string(),
            Self::Env(name) => format!("the environment variable {name}"),
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(_) => f.write_str("<redacted>"),
            Self::File(path) => f.debug_tuple("File").field(path).finish(),
            Self::Env(name) => f.debug_tuple("Env").field(name).finish(),
        }
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SecretVisitor)
    }
}

struct SecretVisitor;

const FORMS: &str = "quoted text, `{ file: PATH }` or `{ env: NAME }`";

/// TOML has already turned `1_000` into 1000, so the typed text is lost. Serde's own error would print the value.
fn unquoted<E: de::Error>() -> Result<Secret, E> {
    Err(E::custom("this secret reads as a number or a boolean, which would alter it; put it in quotes"))
}

impl<'de> Visitor<'de> for SecretVisitor {
    type Value = Secret;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(FORMS)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Secret, E> {
        Ok(Secret::Literal(text.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Secret, A::Error> {
        let secret = match map.next_key::<String>()?.as_deref() {
            Some("file") => Some(Secret::File(map.next_value()?)),
            Some("env") => Some(Secret::Env(map.next_value()?)),
            _ => None,
        };
        match secret {
            Some(secret) if map.next_key::<String>()?.is_none() => Ok(secret),
            _ => Err(de::Error::custom(format_args!("a secret is one of {FORMS}"))),
        }
    }

    fn visit_bool<E: de::Error>(self, _: bool) -> Result<Secret, E> {
        unquoted()
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Secret, E> {
        unquoted()
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<Secret, E> {
        unquoted()
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Secret, E> {
        unquoted()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_loses_only_its_byte_order_mark_and_last_line_ending() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let secret = Secret::File(file.path().to_owned());
        for (stored, value) in [
            ("007\n", "007"),
            ("\u{feff}a\"b'$c\\\r\n", "a\"b'$c\\"),
            (" spaces ", " spaces "),
            ("two\n\n", "two\n"),
        ] {
            std::fs::write(file.path(), stored).unwrap();
            assert_eq!(secret.expose().unwrap(), value);
        }
    }

    #[test]
    fn an_oversized_file_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(1 << 30).unwrap();
        assert!(matches!(Secret::File(file.path().to_owned()).expose(), Err(SecretError::TooLarge(_))));
    }

    #[test]
    fn a_variable_is_read_or_named_as_missing() {
        assert_eq!(Secret::Env("CARGO_PKG_NAME".into()).expose().unwrap(), "plimsoll");
        assert!(
            Secret::Env("NO_SUCH_NAME".into()).expose().unwrap_err().to_string().contains("NO_SUCH_NAME")
        );
    }

    #[test]
    fn neither_debug_nor_a_parse_error_shows_the_value() {
        assert!(!format!("{:?}", Secret::Literal("hunter2".into())).contains("hunter2"));
        for wrong in ["987654", "987654.5", r#"{"987654": "x"}"#, r#"{"file": "a", "env": "987654"}"#] {
            let message = serde_json::from_str::<Secret>(wrong).unwrap_err().to_string();
            assert!(message.contains("quote") && !message.contains("987654"), "{message}");
        }
    }
}
