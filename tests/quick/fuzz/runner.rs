//! Runs one target on its inputs, and keeps the first that fails.

use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::{env, fs};

use fastrand::Rng;

pub struct Target {
    pub name: &'static str,
    /// How many inputs, unless `FUZZ_SCALE` asks for more.
    pub inputs: u64,
    /// The most that Rust code may hold at once for one input. What OpenSSL and zstd allocate in C is not counted.
    pub memory_limit: u64,
}

impl Target {
    /// `parse` says whether it accepted the input. Unless it accepts some and refuses some, the mutations are
    /// too rough or too gentle to test anything.
    pub fn run(&self, mut generate: impl FnMut(&mut Rng) -> Vec<u8>, parse: impl Fn(&[u8]) -> bool) {
        let (seed, inputs) = (variable("FUZZ_SEED"), self.inputs * variable("FUZZ_SCALE"));
        let mut random = Rng::with_seed(seed);
        let (mut accepted, mut most_memory) = (0, 0);
        for number in 0..inputs {
            let input = generate(&mut random);
            let mut outcome = None;
            let memory = allocation_counter::measure(|| {
                outcome = panic::catch_unwind(AssertUnwindSafe(|| parse(&input))).ok();
            });
            most_memory = most_memory.max(memory.bytes_max);
            let problem = match outcome {
                None => "caused the panic above".to_owned(),
                Some(_) if memory.bytes_max > self.memory_limit => format!("took {} bytes", memory.bytes_max),
                Some(is_accepted) => {
                    accepted += u64::from(is_accepted);
                    continue;
                }
            };
            let kept =
                Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("fuzz-{}-{seed}-{number}", self.name));
            fs::write(&kept, input).unwrap();
            panic!("input {number} of seed {seed} {problem}; it is in {}", kept.display());
        }
        println!("{}: {inputs} inputs, {accepted} accepted, at most {most_memory} bytes", self.name);
        assert!((inputs / 50..inputs * 49 / 50).contains(&accepted), "{accepted} of {inputs} were accepted");
    }
}

fn variable(name: &str) -> u64 {
    env::var(name).map_or(1, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

/// The files of one directory in `samples/`, each with its name, in a fixed order.
pub fn samples(directory: &str) -> Vec<(String, Vec<u8>)> {
    let entries =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/quick/fuzz/samples").join(directory))
            .unwrap();
    let read =
        |entry: fs::DirEntry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap());
    let mut samples: Vec<_> = entries.map(Result::unwrap).map(read).collect();
    samples.sort();
    samples
}

pub fn pick<'a, T>(random: &mut Rng, items: &'a [T]) -> &'a T {
    &items[random.usize(..items.len())]
}
