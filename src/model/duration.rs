//! Durations as users type them, in flags, variables and files. Each caller checks its own range.

use std::time::Duration;

/// Reads `500ms`, `1h30m`, `1.5h` or `2 days`, in either case. The error says what to write instead.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    let lower = text.to_ascii_lowercase();
    if text.parse::<u64>().is_ok_and(|number| number > 0) {
        return Err(format!(
            "{text:?} has no unit; did you mean `{text}s`? Write it with its unit: ms, s, m, h or d"
        ));
    }
    // `M` is a month to humantime and a minute to many users. Either guess could be wrong by a factor of 43,000.
    if text.split(|c: char| !c.is_ascii_alphabetic()).any(|unit| unit == "M") {
        return Err(format!(
            "{text:?} could be minutes or months; write `{lower}` for minutes, or a number of days"
        ));
    }
    humantime::parse_duration(&lower).map_err(|error| match error {
        humantime::DurationError::NumberOverflow => format!("{text:?} is out of range"),
        _ => format!(
            "{text:?} is not a duration; write one with its unit, such as 500ms, 15s, 5m, 1h30m or 2d"
        ),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_read_in_either_case() {
        for text in ["90m", " 1h30m ", "1H 30MIN", "1.5h", "5400S", "5400000MS"] {
            assert_eq!(parse_duration(text), Ok(Duration::from_secs(5400)), "{text}");
        }
        assert_eq!(parse_duration("0"), Ok(Duration::ZERO));
    }

    #[test]
    fn what_is_ambiguous_or_wrong_is_refused_with_the_cause() {
        for (text, cause) in [
            ("1M", "minutes or months"),
            ("1H30M", "minutes or months"),
            ("30", "no unit"),
            ("-5s", "not a duration"),
            ("", "not a duration"),
            ("99999999999999999999y", "out of range"),
        ] {
            assert!(parse_duration(text).unwrap_err().contains(cause), "{text}");
        }
    }
}
