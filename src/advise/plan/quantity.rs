//! Parses rates, sizes and counts as people type them. Whatever passes here is finite, and small enough to multiply.

use std::ops::RangeInclusive;
use std::time::Duration;

use bytesize::ByteSize;

use crate::advise::units;
use crate::model::parse_duration;

const DAY: f64 = 86_400.0;
const RATES: RangeInclusive<f64> = 1.0 / DAY..=1e9;
const LONGEST: Duration = Duration::from_secs(36_525 * 86_400);
const NOT_ABOVE_ZERO: &str = "it must be above zero";

/// Records a second, from `8000`, `8,000/s`, `8k/min`, `2M/h` or `1G/d`.
pub fn rate(text: &str) -> Result<f64, String> {
    const HINT: &str = "write a number of records, such as 8000, 8k/s, 8000/min or 2M/h";
    let (amount, period) = text.split_once('/').unwrap_or((text, "s"));
    let seconds = match period.trim().to_ascii_lowercase().as_str() {
        "s" | "sec" | "second" => 1.0,
        "m" | "min" | "minute" => 60.0,
        "h" | "hr" | "hour" => 3600.0,
        "d" | "day" => DAY,
        _ => return Err(HINT.into()),
    };
    let amount = amount.trim();
    let scales = [("k", 1e3), ("K", 1e3), ("M", 1e6), ("G", 1e9)];
    let scaled = scales.into_iter().find_map(|(suffix, scale)| Some((amount.strip_suffix(suffix)?, scale)));
    let (digits, scale) = scaled.unwrap_or((amount, 1.0));
    match number(digits).ok_or(HINT)? * scale / seconds {
        rate if rate <= 0.0 => Err(NOT_ABOVE_ZERO.into()),
        rate if RATES.contains(&rate) => Ok(rate),
        _ => Err("it must be from 1/d to 1G/s".into()),
    }
}

/// Bytes, from `600`, `600B`, `1.5kB` or `2MiB`, up to `most`.
pub fn size(text: &str, most: u64) -> Result<u64, String> {
    if text.trim().starts_with('-') {
        return Err(NOT_ABOVE_ZERO.into());
    }
    match text.trim().parse::<ByteSize>().map(|size| size.as_u64()) {
        Err(_) => Err("write a size, such as 600B, 500kB or 2MiB".into()),
        Ok(0) => Err(format!("{NOT_ABOVE_ZERO}: 1B or more")),
        Ok(bytes) if bytes > most => Err(format!("it can be at most {}", units::bytes(most))),
        Ok(bytes) => Ok(bytes),
    }
}

/// From `7d`, `36h` or `1h30m`.
pub fn duration(text: &str) -> Result<Duration, String> {
    match parse_duration(text)? {
        Duration::ZERO => Err(NOT_ABOVE_ZERO.into()),
        duration if (Duration::from_millis(1)..=LONGEST).contains(&duration) => Ok(duration),
        _ => Err("it must be from 1ms to 100y".into()),
    }
}

/// A whole number from 1 to `most`.
pub fn count(text: &str, most: u32) -> Result<u32, String> {
    let whole = number(text).filter(|number| number.fract() == 0.0 && (1.0..=most.into()).contains(number));
    whole
        .map(|number| number as u32)
        .ok_or_else(|| format!("write a whole number from 1 to {}", units::count(most.into())))
}

/// A share to add, from `30%` or `30`.
pub fn headroom(text: &str) -> Result<f64, String> {
    // Between 0 and 1 it is most likely a ratio, which would be misread.
    let percent = number(text.trim().trim_end_matches('%'))
        .filter(|percent| *percent == 0.0 || (1.0..=1000.0).contains(percent));
    percent.map(|percent| percent.abs() / 100.0).ok_or_else(|| "write 0%, or from 1% to 1000%".into())
}

/// The share of a disk that is used, from `80%` or `80`.
pub fn fullness(text: &str) -> Result<f64, String> {
    // Below 1 it is most likely a ratio, which would be misread.
    let percent = number(text.trim().trim_end_matches('%')).filter(|percent| (1.0..=100.0).contains(percent));
    percent
        .map(|percent| percent / 100.0)
        .ok_or_else(|| "write a percentage from 1 to 100, such as 80%".into())
}

/// Bytes before compression over bytes after, from `2.5`, `2.5x` or `2.5:1`.
pub fn compression_ratio(text: &str) -> Result<f64, String> {
    let ratio = number(text.trim().trim_end_matches(":1").trim_end_matches(['x', 'X']));
    ratio.filter(|ratio| (1.0..=1000.0).contains(ratio)).ok_or_else(|| {
        "write the size before over the size after, from 1 to 1000: 2.5 for data that shrinks to 40%".into()
    })
}

/// Commas may only separate thousands, since to many people `1,5` is one and a half.
fn number(text: &str) -> Option<f64> {
    let text = text.trim();
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if fraction.contains(',') || whole.starts_with("0,") || whole.split(',').skip(1).any(|run| run.len() != 3)
    {
        return None;
    }
    text.replace(',', "").parse().ok().filter(|number: &f64| !number.is_nan())
}
