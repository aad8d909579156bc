//! Where a disk's level will settle, and when, in the words that the status page, `disk` and the findings share.

use std::time::Duration;

use super::units::{duration, figure, percent};

/// What follows "Settles at": `62% in 3 h`, `62% now`, or `more than fits (196 times the volume)`.
pub fn settles_at(ratio: f64, after: Option<Duration>) -> String {
    match after {
        _ if ratio >= 1.0 => format!("more than fits ({})", times_the_volume(ratio)),
        Some(Duration::ZERO) => format!("{} now", percent(ratio)),
        Some(time) => format!("{} in {}", percent(ratio), duration(time)),
        None => format!("{} eventually", percent(ratio)),
    }
}

/// `1.3 times the volume`, `196 times the volume`. It is rounded up, so that too much never reads as just enough.
pub fn times_the_volume(ratio: f64) -> String {
    let times = if ratio < 10.0 { (ratio * 10.0).ceil() / 10.0 } else { ratio.round() };
    format!("{} times the volume", figure(times))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_says_when_it_is_reached_and_one_that_cannot_be_is_put_in_words() {
        let week = Some(Duration::from_secs(7 * 86_400));
        assert_eq!(settles_at(0.001, week), "0% in 7 d");
        assert_eq!(settles_at(0.62, Some(Duration::ZERO)), "62% now");
        assert_eq!(settles_at(196.24, week), "more than fits (196 times the volume)");
        assert_eq!(settles_at(1.02, None), "more than fits (1.1 times the volume)");
    }
}
