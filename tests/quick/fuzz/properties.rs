//! Client properties, and the JAAS entry inside them. Every secret in the samples is `hunter2`.

use fastrand::Rng;
use plimsoll::config::security::ClientProperties;

use crate::mutate::mutate;
use crate::runner::{Target, pick, samples};

const JAAS_KEY: &str = "sasl.jaas.config=";

fn words(list: &str) -> Vec<&[u8]> {
    list.split('|').map(str::as_bytes).collect()
}

#[test]
fn no_properties_file_causes_a_panic_or_has_its_secret_shown() {
    let samples = samples("properties");
    for (name, sample) in &samples {
        assert!(read(sample), "{name} is refused");
    }
    let words =
        words("\\|\\\n|\\\r\n|\n|\r|=|:| |\t|#|!|,|[|]|\\u|\\u0000|\\ud83d|\\u00e9|é|😀|\u{feff}|\u{a0}|${");
    let generate = |random: &mut Rng| {
        let (_, sample) = pick(random, &samples);
        if random.u8(..8) > 0 {
            return mutate(random, sample, &words);
        }
        let text = format!("\u{feff}{}", String::from_utf8_lossy(sample));
        mutate(random, &Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)), &[])
    };
    Target { name: "properties", inputs: 10_000, memory_limit: 4 << 20 }.run(generate, read);
}

#[test]
fn no_jaas_entry_causes_a_panic_or_has_its_secret_shown() {
    // Each file up to its JAAS entry, and that entry as the JAAS reader gets it.
    let split = |(_, sample): (String, Vec<u8>)| {
        let text = String::from_utf8(sample).unwrap();
        let (start, entry) = text.split_once(JAAS_KEY)?;
        Some((start.to_owned(), entry.replace("\\\n", "").replace("\\\\", "\\")))
    };
    let samples: Vec<_> = samples("properties").into_iter().filter_map(split).collect();
    let words =
        words("\"|'|\\|\\\"|\\377|\\477|\\8|=|;| |\n|//|/*|*/|“|é|😀|extension_|oauth.sasl.extension.");
    let generate = |random: &mut Rng| {
        let (start, entry) = pick(random, &samples);
        let entry = String::from_utf8_lossy(&mutate(random, entry.as_bytes(), &words)).into_owned();
        let escaped =
            entry.replace('\\', "\\\\").replace('\n', "\\n").replace('\r', "\\r").replace('\0', "\\u0000");
        format!("{start}{JAAS_KEY}{escaped}").into_bytes()
    };
    Target { name: "jaas", inputs: 10_000, memory_limit: 4 << 20 }.run(generate, read);
}

fn read(file: &[u8]) -> bool {
    let outcome = ClientProperties::parse(file);
    if let Err(message) = &outcome {
        assert!(!message.contains("hunter2"), "{message}");
    }
    outcome.is_ok()
}
