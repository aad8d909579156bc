//! Looks for the fewest moves that keep every volume under the limit.
//!
//! A volume that is 250 GB over, with replicas of 200, 150, 60 and 10 GB, needs at least two moves, since its largest
//! replica is not enough. Taking the largest first meets that bound, and the last move is the smallest that will do:
//! here 200 and 60 GB. Where racks or a lack of room get in the way, this is bin packing, which has no quick exact
//! answer. So a small cluster is then searched in full, and for a large one the bound is reported.

use super::layout::{Layout, Move, Replica};

/// The full search is tried for at most this many replicas, and gives up after this many moves.
const SEARCHED_REPLICAS: usize = 200;
const SEARCHED_MOVES: u32 = 50_000;

pub(super) struct Outcome<'a> {
    /// If it is not enough, it shows where the attempt got stuck.
    pub layout: Layout<'a>,
    /// No plan has fewer moves. `None` if it is certain that there is no plan.
    pub at_least: Option<usize>,
}

pub(super) fn search(start: Layout) -> Outcome {
    let mut movable = start.movable();
    for replicas in &mut movable {
        replicas.retain(|&replica| start.targets.iter().any(|&to| start.has_room(replica, to)));
    }
    let mut layout = start.clone();
    for &volume in &start.sources {
        move_largest_first(&mut layout, volume, movable[volume].clone());
    }

    let mut replicas = movable.concat();
    let at_least = lower_bound(&start, &replicas).filter(|_| start.fits_in_total());
    let found = layout.is_enough().then_some(layout.moves.len());
    if at_least.is_none() || found == at_least || replicas.len() > SEARCHED_REPLICAS {
        return Outcome { layout, at_least };
    }
    replicas.sort_by(|a, b| a.volume.cmp(&b.volume).then(start.frees(*b, 0).total_cmp(&start.frees(*a, 0))));
    let mut full = FullSearch { to_beat: found, best: None, moves_left: SEARCHED_MOVES };
    full.extend(&mut start.clone(), &replicas);
    if let Some(moves) = full.best {
        layout = start;
        moves.into_iter().for_each(|Move { replica, to }| layout.push(replica, to));
    }
    Outcome { layout, at_least: if full.moves_left > 0 { full.to_beat } else { at_least } }
}

/// Replicas differ in when they are large, so each counts at all the times at which the volume is over the limit, and
/// the more, the further over it is. That ranking is renewed whenever the excess has halved.
fn move_largest_first(layout: &mut Layout, volume: usize, mut replicas: Vec<Replica>) {
    while let Some((_, at_ranking)) = layout.excess(volume) {
        let over = layout.excesses(volume);
        let relief = |&replica: &Replica| {
            let weighted =
                over.iter().map(|&(step, excess)| layout.frees(replica, step).min(excess) * excess);
            (weighted.sum::<f64>(), replica)
        };
        let mut ranked = Vec::from_iter(replicas.iter().map(relief).filter(|(relief, _)| *relief > 0.0));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        replicas = ranked.into_iter().map(|(_, replica)| replica).collect();

        while layout.excess(volume).is_some_and(|(_, excess)| excess >= at_ranking / 2.0) {
            let Some(largest) = replicas.pop() else { return };
            let Some(to) = layout.best_target(largest) else { continue };
            if layout.is_cured_by(largest) {
                let mut cures = Vec::from_iter(
                    replicas.iter().copied().filter(|&other| layout.is_cured_by(other)).chain([largest]),
                );
                cures.sort_by(|a, b| layout.frees(*a, 0).total_cmp(&layout.frees(*b, 0)));
                let smallest = cures.into_iter().find_map(|last| Some((last, layout.best_target(last)?)));
                let (last, to) = smallest.unwrap_or((largest, to));
                return layout.push(last, to);
            }
            layout.push(largest, to);
        }
    }
}

/// How many of `replicas` must still move, if any of them could go anywhere. `None` if all are too few.
fn lower_bound(layout: &Layout, replicas: &[Replica]) -> Option<usize> {
    let of_volume = |&volume: &usize| {
        let Some((step, mut excess)) = layout.excess(volume) else { return Some(0) };
        let on_volume = replicas.iter().filter(|replica| replica.volume == volume);
        let mut sizes = Vec::from_iter(on_volume.map(|&replica| layout.frees(replica, step)));
        sizes.sort_unstable_by(|a, b| b.total_cmp(a));
        let last = sizes.iter().position(|size| {
            excess -= size;
            excess <= 0.0
        });
        last.map(|last| last + 1)
    };
    layout.sources.iter().map(of_volume).sum()
}

/// Branch and bound, over the sources in turn.
struct FullSearch {
    /// The number of moves in the best plan so far.
    to_beat: Option<usize>,
    best: Option<Vec<Move>>,
    moves_left: u32,
}

impl FullSearch {
    /// `replicas` are those that have not been decided on, in the order of their volumes.
    fn extend(&mut self, layout: &mut Layout, replicas: &[Replica]) {
        let Some(more) = lower_bound(layout, replicas) else { return };
        if self.to_beat.is_some_and(|to_beat| layout.moves.len() + more >= to_beat) {
            return;
        }
        let Some(&volume) = layout.sources.iter().find(|&&volume| layout.excess(volume).is_some()) else {
            (self.to_beat, self.best) = (Some(layout.moves.len()), Some(layout.moves.clone()));
            return;
        };
        for (index, &replica) in replicas.iter().enumerate().filter(|(_, replica)| replica.volume == volume) {
            for to in layout.targets.clone() {
                if self.moves_left == 0 {
                    return;
                }
                self.moves_left -= 1;
                if layout.obstacle(replica, to).is_none() {
                    layout.push(replica, to);
                    self.extend(layout, &replicas[index + 1..]);
                    layout.pop();
                }
            }
        }
    }
}
