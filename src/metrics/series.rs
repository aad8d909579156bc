//! The methods with which an entry of the catalogue writes its series.

use super::value::IntoValue;
use super::writer::{Label, Writer};
use crate::model::Labels;

/// Writes, or only counts, the series of one metric for one subject, such as a group or a partition.
pub(super) struct SeriesWriter<'a, 'w> {
    /// `None` when series are only counted.
    writer: Option<&'a mut Writer<'w>>,
    /// The label that names the subject. It is formatted only when a series is written, because many metrics
    /// have no series for most subjects.
    subject: Option<Label<'a>>,
    label_names: &'static [&'static str],
    pub(super) count: usize,
}

impl<'a, 'w> SeriesWriter<'a, 'w> {
    pub(super) fn new(writer: &'a mut Writer<'w>, label_names: &'static [&'static str]) -> Self {
        Self { writer: Some(writer), subject: None, label_names, count: 0 }
    }

    pub(super) fn counting() -> Self {
        Self { writer: None, subject: None, label_names: &[], count: 0 }
    }

    /// Gives the series that follow the label that names their subject.
    #[inline]
    pub(super) fn about(&mut self, subject: Label<'a>) -> &mut Self {
        self.subject = Some(subject);
        self
    }

    /// Writes one series, if the value is known.
    #[inline]
    pub(super) fn value(&mut self, value: impl IntoValue) {
        self.add([], value);
    }

    /// Writes one series, unless the count is zero or the flag is false.
    pub(super) fn above_zero(&mut self, count: impl Into<u64>) {
        self.value(Some(count.into()).filter(|&count| count > 0));
    }

    /// Writes one series. `values` are those of the metric's labels, in the order in which it declares them.
    pub(super) fn labelled<const N: usize>(&mut self, values: [&str; N], value: impl IntoValue) {
        self.add(self.declared_labels(values), value);
    }

    /// Writes an info series, whose value is always 1. `None` writes nothing.
    pub(super) fn info<const N: usize>(&mut self, values: Option<[&str; N]>) {
        if let Some(values) = values {
            self.labelled(values, true);
        }
    }

    /// An info series that also carries the user's labels, whose names the configuration has checked.
    pub(super) fn info_with_user_labels<const N: usize>(&mut self, values: [&str; N], labels: &Labels) {
        self.labelled_with_user_labels(values, labels, true);
    }

    pub(super) fn labelled_with_user_labels<const N: usize>(
        &mut self,
        values: [&str; N],
        labels: &Labels,
        value: impl IntoValue,
    ) {
        // A label that was free in an earlier release, such as `connector`, must not stand twice in a series.
        let declared = self.label_names;
        let user_labels = labels
            .iter()
            .filter(|(name, _)| !declared.contains(&name.as_str()))
            .map(|(name, value)| Label::Text(name, value));
        self.add(self.declared_labels(values).chain(user_labels), value);
    }

    fn declared_labels<'v, const N: usize>(
        &self,
        values: [&'v str; N],
    ) -> impl Iterator<Item = Label<'v>> + use<'v, N> {
        debug_assert!(self.writer.is_none() || self.label_names.len() == N);
        self.label_names.iter().zip(values).map(|(name, value)| Label::Text(name, value))
    }

    #[inline]
    fn add<'l>(&mut self, labels: impl IntoIterator<Item = Label<'l>>, value: impl IntoValue)
    where
        'a: 'l,
    {
        let Some(value) = value.value() else { return };
        self.count += 1;
        if let Some(writer) = &mut self.writer {
            let subject: Option<Label<'l>> = self.subject;
            writer.sample(subject.into_iter().chain(labels), value);
        }
    }
}
