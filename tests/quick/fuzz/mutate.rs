//! Small changes to bytes, which favour the values at which lengths, counts and offsets go wrong.

use fastrand::Rng;

use crate::runner::pick;

/// One to three changes. `words` mean something in the format, and are put in whole.
pub fn mutate(random: &mut Rng, original: &[u8], words: &[&[u8]]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..random.usize(1..=3) {
        let at = random.usize(..=bytes.len());
        let end = (at + random.usize(1..=16)).min(bytes.len());
        match random.u8(..10) {
            0 => bytes.truncate(at),
            1 => drop(bytes.drain(at..end)),
            2 => {
                let times = if random.u8(..10) == 0 { 500 } else { 1 };
                let repeated = bytes[at..end].repeat(times);
                bytes.splice(at..at, repeated);
            }
            3 => bytes.get_mut(at).into_iter().for_each(|byte| *byte ^= 1 << random.u8(..8)),
            4 => overwrite(&mut bytes, at, &[random.u8(..)]),
            5..=8 if !words.is_empty() => drop(bytes.splice(at..at, pick(random, words).iter().copied())),
            5 => drop(bytes.splice(at..(at + 1).min(end), varint(extreme(random, 8)))),
            _ => {
                let width = *pick(random, &[1, 2, 4, 8]);
                overwrite(&mut bytes, at, &extreme(random, width).to_be_bytes()[8 - width..]);
            }
        }
    }
    bytes
}

/// A signed number of `width` bytes that is near zero, near either end, or a power of two.
pub fn extreme(random: &mut Rng, width: usize) -> i64 {
    let largest = i64::MAX >> (64 - 8 * width);
    let power = 1 << random.usize(..8 * width - 1);
    pick(random, &[0, largest, -largest - 1, power]).wrapping_add(random.i64(-2..=2))
}

pub fn overwrite(bytes: &mut [u8], at: usize, new: &[u8]) {
    bytes.iter_mut().skip(at).zip(new).for_each(|(old, new)| *old = *new);
}

/// Zigzag, as in a record.
fn varint(number: i64) -> Vec<u8> {
    let mut rest = ((number << 1) ^ (number >> 63)).cast_unsigned();
    let mut bytes = Vec::new();
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    bytes.push(rest as u8);
    bytes
}
