//! Turns parents and their parts into dependencies, and finds cycles.

use std::collections::{HashMap, HashSet};

use super::imported::ImportedTask;
use crate::task::Status;

/// This ends a chain of parents that loops.
const MAX_ANCESTORS: usize = 50;

/// The dependencies of the unfinished tasks, by their positions in the source.
struct Graph {
    positions: HashMap<String, usize>,
    waits: Vec<Vec<usize>>,
}

impl Graph {
    fn of(tasks: &[ImportedTask]) -> Graph {
        let positions: HashMap<_, _> = tasks.iter().map(|imported| imported.id.clone()).zip(0..).collect();
        let waits = tasks.iter().map(|imported| {
            let ids = imported.task.depends_on.iter().filter(|_| !imported.is_over());
            ids.filter_map(|id| positions.get(id).copied()).collect()
        });
        Graph { waits: waits.collect(), positions }
    }

    fn leads(&self, from: usize, to: usize) -> bool {
        let mut seen = HashSet::new();
        let mut next = vec![from];
        while let Some(at) = next.pop() {
            if at == to {
                return true;
            }
            next.extend(self.waits[at].iter().filter(|&&other| seen.insert(other)));
        }
        false
    }

    /// Adds a dependency that the source only implies, unless it would close a cycle.
    fn imply(&mut self, tasks: &mut [ImportedTask], waiter: usize, id: String) {
        if let Some(&awaited) = self.positions.get(&id) {
            if self.leads(awaited, waiter) {
                return;
            }
            self.waits[waiter].push(awaited);
        }
        tasks[waiter].depend_on(id);
    }
}

/// Makes each part wait for what its ancestors wait for, and each parent wait for its parts.
pub fn link_parents(tasks: &mut [ImportedTask]) {
    let mut graph = Graph::of(tasks);
    let parent_of = |imported: &ImportedTask| graph.positions.get(imported.parent.as_ref()?).copied();
    let parents: Vec<_> =
        tasks.iter().map(|imported| parent_of(imported).filter(|&at| !tasks[at].is_over())).collect();
    let stated: Vec<_> = tasks.iter().map(|imported| imported.task.depends_on.clone()).collect();
    for (part, parent) in parents.iter().enumerate() {
        let is_wanted = tasks[part].task.status != Status::Cancelled && tasks[part].excluded.is_none();
        if let Some(parent) = parent.filter(|_| is_wanted) {
            graph.imply(tasks, parent, tasks[part].id.clone());
        }
    }
    for part in 0..tasks.len() {
        if tasks[part].is_over() {
            continue;
        }
        let ancestors = std::iter::successors(parents[part], |&at| parents[at]).take(MAX_ANCESTORS);
        for ancestor in ancestors {
            // A parent that names its own parts does not put them in order.
            for id in &stated[ancestor] {
                if graph.positions.get(id).is_none_or(|&at| parents[at] != Some(ancestor)) {
                    graph.imply(tasks, part, id.clone());
                }
            }
            if tasks[ancestor].task.status == Status::Draft && tasks[part].task.status == Status::Open {
                let cause = format!("it is part of the draft {}", tasks[ancestor].id);
                tasks[part].hold(&cause);
            }
        }
    }
}

/// Notes the tasks that can never start, because they are in a cycle or wait for one.
pub fn note_cycles(tasks: &mut [ImportedTask]) {
    let graph = Graph::of(tasks);
    let mut waiters = vec![Vec::new(); tasks.len()];
    for (waiter, awaited) in graph.waits.iter().enumerate() {
        for &at in awaited {
            waiters[at].push(waiter);
        }
    }
    let mut pending: Vec<usize> = graph.waits.iter().map(Vec::len).collect();
    let mut free: Vec<usize> = (0..tasks.len()).filter(|&at| pending[at] == 0).collect();
    while let Some(at) = free.pop() {
        for &waiter in &waiters[at] {
            pending[waiter] -= 1;
            if pending[waiter] == 0 {
                free.push(waiter);
            }
        }
    }
    for (imported, _) in tasks.iter_mut().zip(pending).filter(|&(_, pending)| pending > 0) {
        let fix = format!("`crank why {}` shows it", imported.id);
        imported.unmapped.push(format!("it waits on a dependency cycle; {fix}"));
    }
}
