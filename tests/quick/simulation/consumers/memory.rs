//! The tracker's history does not grow with time, whatever comes and goes.

use plimsoll::model::Settings;

use crate::scripts::consumer::Consumer;
use crate::scripts::world::World;
use crate::simulator::Exporter;

/// The heap that a tracker holds after so many polls: what dropping it gives back.
fn bytes_held_after(polls: u32) -> i64 {
    let mut world = World::new(0, "lasting", 1, 50.0);
    // These stay throughout: one keeps up, one falls ever further behind, and one never moves.
    for (name, capacity) in [("quick", 100.0), ("slow", 30.0), ("stuck", 0.0)] {
        world.consumers.push(Consumer::new(name, "lasting", 1, capacity));
    }
    let mut exporter = Exporter::new(Settings::default());
    for number in 0..polls {
        if number % 20 == 0 {
            world.cluster.topics.truncate(1);
            world.consumers.truncate(3);
            let topic = format!("topic-{number:05}").leak();
            world.create_topic(topic, 2, 50.0);
            world.consumers.push(Consumer::new(&format!("group-{number:05}"), topic, 2, 40.0));
        }
        world.tick(15);
        let snapshot = world.poll(&mut exporter);
        assert_eq!(snapshot.topics.len(), 2);
    }
    drop(world);
    -allocation_counter::measure(|| exporter.restart()).bytes_current
}

#[test]
fn memory_is_level_after_ten_thousand_polls_with_groups_and_topics_coming_and_going() {
    let (early, late) = (bytes_held_after(2_000), bytes_held_after(10_000));
    println!("the tracker holds {early} bytes after 2,000 polls, and {late} after 10,000");
    assert!(early > 10_000, "the measure misses the tracker: {early} bytes");
    assert!(late <= early + early / 10, "{early} bytes grew to {late}");
}
