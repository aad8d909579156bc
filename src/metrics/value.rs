//! The value of a sample, and its shortest text. Only integers are ever formatted.

use std::time::Duration;

use crate::model::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Value {
    Whole(u64),
    /// Seconds, counted in milliseconds.
    Millis(u64),
    /// Finite. Written with six decimals below 1, and three from there on.
    Real(f64),
    /// This and `NotANumber` are for other exporters' metrics, which write -1 or NaN where Plimsoll writes no
    /// series.
    Signed(i64),
    NotANumber,
    Infinite,
}

impl Value {
    #[inline]
    pub(super) fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Whole(number) => write_integer(out, number),
            Self::Millis(millis) => write_decimal::<1000>(out, millis),
            Self::Real(number) => write_real(out, number),
            Self::Signed(number) => write_integer(out, number),
            Self::NotANumber => out.extend_from_slice(b"NaN"),
            Self::Infinite => out.extend_from_slice(b"+Inf"),
        }
    }
}

/// A type in which a snapshot holds a number. An unknown number has no value, and so gives no series.
pub(super) trait IntoValue {
    fn value(self) -> Option<Value>;
}

impl<T: IntoValue> IntoValue for Option<T> {
    fn value(self) -> Option<Value> {
        self?.value()
    }
}

impl IntoValue for Value {
    fn value(self) -> Option<Value> {
        Some(self)
    }
}

impl IntoValue for Duration {
    fn value(self) -> Option<Value> {
        u64::try_from(self.as_millis()).ok().map(Value::Millis)
    }
}

/// Seconds since the epoch.
impl IntoValue for Timestamp {
    fn value(self) -> Option<Value> {
        self.as_millis().try_into().ok().map(Value::Millis)
    }
}

impl IntoValue for f64 {
    fn value(self) -> Option<Value> {
        // False for NaN and the infinities too.
        (self.abs() < u64::MAX as f64).then_some(Value::Real(self))
    }
}

macro_rules! into_whole_value {
    ($($integer:ty),+) => {$(
        impl IntoValue for $integer {
            fn value(self) -> Option<Value> {
                // A negative offset is Kafka's way to say that it does not know.
                self.try_into().ok().map(Value::Whole)
            }
        }
    )+};
}

into_whole_value!(bool, u32, u64, usize, i64);

#[inline]
pub(super) fn write_integer(out: &mut Vec<u8>, number: impl itoa::Integer) {
    // On average these are two or three digits, for which a loop beats a call to memcpy.
    for digit in itoa::Buffer::new().format(number).bytes() {
        out.push(digit);
    }
}

/// Writes `units / SCALE` without trailing zeros. `SCALE` is a power of ten.
#[inline]
fn write_decimal<const SCALE: u64>(out: &mut Vec<u8>, units: u64) {
    write_integer(out, units / SCALE);
    let mut fraction = units % SCALE;
    if fraction > 0 {
        out.push(b'.');
    }
    while fraction > 0 {
        fraction *= 10;
        out.push(b'0' + (fraction / SCALE) as u8);
        fraction %= SCALE;
    }
}

fn write_real(out: &mut Vec<u8>, number: f64) {
    let size = number.abs();
    let millionths = (size * 1e6).round() as u64;
    if number < 0.0 && millionths > 0 {
        out.push(b'-');
    }
    match size {
        ..1.0 => write_decimal::<1_000_000>(out, millionths),
        1.0..1e12 => write_decimal::<1000>(out, (size * 1e3).round() as u64),
        _ => write_integer(out, size.round() as u64),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn text(value: impl IntoValue) -> Option<String> {
        let mut out = Vec::new();
        value.value()?.write(&mut out);
        Some(String::from_utf8(out).unwrap())
    }

    #[test]
    fn seconds_end_at_the_millisecond_without_trailing_zeros() {
        let micros = [0, 999, 1000, 50_000, 1_500_000, 60_000_000, 61_007_900];
        let written = micros.map(|micros| text(Duration::from_micros(micros)).unwrap());
        assert_eq!(written, ["0", "0", "0.001", "0.05", "1.5", "60", "61.007"]);
    }

    #[test]
    fn reals_are_rounded_and_never_negative_zero() {
        let written = [0.1 + 0.2, 0.999_999_9, 2.0 / 3.0, -1234.5678, -1e-9, -0.0, 3e15]
            .map(|real| text(real).unwrap());
        assert_eq!(written, ["0.3", "1", "0.666667", "-1234.568", "0", "0", "3000000000000000"]);
    }

    #[test]
    fn what_is_not_a_number_has_no_value() {
        for real in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX] {
            assert_eq!(text(real), None);
        }
        assert_eq!(text(-1_i64), None);
        assert_eq!(text(Duration::MAX), None);
        assert_eq!(text(None::<u64>), None);
    }

    proptest! {
        #[test]
        fn a_real_reads_back_within_its_rounding(mantissa in -1.0..1.0_f64, exponent in -8..19) {
            let real = mantissa * 10_f64.powi(exponent);
            let read: f64 = text(real).unwrap().parse().unwrap();
            let allowed = if real.abs() < 1.0 { 5.1e-7 } else { 5.1e-4 + real.abs() * 1e-12 };
            prop_assert!((read - real).abs() <= allowed, "{real} was written as {read}");
        }
    }
}
