//! The Prometheus text format, version 0.0.4, written in chunks.
//!
//! Neighbouring series share most of their line, so the writer keeps that part ready as a prefix: the name,
//! and the labels of every enclosing [`Writer::within`]. It knows nothing of Kafka or of the catalogue.

use std::io;

use super::value::{IntoValue, write_integer};

/// Large enough to make each write worth its cost, small enough to stay in the processor's cache.
const CHUNK_BYTES: usize = 64 << 10;

/// A label. Its name must be valid; its value may be any text.
#[derive(Clone, Copy, Debug)]
pub(super) enum Label<'a> {
    Text(&'a str, &'a str),
    Number(&'a str, i32),
    /// A faster case of `Number`, because nearly every line of a large scrape has this label.
    Partition(i32),
}

impl Label<'_> {
    /// Writes the label and a comma, which the end of the line turns into the closing brace.
    #[inline(always)]
    fn write(self, out: &mut Vec<u8>) {
        match self {
            Self::Text(name, value) => {
                out.extend_from_slice(name.as_bytes());
                out.extend_from_slice(b"=\"");
                write_escaped(out, value, |byte| matches!(byte, b'\\' | b'\n' | b'"'));
            }
            Self::Number(name, value) => {
                out.extend_from_slice(name.as_bytes());
                out.extend_from_slice(b"=\"");
                write_integer(out, value);
            }
            Self::Partition(number) => {
                out.extend_from_slice(b"partition=\"");
                write_integer(out, number);
            }
        }
        out.extend_from_slice(b"\",");
    }
}

#[inline]
fn write_escaped(out: &mut Vec<u8>, text: &str, is_special: impl Fn(u8) -> bool) {
    let mut rest = text.as_bytes();
    while let Some(at) = rest.iter().position(|&byte| is_special(byte)) {
        out.extend_from_slice(&rest[..at]);
        out.extend_from_slice(&[b'\\', if rest[at] == b'\n' { b'n' } else { rest[at] }]);
        rest = &rest[at + 1..];
    }
    out.extend_from_slice(rest);
}

pub(super) struct Writer<'a> {
    out: &'a mut dyn io::Write,
    chunk: Vec<u8>,
    sent_bytes: u64,
    /// The present family's HELP and TYPE lines, until its first sample takes them.
    header: Vec<u8>,
    prefix: Vec<u8>,
    /// The first failed write. It is returned at the end of the family, so that catalogue entries have no error
    /// to handle.
    failure: Option<io::Error>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(out: &'a mut dyn io::Write) -> Self {
        let chunk = Vec::with_capacity(CHUNK_BYTES + 1024);
        Self { out, chunk, sent_bytes: 0, header: Vec::new(), prefix: Vec::new(), failure: None }
    }

    /// Writes one family. If `samples` writes nothing, the HELP and TYPE lines are left out too.
    pub(super) fn family(
        &mut self,
        name: &str,
        kind: &str,
        help: &str,
        samples: impl FnOnce(&mut Self),
    ) -> io::Result<()> {
        self.header.clear();
        self.header.extend(["# HELP ", name, " "].into_iter().flat_map(str::bytes));
        write_escaped(&mut self.header, help, |byte| matches!(byte, b'\\' | b'\n'));
        self.header.extend(["\n# TYPE ", name, " ", kind, "\n"].into_iter().flat_map(str::bytes));
        self.prefix.clear();
        self.prefix.extend([name, "{"].into_iter().flat_map(str::bytes));
        samples(self);
        self.failure.take().map_or(Ok(()), Err)
    }

    /// Gives `labels` to all that `samples` writes, and escapes them only once.
    #[inline]
    pub(super) fn within<'l>(
        &mut self,
        labels: impl IntoIterator<Item = Label<'l>>,
        samples: impl FnOnce(&mut Self),
    ) {
        let outer = self.prefix.len();
        labels.into_iter().for_each(|label| label.write(&mut self.prefix));
        samples(self);
        self.prefix.truncate(outer);
    }

    /// Writes one line, if the value is known.
    #[inline]
    pub(super) fn sample<'l>(&mut self, labels: impl IntoIterator<Item = Label<'l>>, value: impl IntoValue) {
        let Some(value) = value.value() else { return };
        if !self.header.is_empty() {
            self.chunk.append(&mut self.header);
        }
        self.chunk.extend_from_slice(&self.prefix);
        labels.into_iter().for_each(|label| label.write(&mut self.chunk));
        // The last byte is the comma after a label, or the opening brace if there was none.
        if self.chunk.pop() == Some(b',') {
            self.chunk.push(b'}');
        }
        self.chunk.push(b' ');
        value.write(&mut self.chunk);
        self.chunk.push(b'\n');
        if self.chunk.len() >= CHUNK_BYTES {
            self.send();
        }
    }

    /// Writes the last chunk, and returns the number of bytes written in all.
    pub(super) fn finish(mut self) -> io::Result<u64> {
        self.send();
        self.failure.map_or(Ok(self.sent_bytes), Err)
    }

    #[cold]
    fn send(&mut self) {
        if self.failure.is_none() {
            self.failure = self.out.write_all(&self.chunk).err();
        }
        self.sent_bytes += self.chunk.len() as u64;
        self.chunk.clear();
    }
}

#[cfg(test)]
mod tests {
    use prometheus::proto::{Gauge, LabelPair, Metric, MetricFamily, MetricType};
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::metrics::value::Value;

    #[derive(Clone, Debug)]
    struct Group {
        name: String,
        partitions: Vec<(i32, String, Value)>,
    }

    fn hostile_text() -> impl Strategy<Value = String> {
        let pieces = ["\"", "\\", "\n", "\r", "\\n", "\0", "\t", ",", "{", "}", "=", " ", "#", "\"} 1\n"];
        let piece = prop_oneof![
            prop::sample::select(pieces.to_vec()).prop_map(String::from),
            any::<char>().prop_map(String::from),
        ];
        vec(piece, 0..8).prop_map(|pieces| pieces.concat())
    }

    /// Only values that a float holds exactly, because the prometheus crate stores every value as one.
    fn value() -> impl Strategy<Value = Value> {
        prop_oneof![
            (0..1_u64 << 53).prop_map(Value::Whole),
            (-1_i64 << 53..1 << 53).prop_map(Value::Signed),
            Just(Value::NotANumber),
            (0..10_000_u64).prop_map(Value::Millis),
            (0..10_u64.pow(15)).prop_map(Value::Millis),
            any::<i32>().prop_map(|eighths| Value::Real(f64::from(eighths) / 8.0)),
        ]
    }

    fn group() -> impl Strategy<Value = Group> {
        (hostile_text(), vec((any::<i32>(), hostile_text(), value()), 1..4))
            .prop_map(|(name, partitions)| Group { name, partitions })
    }

    fn written_directly(help: &str, groups: &[Group]) -> String {
        let mut out = Vec::new();
        let mut writer = Writer::new(&mut out);
        let samples = |writer: &mut Writer<'_>| {
            for group in groups {
                writer.within([Label::Text("group", &group.name)], |writer| {
                    for (number, client, value) in &group.partitions {
                        let number = *number;
                        let client = Label::Text("client", client);
                        writer.sample([Label::Partition(number), client, Label::Number("n", number)], *value);
                    }
                });
            }
        };
        writer.family("lag", "gauge", help, samples).unwrap();
        writer.finish().unwrap();
        String::from_utf8(out).unwrap()
    }

    fn written_by_the_prometheus_crate(help: &str, groups: &[Group]) -> String {
        let label = |(name, value): (&str, &str)| {
            let mut label = LabelPair::default();
            label.set_name(name.to_owned());
            label.set_value(value.to_owned());
            label
        };
        let mut family = MetricFamily::default();
        family.set_name("lag".to_owned());
        family.set_help(help.to_owned());
        family.set_field_type(MetricType::GAUGE);
        for group in groups {
            for (number, client, value) in &group.partitions {
                let mut gauge = Gauge::default();
                gauge.set_value(match *value {
                    Value::Whole(number) => number as f64,
                    Value::Millis(millis) => millis as f64 / 1000.0,
                    Value::Real(number) => number,
                    Value::Signed(number) => number as f64,
                    Value::NotANumber => f64::NAN,
                    Value::Infinite => f64::INFINITY,
                });
                let number = &*number.to_string();
                let labels =
                    [("group", &*group.name), ("partition", number), ("client", client), ("n", number)];
                let mut metric = Metric::default();
                metric.set_label(labels.map(label).into());
                metric.set_gauge(gauge);
                family.mut_metric().push(metric);
            }
        }
        prometheus::TextEncoder::new().encode_to_string(&[family]).unwrap()
    }

    proptest! {
        #[test]
        fn any_names_are_written_as_the_prometheus_crate_writes_them(
            help in hostile_text(),
            groups in vec(group(), 1..4),
        ) {
            let help = format!("Help{help}");
            prop_assert_eq!(written_directly(&help, &groups), written_by_the_prometheus_crate(&help, &groups));
        }
    }

    #[test]
    fn an_empty_family_leaves_nothing_and_a_series_needs_no_labels() {
        let mut out = Vec::new();
        let mut writer = Writer::new(&mut out);
        writer.family("none", "gauge", "Empty.", |_| {}).unwrap();
        writer.family("one", "counter", "Bare.", |writer| writer.sample([], Value::Whole(7))).unwrap();
        writer.finish().unwrap();
        assert_eq!(String::from_utf8(out).unwrap(), "# HELP one Bare.\n# TYPE one counter\none 7\n");
    }

    #[test]
    fn a_failed_write_ends_the_family_with_its_error() {
        let mut room = [0; 100];
        let mut out = &mut room[..];
        let result = Writer::new(&mut out).family("lag", "gauge", "Lag.", |writer| {
            (0..20_000).for_each(|number| writer.sample([Label::Partition(number)], Value::Whole(0)));
        });
        assert_eq!(result.unwrap_err().kind(), io::ErrorKind::WriteZero);
    }
}
