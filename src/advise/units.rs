//! Numbers as people read them: short, rounded, and with their unit.

use std::borrow::Cow;
use std::time::Duration;

use crate::model::Timestamp;

/// Kafka's longest topic name. Other names, which can be 32 kB, are cut to this.
const LONGEST_NAME: usize = 249;
/// Every size is shown in powers of 1,024, as in `df -h` and in Kafka's defaults.
const BYTE_UNITS: [&str; 7] = [" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"];

/// `450 ms`, `42 s`, `14 min`, `3.2 h`, `12 d`.
pub fn duration(duration: Duration) -> String {
    match duration.as_secs_f64() {
        seconds if seconds < 0.0005 => "0 s".to_owned(),
        seconds if seconds < 0.9995 => format!("{:.0} ms", seconds * 1000.0),
        seconds if seconds < 59.5 => format!("{} s", rounded(seconds)),
        seconds if seconds < 59.5 * 60.0 => format!("{} min", rounded(seconds / 60.0)),
        seconds if seconds < 47.5 * 3600.0 => format!("{} h", rounded(seconds / 3600.0)),
        seconds => format!("{} d", rounded(seconds / 86_400.0)),
    }
}

/// `03:12:45 UTC (4 min ago)`.
pub fn moment(time: Timestamp, now: Timestamp) -> String {
    let second = time.as_millis().div_euclid(1000).rem_euclid(86_400);
    let ago = duration(Duration::from_secs(now.since(time).as_secs()));
    format!("{:02}:{:02}:{:02} UTC ({ago} ago)", second / 3600, second / 60 % 60, second % 60)
}

/// As JSON shows a duration: seconds, to the millisecond.
pub(super) fn seconds(duration: Option<Duration>) -> Option<f64> {
    duration.map(|duration| duration.as_millis() as f64 / 1000.0)
}

/// `512 B`, `1.5 GiB`, `120 GiB`.
pub fn bytes(bytes: u64) -> String {
    scaled(bytes as f64, 1024.0, &BYTE_UNITS)
}

/// `600 B`, `1.98 TiB`, `36.1 GiB`: three digits, for a line of arithmetic.
pub fn precise_bytes(bytes: f64) -> String {
    let (value, unit) = in_unit(bytes, 1024.0, &BYTE_UNITS);
    format!("{}{unit}", figure(value))
}

/// `604,800`, `13.3`, `0.0167`: a number in a line of arithmetic, with at least three significant digits.
pub fn figure(value: f64) -> String {
    if value >= 99.95 || value <= 0.0 {
        return count(value.round() as u64);
    }
    let decimals = (2.0 - value.log10().floor()) as usize;
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// `+1.5 MiB/s`, `-20 KiB/s`, `0 B/s`.
pub fn growth(bytes_per_second: f64) -> String {
    let size = bytes_per_second.abs().round() as u64;
    let sign = match size {
        0 => "",
        _ if bytes_per_second < 0.0 => "-",
        _ => "+",
    };
    format!("{sign}{}/s", bytes(size))
}

/// `0.5/s`, `120/s`, `1.2k/s`.
pub fn rate(per_second: f64) -> String {
    format!("{}/s", scaled(per_second, 1000.0, &["", "k", "M", "G"]))
}

/// `1,234,567`.
pub fn count(count: u64) -> String {
    let digits = count.to_string();
    let mut grouped = String::new();
    for (index, digit) in digits.char_indices() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// `1 record`, `1,200 records`.
pub fn plural(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `71%`. A disk with room left is never rounded up to `100%`.
pub fn percent(ratio: f64) -> String {
    format!("{:.0}%", if ratio < 1.0 { ratio.min(0.99) } else { ratio } * 100.0)
}

/// A name, shortened if it is longer than any topic name can be.
pub fn name(name: &str) -> Cow<'_, str> {
    match name.char_indices().nth(LONGEST_NAME) {
        Some((end, _)) => Cow::Owned(format!("{}…", &name[..end])),
        None if name.is_empty() => Cow::Borrowed("\"\""),
        None => Cow::Borrowed(name),
    }
}

fn scaled(value: f64, step: f64, units: &[&str]) -> String {
    let (value, unit) = in_unit(value, step, units);
    format!("{}{unit}", rounded(value))
}

fn in_unit<'a>(mut value: f64, step: f64, units: &[&'a str]) -> (f64, &'a str) {
    let mut unit = 0;
    while value >= step - 0.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    (value, units[unit])
}

/// One decimal below 10, and none from there on.
fn rounded(value: f64) -> f64 {
    if value < 9.95 { (value * 10.0).round() / 10.0 } else { value.round() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_change_unit_before_they_round_up_to_the_next() {
        let shown = [0, 450, 1000, 59_400, 59_600, 840_000, 3_590_000, 11_520_000, 172_800_000]
            .map(|millis| duration(Duration::from_millis(millis)));
        assert_eq!(shown, ["0 s", "450 ms", "1 s", "59 s", "1 min", "14 min", "1 h", "3.2 h", "2 d"]);
    }

    #[test]
    fn sizes_and_rates_keep_two_or_three_digits() {
        assert_eq!([0, 1023, 1536, u64::MAX].map(bytes), ["0 B", "1023 B", "1.5 KiB", "16 EiB"]);
        assert_eq!([-0.2, -20_480.0, 5.0].map(growth), ["0 B/s", "-20 KiB/s", "+5 B/s"]);
        assert_eq!([0.5, 999.7, 1234.0].map(rate), ["0.5/s", "1k/s", "1.2k/s"]);
        assert_eq!([0, 999, 1_234_567].map(count), ["0", "999", "1,234,567"]);
    }

    #[test]
    fn only_a_full_disk_reads_as_full() {
        assert_eq!([0.714, 0.999, 1.0, 1.3].map(percent), ["71%", "99%", "100%", "130%"]);
    }

    #[test]
    fn a_long_name_is_cut_between_characters() {
        assert_eq!(name(&"é".repeat(1000)), format!("{}…", "é".repeat(LONGEST_NAME)));
    }
}
