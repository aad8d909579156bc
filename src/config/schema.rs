//! What the loader must know about keys before it deserializes them: which exist, and which hold secrets or paths.
//!
//! A `path` here is the chain of keys that leads to a value, such as `["clusters", "eu", "sasl", "password"]`.

use serde::de::value::Error;
use serde::de::{DeserializeOwned, Deserializer, Error as _, Visitor};

use super::security::{Sasl, Tls};

/// The sections that say how to authenticate to a cluster.
pub(super) const SECURITY_SECTIONS: [&str; 2] = ["tls", "sasl"];

/// The keys whose value is text, `{ file: PATH }` or `{ env: NAME }`.
const SECRETS: &[&str] = &[
    "connect.password",
    "connect.username",
    "sasl.client_id",
    "sasl.client_secret",
    "sasl.password",
    "sasl.token",
    "sasl.username",
    "tls.ca",
    "tls.ca_password",
    "tls.cert",
    "tls.key",
    "tls.key_password",
    "tls.keystore_password",
];

/// The keys whose value is the path of a file.
const FILES: &[&str] = &[
    "command_config",
    "sasl.keytab_file",
    "sasl.token_ca_file",
    "tls.ca_file",
    "tls.cert_file",
    "tls.key_file",
    "tls.keystore_file",
    "web.config_file",
];

/// Whether `path` leads to one of the dotted `keys`, at the top level or in a cluster.
pub(super) fn is_one_of(keys: &[&str], path: &[&str]) -> bool {
    let (["clusters", _, path @ ..] | path) = path;
    // A Connect cluster's `tls` has the same keys as a Kafka cluster's.
    let path = if let ["connect", "tls", ..] = path { &path[1..] } else { path };
    keys.iter().any(|key| key.split('.').eq(path.iter().copied()))
}

/// Whether `key` is valid under `tls` or `sasl`.
pub(super) fn is_security_key(key: &str) -> bool {
    keys_of::<Tls>().contains(&key) || keys_of::<Sasl>().contains(&key)
}

pub(super) fn is_secret(path: &[&str]) -> bool {
    is_one_of(SECRETS, path)
}

pub(super) fn names_a_file(path: &[&str]) -> bool {
    is_one_of(FILES, path) || matches!(path, [secret @ .., "file"] if is_secret(secret))
}

pub(super) fn names_a_variable(path: &[&str]) -> bool {
    matches!(path, [secret @ .., "env"] if is_secret(secret))
}

/// The keys of a struct, which its derived `Deserialize` passes to the deserializer.
pub(super) fn keys_of<T: DeserializeOwned>() -> &'static [&'static str] {
    let mut keys: &[&str] = &[];
    drop(T::deserialize(KeyRecorder(&mut keys)));
    keys
}

struct KeyRecorder<'a>(&'a mut &'static [&'static str]);

impl<'de> Deserializer<'de> for KeyRecorder<'_> {
    type Error = Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        keys: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        *self.0 = keys;
        self.deserialize_any(visitor)
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
        Err(Error::custom("there is no value to read"))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn check_section<T: DeserializeOwned>(section: &str) {
        assert!(!keys_of::<T>().is_empty());
        for &key in keys_of::<T>() {
            let error = serde_json::from_value::<T>(json!({ key: { "env": "NAME" } })).err();
            let takes_keys = error.is_none_or(|error| !error.to_string().contains("invalid type: map"));
            assert_eq!(is_secret(&[section, key]), takes_keys && key != "extensions", "{section}.{key}");
            assert_eq!(names_a_file(&[section, key]), key.ends_with("_file"), "{section}.{key}");
        }
    }

    #[test]
    fn every_secret_and_file_under_tls_and_sasl_is_listed() {
        check_section::<Tls>("tls");
        check_section::<Sasl>("sasl");
    }
}
