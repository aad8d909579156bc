//! The real binary against real Kafka, judged only by what it serves.

/// Makes a test for each Kafka release, or for those named, from a function that takes a `Version`.
macro_rules! on_releases {
    ($case:ident) => {
        on_releases!($case: v2_8 V2_8, v3_3 V3_3, v3_9 V3_9, v4_4 V4_4);
    };
    ($case:ident, with transactions) => {
        on_releases!($case: v3_3 V3_3, v3_9 V3_9, v4_4 V4_4);
    };
    ($case:ident: $($test:ident $version:ident),+) => {
        mod $case {
            $(
                #[test]
                fn $test() {
                    super::$case(harness::Version::$version);
                }
            )+
        }
    };
}

mod age;
mod case;
mod cluster;
mod disk;
mod expiry;
mod groups;
mod lag;
mod member;
mod serving;
mod skips;
mod transactions;
mod zookeeper;
