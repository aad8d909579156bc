//! The assignments and subscriptions of classic groups, which any client may fill with any bytes.

use bytes::Bytes;
use plimsoll::kafka::assignment;

use crate::mutate::mutate;
use crate::runner::{Target, pick, samples};

#[test]
fn no_assignment_causes_a_panic_or_gives_more_than_its_bytes_hold() {
    let samples = samples("assignments");
    for (name, sample) in &samples {
        assert!(read(sample) || name.starts_with("subscription"), "{name} cannot be read");
    }
    let target = Target { name: "assignments", inputs: 100_000, memory_limit: 1 << 20 };
    target.run(
        |random| {
            let (_, sample) = pick(random, &samples);
            mutate(random, sample, &[])
        },
        read,
    );
}

/// Whether it is an assignment or a subscription.
fn read(input: &[u8]) -> bool {
    let bytes = Bytes::copy_from_slice(input);
    let (generation, topics) = (assignment::generation(bytes.clone()), assignment::partitions(bytes));
    assert!(generation.is_none_or(|generation| generation >= 0));
    assert!(topics.iter().flatten().map(|topic| 4 * topic.partitions.len()).sum::<usize>() <= input.len());
    generation.is_some() || topics.is_some()
}
