//! The result of asking about many groups or topics, where each of them, and each request, can fail by itself.

use super::Error;
use crate::model::{BrokerId, Name};

/// What was read, and why the rest was not. A broker can also leave something out without giving an error.
#[derive(Debug)]
pub struct Partial<T> {
    pub items: Vec<T>,
    pub refusals: Vec<Refusal>,
    pub failures: Vec<FailedRequest>,
}

/// The error code that a broker gave for one group or topic.
#[derive(Debug)]
pub struct Refusal {
    pub name: Name,
    pub error: Error,
}

/// A request that failed as a whole.
#[derive(Debug)]
pub struct FailedRequest {
    pub broker: BrokerId,
    /// The groups that it asked about, if it named any.
    pub groups: Vec<Name>,
    pub error: Error,
}

impl<T> Default for Partial<T> {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl<T> Partial<T> {
    pub fn new(items: Vec<T>) -> Self {
        Self { items, refusals: Vec::new(), failures: Vec::new() }
    }

    pub(super) fn with_capacity(items: usize) -> Self {
        Self::new(Vec::with_capacity(items))
    }

    /// The reply to one request, or its failure.
    pub(super) fn from_result(broker: BrokerId, groups: Vec<Name>, result: Result<Self, Error>) -> Self {
        result.unwrap_or_else(|error| Self {
            failures: vec![FailedRequest { broker, groups, error }],
            ..Self::default()
        })
    }

    pub fn append(&mut self, other: Self) {
        self.items.extend(other.items);
        self.refusals.extend(other.refusals);
        self.failures.extend(other.failures);
    }

    pub fn errors(&self) -> impl Iterator<Item = &Error> {
        let refused = self.refusals.iter().map(|refusal| &refusal.error);
        self.failures.iter().map(|failure| &failure.error).chain(refused)
    }

    /// Each group or topic that was refused, and each group of a failed request, with its error.
    pub fn errors_by_name(&self) -> impl Iterator<Item = (&Name, &Error)> {
        let failed =
            self.failures.iter().flat_map(|failure| failure.groups.iter().map(|name| (name, &failure.error)));
        failed.chain(self.refusals.iter().map(|refusal| (&refusal.name, &refusal.error)))
    }

    /// The items, or the first error if there is any.
    pub fn into_complete(self) -> Result<Vec<T>, Error> {
        let error = self.errors().next().cloned();
        error.map_or(Ok(self.items), Err)
    }
}
