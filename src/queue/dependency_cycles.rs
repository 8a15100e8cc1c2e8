//! Finds dependency cycles, for `why`, the doctor, the graph, plans and `task dep add`.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use super::Board;

#[derive(Clone, Copy)]
pub enum Order {
    DepthFirst,
    BreadthFirst,
}

#[derive(Default)]
pub struct Search<'b> {
    /// The position at which each task was finished. Depth first, that is after its dependencies.
    pub positions: HashMap<&'b str, usize>,
    /// Each task's dependencies that were reached but not finished. Depth first, each closes a cycle.
    pub back_edges: HashMap<&'b str, Vec<&'b str>>,
    reached_from: HashMap<&'b str, &'b str>,
}

/// Follows `dependencies` from each of `starts`. It does not recurse, since a chain may be very long.
pub fn search<'b>(
    starts: &[&'b str],
    order: Order,
    dependencies: impl Fn(&str) -> Vec<&'b str>,
) -> Search<'b> {
    let mut search = Search::default();
    let mut reached = HashSet::new();
    let mut pending = VecDeque::new();
    for &start in starts {
        if reached.insert(start) {
            pending.push_front((start, dependencies(start).into_iter()));
        }
        while let Some((id, rest)) = pending.front_mut() {
            let Some(next) = rest.next() else {
                search.positions.insert(id, search.positions.len());
                pending.pop_front();
                continue;
            };
            search.reached_from.entry(next).or_insert(id);
            if reached.insert(next) {
                match order {
                    Order::DepthFirst => pending.push_front((next, dependencies(next).into_iter())),
                    Order::BreadthFirst => pending.push_back((next, dependencies(next).into_iter())),
                }
            } else if !search.positions.contains_key(next) {
                search.back_edges.entry(id).or_default().push(next);
            }
        }
    }
    search
}

pub fn blockers<'b>(board: &'b Board, id: &str) -> Vec<&'b str> {
    board.list.task(id).into_iter().flat_map(|task| board.blockers(task)).collect()
}

/// Returns the shortest path from a task through its blockers back to itself.
pub fn through<'b>(board: &'b Board, id: &'b str) -> Option<Vec<&'b str>> {
    cycle_from(id, |id| blockers(board, id))
}

/// Like [`through`], for any `dependencies`.
pub fn cycle_from<'b>(id: &'b str, dependencies: impl Fn(&str) -> Vec<&'b str>) -> Option<Vec<&'b str>> {
    let reached_from = search(&[id], Order::BreadthFirst, dependencies).reached_from;
    let mut path = VecDeque::from([*reached_from.get(id)?]);
    while path[0] != id {
        path.push_front(reached_from[path[0]]);
    }
    Some(path.into())
}

/// Returns those of `ids` that are in a cycle among them, or that wait for one, sorted.
pub fn stuck<'b>(board: &'b Board, mut ids: Vec<&'b str>) -> Vec<&'b str> {
    let edges: HashMap<&str, Vec<&str>> = ids.iter().map(|&id| (id, blockers(board, id))).collect();
    let search = search(&ids, Order::DepthFirst, |id| edges.get(id).cloned().unwrap_or_default());
    ids.sort_by_key(|id| search.positions[id]);
    let mut stuck = BTreeSet::new();
    for id in ids {
        if search.back_edges.contains_key(id) || edges[id].iter().any(|blocker| stuck.contains(blocker)) {
            stuck.insert(id);
        }
    }
    Vec::from_iter(stuck)
}
