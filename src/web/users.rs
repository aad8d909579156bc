//! The web config file's `basic_auth_users`: user names and their bcrypt hashes.

use std::collections::BTreeMap;

use serde::Deserialize;

/// The bcrypt costs that are accepted. A check at 14 takes about a second, and each step doubles that.
const COSTS: std::ops::RangeInclusive<u32> = 4..=14;

pub(super) type Users = BTreeMap<String, Hash>;

#[derive(Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Hash(pub String);

impl TryFrom<String> for Hash {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let text = text.trim();
        let is_encoded = |rest: &str| rest.bytes().all(|b| b.is_ascii_alphanumeric() || b"$./".contains(&b));
        match Some(text).filter(|text| is_encoded(text)).map(str::parse::<bcrypt::HashParts>) {
            Some(Ok(parts)) if COSTS.contains(&parts.get_cost()) => Ok(Self(text.to_owned())),
            Some(Ok(_)) => {
                Err("the bcrypt cost must be from 4 to 14; make a hash with `htpasswd -nBC 10 USER`")
            }
            _ => Err(
                "not a bcrypt hash; make one with `htpasswd -nBC 10 USER`, and give the part after the colon",
            ),
        }
    }
}
