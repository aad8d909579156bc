//! The volumes and assignments as they would be after some moves, and the rules for one more.
//!
//! Replicas leave only the volumes that pass the limit, and go only to those that do not. Space is freed when a copy
//! ends, and Kafka runs all copies at once, so no move may count on the room that another makes.

use foldhash::HashMap;

use crate::model::{BrokerId, BrokerIds, Placement};

/// A replica on a volume that passes the limit. All fields are indexes into the placement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Replica {
    pub volume: usize,
    pub partition: usize,
    /// Its place in the partition's assignment.
    pub slot: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Move {
    pub replica: Replica,
    pub to: usize,
}

/// Why a replica cannot go to a volume, in the order in which they are checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obstacle {
    HasReplica,
    Racks,
    NoRoom,
}

#[derive(Clone)]
pub(super) struct Layout<'a> {
    pub placement: &'a Placement,
    /// The volumes that pass the limit without any move, and those that do not.
    pub sources: Vec<usize>,
    pub targets: Vec<usize>,
    pub moves: Vec<Move>,
    limit: f64,
    /// By volume and step of the forecast.
    used: Vec<Vec<f64>>,
    /// Of the partitions that have been moved.
    assignments: HashMap<usize, BrokerIds>,
    /// A number for each broker's rack, which is quicker to compare than its name.
    racks: HashMap<BrokerId, usize>,
}

impl<'a> Layout<'a> {
    pub fn new(placement: &'a Placement, limit: f64) -> Self {
        let names = Vec::from_iter(placement.racks.values());
        let number = |(broker, rack)| Some((broker, names.iter().position(|name| *name == rack)?));
        let mut layout = Self {
            placement,
            sources: Vec::new(),
            targets: Vec::new(),
            moves: Vec::new(),
            limit,
            used: placement.volumes.iter().map(|volume| volume.used_bytes.clone()).collect(),
            assignments: HashMap::default(),
            racks: placement.racks.iter().map(|(broker, rack)| (*broker, rack)).filter_map(number).collect(),
        };
        (layout.sources, layout.targets) =
            (0..placement.volumes.len()).partition(|&volume| layout.excess(volume).is_some());
        layout
    }

    /// The replicas that may be moved, for each volume. Only sources have any.
    pub fn movable(&self) -> Vec<Vec<Replica>> {
        let mut movable = vec![Vec::new(); self.used.len()];
        for (partition, placed) in self.placement.partitions.iter().enumerate() {
            for (slot, replica) in placed.replicas.iter().enumerate().filter(|_| placed.copy_from.is_some()) {
                if let Some(volume) = replica.volume.filter(|volume| self.sources.contains(volume)) {
                    movable[volume].push(Replica { volume, partition, slot });
                }
            }
        }
        movable
    }

    fn allowed_bytes(&self, volume: usize) -> f64 {
        self.placement.volumes[volume].capacity_bytes as f64 * self.limit
    }

    /// The first step at which the volume is fullest, and its bytes then.
    fn peak(&self, volume: usize) -> (usize, f64) {
        let steps = self.used[volume].iter().copied().enumerate();
        steps.fold((0, 0.0), |peak, step| if step.1 > peak.1 { step } else { peak })
    }

    pub fn peak_ratio(&self, volume: usize) -> f64 {
        self.peak(volume).1 / self.placement.volumes[volume].capacity_bytes as f64
    }

    /// The step of the volume's peak, and the bytes by which that passes the limit, if it does.
    pub fn excess(&self, volume: usize) -> Option<(usize, f64)> {
        let (step, bytes) = self.peak(volume);
        Some((step, bytes - self.allowed_bytes(volume))).filter(|(_, excess)| *excess > 0.0)
    }

    /// Each step at which the volume passes the limit, and by how many bytes.
    pub fn excesses(&self, volume: usize) -> Vec<(usize, f64)> {
        let steps = (0..self.used[volume].len()).map(|step| (step, self.excess_at(volume, step)));
        steps.filter(|(_, excess)| *excess > 0.0).collect()
    }

    /// Whether all volumes together stay under the limit, without which no moves are enough.
    pub fn fits_in_total(&self) -> bool {
        let mut steps = 0..self.used.first().map_or(0, Vec::len);
        steps.all(|step| (0..self.used.len()).map(|volume| self.excess_at(volume, step)).sum::<f64>() <= 0.0)
    }

    fn excess_at(&self, volume: usize, step: usize) -> f64 {
        self.used[volume][step] - self.allowed_bytes(volume)
    }

    pub fn is_enough(&self) -> bool {
        self.sources.iter().all(|&volume| self.excess(volume).is_none())
    }

    /// What the replica takes on its present volume.
    pub fn frees(&self, replica: Replica, step: usize) -> f64 {
        let partition = &self.placement.partitions[replica.partition];
        partition.bytes_at(partition.replicas[replica.slot].bytes, step)
    }

    /// Whether moving this one replica would keep its volume under the limit.
    pub fn is_cured_by(&self, replica: Replica) -> bool {
        let mut steps = 0..self.used[replica.volume].len();
        steps.all(|step| self.excess_at(replica.volume, step) <= self.frees(replica, step))
    }

    /// What a new replica would take at each step.
    fn needs(&self, replica: Replica) -> impl Iterator<Item = f64> + use<'a> {
        let partition = &self.placement.partitions[replica.partition];
        let bytes = partition.largest_bytes();
        (0..).map(move |step| partition.bytes_at(bytes, step))
    }

    pub fn has_room(&self, replica: Replica, to: usize) -> bool {
        let allowed = self.allowed_bytes(to);
        self.used[to].iter().zip(self.needs(replica)).all(|(used, needed)| used + needed <= allowed)
    }

    pub fn assignment(&self, partition: usize) -> BrokerIds {
        self.assignments.get(&partition).cloned().unwrap_or_else(|| self.first_assignment(partition))
    }

    fn first_assignment(&self, partition: usize) -> BrokerIds {
        self.placement.partitions[partition].replicas.iter().map(|replica| replica.broker).collect()
    }

    pub fn obstacle(&self, replica: Replica, to: usize) -> Option<Obstacle> {
        let (first, mut brokers) =
            (self.first_assignment(replica.partition), self.assignment(replica.partition));
        let (from, onto) = (first[replica.slot], self.placement.volumes[to].broker);
        // Another directory of the same broker changes no assignment.
        if from != onto {
            if first.contains(&onto) || brokers.contains(&onto) {
                return Some(Obstacle::HasReplica);
            }
            brokers[replica.slot] = onto;
            let ((racks_before, most_before), (racks, most)) = (self.spread(&first), self.spread(&brokers));
            let loses_rack = self.racks.contains_key(&from) && !self.racks.contains_key(&onto);
            if loses_rack || racks < racks_before || most > most_before {
                return Some(Obstacle::Racks);
            }
        }
        (!self.has_room(replica, to)).then_some(Obstacle::NoRoom)
    }

    /// How many racks the brokers are in, and the most of them in one. Those without a rack count as sharing one.
    fn spread(&self, brokers: &[BrokerId]) -> (usize, usize) {
        let mut racks: smallvec::SmallVec<[_; 4]> = brokers.iter().map(|id| self.racks.get(id)).collect();
        racks.sort_unstable();
        let runs = || racks.chunk_by(|a, b| a == b);
        (runs().count(), runs().map(<[_]>::len).max().unwrap_or(0))
    }

    /// Of the volumes that can take the replica, the one with the lowest peak. That also spreads the copying.
    pub fn best_target(&self, replica: Replica) -> Option<usize> {
        let open = self.targets.iter().filter(|&&to| self.obstacle(replica, to).is_none());
        open.map(|&to| (self.peak_ratio(to), to)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, to)| to)
    }

    pub fn push(&mut self, replica: Replica, to: usize) {
        self.shift(Move { replica, to }, 1.0, to);
        self.moves.push(Move { replica, to });
    }

    pub fn pop(&mut self) {
        if let Some(last) = self.moves.pop() {
            self.shift(last, -1.0, last.replica.volume);
        }
    }

    /// Makes a move or, with a negative `sign`, takes it back. Either leaves the replica on the volume `ends_on`.
    fn shift(&mut self, Move { replica, to }: Move, sign: f64, ends_on: usize) {
        for (step, needed) in self.needs(replica).take(self.used[to].len()).enumerate() {
            self.used[to][step] += sign * needed;
            self.used[replica.volume][step] -= sign * self.frees(replica, step);
        }
        let mut brokers = self.assignment(replica.partition);
        brokers[replica.slot] = self.placement.volumes[ends_on].broker;
        self.assignments.insert(replica.partition, brokers);
    }
}
