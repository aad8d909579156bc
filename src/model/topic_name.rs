//! What Kafka allows in a topic's name.

pub const LONGEST_TOPIC_NAME: usize = 249;

pub fn is_topic_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || "._-".contains(character)
}

pub fn is_topic_name(name: &str) -> bool {
    (1..=LONGEST_TOPIC_NAME).contains(&name.len()) && name.chars().all(is_topic_character)
}
