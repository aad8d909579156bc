//! One partition, answering fetches and searches by the broker's rules.

use plimsoll::model::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain,
    Open,
    Committed,
    Aborted,
    Marker,
}

pub struct StoredBatch {
    pub base: i64,
    pub last: i64,
    pub records: Vec<Record>,
    pub kind: Kind,
    pub bytes: u32,
}

#[derive(Default)]
pub struct Log {
    pub batches: Vec<StoredBatch>,
    pub start: i64,
    pub local_start: i64,
    pub end: i64,
    pub leaderless: bool,
    /// Where each earlier leader epoch ends. Their number is the present epoch.
    pub epoch_ends: Vec<i64>,
}

impl Log {
    pub fn append(
        &mut self,
        kind: Kind,
        stamps: impl IntoIterator<Item = Option<Timestamp>>,
    ) -> &mut StoredBatch {
        let base = self.end;
        let records: Vec<_> =
            (base..).zip(stamps).map(|(offset, timestamp)| Record { offset, timestamp }).collect();
        self.end += records.len() as i64;
        let bytes = 61 + 100 * records.len() as u32;
        self.batches.push(StoredBatch { base, last: self.end - 1, records, kind, bytes });
        self.batches.last_mut().unwrap()
    }

    pub fn write(&mut self, count: usize, stamp: Timestamp) -> &mut StoredBatch {
        self.append(Kind::Plain, vec![Some(stamp); count])
    }

    pub fn end_transaction(&mut self, outcome: Kind, now: Timestamp) {
        self.batches
            .iter_mut()
            .filter(|batch| batch.kind == Kind::Open)
            .for_each(|batch| batch.kind = outcome);
        self.append(Kind::Marker, [Some(now)]);
    }

    /// Elects a leader that has the batches below `end`.
    pub fn elect(&mut self, end: i64) {
        self.batches.retain(|batch| batch.last < end);
        self.end = end;
        self.epoch_ends.push(end);
    }

    pub fn bytes(&self) -> u64 {
        self.batches.iter().map(|batch| u64::from(batch.bytes)).sum()
    }

    /// Enforces `retention.bytes` as if each batch were a segment.
    pub fn trim_to(&mut self, limit: u64) {
        while self.bytes() - u64::from(self.batches[0].bytes) >= limit {
            self.start = self.batches.remove(0).last + 1;
        }
    }

    pub fn stable(&self) -> i64 {
        self.batches.iter().find(|batch| batch.kind == Kind::Open).map_or(self.end, |batch| batch.base)
    }

    /// The first record that a consumer would get from `offset`.
    pub fn first_unread(&self, offset: i64) -> Option<Record> {
        let from = self.batches.partition_point(|batch| batch.last < offset);
        let delivered =
            self.batches[from..].iter().filter(|batch| !matches!(batch.kind, Kind::Aborted | Kind::Marker));
        delivered
            .flat_map(|batch| &batch.records)
            .find(|record| record.offset >= offset.max(self.start))
            .copied()
    }

    pub fn search(&self, time: Timestamp) -> Found {
        let mut records =
            self.batches.iter().flat_map(|batch| &batch.records).filter(|record| record.offset >= self.start);
        let hit = records.find(|record| record.timestamp.is_some_and(|stamp| stamp >= time));
        hit.map_or(Found::Nothing, |record| Found::Record {
            offset: record.offset,
            timestamp: record.timestamp.unwrap(),
        })
    }

    /// Only the first partition with data gets a batch that is larger than its limit.
    pub fn fetch(
        &self,
        fetch: &Fetch,
        limit: usize,
        is_first: bool,
        isolation: Isolation,
    ) -> (Vec<Batch>, usize) {
        let end = if isolation == Isolation::Committed { self.stable() } else { self.end };
        let from = self.batches.partition_point(|batch| batch.last < fetch.offset);
        let (mut batches, mut bytes) = (Vec::new(), 0);
        for stored in self.batches[from..].iter().take_while(|batch| batch.base < end) {
            if bytes + stored.bytes as usize > limit && !(is_first && batches.is_empty()) {
                let cut_short = if batches.is_empty() { 0 } else { limit.max(bytes) };
                return (batches, cut_short);
            }
            bytes += stored.bytes as usize;
            batches.push(stored.read(&fetch.wanted));
        }
        (batches, bytes)
    }
}

impl StoredBatch {
    fn out_of_order(&self) -> Option<OutOfOrder> {
        let mut newest = None;
        let behind = self.records.iter().filter_map(|&record| {
            newest = newest.max(record.timestamp);
            Some(OutOfOrder { record, by: newest?.since(record.timestamp?) })
        });
        behind.filter(|record| !record.by.is_zero()).max_by_key(|record| record.by)
    }

    fn read(&self, wanted: &[i64]) -> Batch {
        let first_from = |offset: &i64| self.records.iter().find(|record| record.offset >= *offset).copied();
        let mut records: Vec<_> = [self.base].iter().chain(wanted).filter_map(first_from).collect();
        records.dedup();
        let shape = BatchShape {
            codec: Codec::Lz4,
            records: self.records.len() as u32,
            plain_bytes: u64::from(self.bytes) * 3,
            p95_record_bytes: 300,
            out_of_order: self.out_of_order(),
        };
        let delivers = !matches!(self.kind, Kind::Aborted | Kind::Marker) && !records.is_empty();
        Batch {
            base_offset: self.base,
            last_offset: self.last,
            max_timestamp: self.records.iter().filter_map(|record| record.timestamp).max(),
            transactional: self.kind != Kind::Plain,
            stored_bytes: self.bytes,
            content: if delivers {
                BatchContent::Records { records, shape: Some(shape) }
            } else {
                BatchContent::NothingToDeliver
            },
        }
    }
}
