//! Which part of a cluster one process watches, when several share the work.

use std::fmt;
use std::str::FromStr;

/// One of `count` shares of the groups and topics. The default is the only share of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u32,
    count: u32,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ShardError {
    #[error("{0:?} is not a shard; write its number and how many there are, as in 0/4")]
    Malformed(String),
    #[error("shards are numbered from 0, so the last of {count} is {}/{count}", count - 1)]
    OutOfRange { count: u32 },
}

impl Shard {
    pub fn index(self) -> u32 {
        self.index
    }

    pub fn count(self) -> u32 {
        self.count
    }

    pub fn is_whole(self) -> bool {
        self.count == 1
    }

    /// The first shard also watches the brokers and their disks.
    pub fn is_first(self) -> bool {
        self.index == 0
    }

    /// Whether this shard exports the group or topic. The hash can never change: during an upgrade, shards
    /// of two releases must agree, or no shard would export some names.
    pub fn owns(self, name: &str) -> bool {
        self.is_whole() || crc32c::crc32c(name.as_bytes()) % self.count == self.index
    }
}

impl Default for Shard {
    fn default() -> Self {
        Self { index: 0, count: 1 }
    }
}

impl FromStr for Shard {
    type Err = ShardError;

    fn from_str(text: &str) -> Result<Self, ShardError> {
        let number = |digits: &str| digits.trim().parse::<u32>().ok();
        match text.split_once('/').and_then(|(index, count)| number(index).zip(number(count))) {
            None | Some((_, 0)) => Err(ShardError::Malformed(text.to_owned())),
            Some((index, count)) if index >= count => Err(ShardError::OutOfRange { count }),
            Some((index, count)) => Ok(Self { index, count }),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owners(name: &str, count: u32) -> Vec<u32> {
        (0..count).filter(|&index| Shard { index, count }.owns(name)).collect()
    }

    #[test]
    fn a_name_has_the_same_one_owner_in_every_release() {
        let pinned = [
            ("123456789", 1, 2, 755),
            ("checkout", 1, 5, 173),
            ("__consumer_offsets", 1, 5, 169),
            ("注文", 0, 3, 736),
            ("", 0, 0, 0),
        ];
        for (name, of_two, of_seven, of_a_thousand) in pinned {
            assert_eq!(
                [2, 7, 1000].map(|count| owners(name, count)),
                [[of_two], [of_seven], [of_a_thousand]]
            );
        }
    }

    #[test]
    fn numbered_names_spread_evenly() {
        for count in 2..=16 {
            for index in 0..count {
                let owned = (0..4000).filter(|n| Shard { index, count }.owns(&format!("orders-{n}"))).count();
                let share = owned as f64 * f64::from(count) / 4000.0;
                assert!((0.75..1.25).contains(&share), "{index}/{count} has {owned}");
            }
        }
    }

    #[test]
    fn a_mistake_is_told_how_shards_are_written() {
        assert_eq!("2 / 8".parse(), Ok(Shard { index: 2, count: 8 }));
        let counted_from_one = "8/8".parse::<Shard>().unwrap_err().to_string();
        assert_eq!(counted_from_one, "shards are numbered from 0, so the last of 8 is 7/8");
        for text in ["", "3", "/4", "0/0", "-1/4", "1/2/3", "0/4294967296"] {
            assert_eq!(text.parse::<Shard>(), Err(ShardError::Malformed(text.to_owned())));
        }
    }
}
