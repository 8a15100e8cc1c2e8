//! `crank task graph`: lists tasks, each after those that it depends on.

pub mod lanes;
pub mod mermaid;

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;

use super::tasks::{self, TaskRow};
use crate::queue::dependency_cycles::{self, Order};
use crate::queue::{Board, Phase};

#[derive(Debug, Serialize)]
pub struct Node<'b> {
    pub id: &'b str,
    pub title: &'b str,
    /// It is `None` for a dependency that does not exist.
    pub phase: Option<Phase>,
    /// Its dependencies that are in the graph.
    pub depends_on: Vec<&'b str>,
    /// Those of its dependencies that in turn depend on it. Each cycle is named at least once.
    pub cycle: Vec<&'b str>,
}

impl Node<'_> {
    pub fn phase_word(&self) -> &'static str {
        self.phase.map_or("missing", Phase::word)
    }
}

/// Returns the unfinished tasks and their direct dependencies, or with `all`, every task.
pub fn of<'b>(board: &'b Board, all: bool) -> Vec<Node<'b>> {
    around(board, |row| all || !row.phase.is_over())
}

/// Returns the tasks that are `wanted`, and their direct dependencies.
pub fn around<'b>(board: &'b Board, wanted: impl Fn(&TaskRow) -> bool) -> Vec<Node<'b>> {
    let rows = tasks::all(board);
    let is_listed = |row: &&TaskRow| wanted(row);
    let needed: BTreeSet<&str> =
        rows.iter().filter(is_listed).flat_map(|row| row.depends_on).map(String::as_str).collect();
    let shown = rows.iter().filter(|row| is_listed(row) || needed.contains(row.id));
    let found = shown.map(|row| {
        let depends_on = row.depends_on.iter().map(String::as_str).collect();
        Node { id: row.id, title: row.title, phase: Some(row.phase), depends_on, cycle: Vec::new() }
    });
    let missing = needed.iter().filter(|id| board.phase(id).is_none());
    let missing = missing.map(|id| Node { id, title: "", phase: None, depends_on: vec![], cycle: vec![] });
    in_order(found.chain(missing).collect())
}

/// Sorts dependencies first, and marks cycles. A depth-first order keeps related tasks together.
fn in_order(mut nodes: Vec<Node>) -> Vec<Node> {
    let index: HashMap<&str, usize> = nodes.iter().enumerate().map(|(at, node)| (node.id, at)).collect();
    for node in &mut nodes {
        let mut seen = HashSet::new();
        node.depends_on.retain(|id| index.contains_key(id) && seen.insert(*id));
    }
    let needed: HashSet<&str> = nodes.iter().flat_map(|node| node.depends_on.iter().copied()).collect();
    let mut starts: Vec<&str> = nodes.iter().map(|node| node.id).collect();
    starts.sort_by_key(|id| needed.contains(id));
    let mut search =
        dependency_cycles::search(&starts, Order::DepthFirst, |id| nodes[index[id]].depends_on.clone());
    for node in &mut nodes {
        node.cycle = search.back_edges.remove(node.id).unwrap_or_default();
    }
    nodes.sort_by_key(|node| search.positions[node.id]);
    nodes
}

/// Builds a graph from words such as `a b:a c:a,b`.
#[cfg(test)]
fn sketch(words: &str) -> Vec<Node<'_>> {
    let nodes = words.split(' ').map(|word| {
        let (id, needs) = word.split_once(':').unwrap_or((word, ""));
        let depends_on = needs.split_terminator(',').collect();
        Node { id, title: id, phase: Some(Phase::Waiting), depends_on, cycle: Vec::new() }
    });
    in_order(nodes.collect())
}

#[cfg(test)]
mod tests {
    use super::sketch;

    #[test]
    fn dependencies_come_first_and_cycles_are_named() {
        let rows = [
            ("c:b b:a a", "a b c"),
            ("x:a a y:b b", "a x b y"),
            ("d:b,c b:a c:a,a a", "a b c d"),
            ("a:a", "a!a"),
            ("a:b b:c c:a d:a", "c!a b a d"),
        ];
        for (words, expected) in rows {
            let shown = |node: &super::Node| [&[node.id][..], &node.cycle].concat().join("!");
            assert_eq!(sketch(words).iter().map(shown).collect::<Vec<_>>().join(" "), expected);
        }
    }

    #[test]
    fn a_long_chain_needs_no_stack_and_one_lane() {
        let words: Vec<String> = (1..=10_000).map(|at| format!("t{at}:t{}", at + 1)).collect();
        let words = words.join(" ");
        let nodes = sketch(&words);
        assert_eq!((nodes[0].id, nodes[9_999].id), ("t10000", "t1"));
        assert!(super::lanes::draw(&nodes).iter().all(|row| row.lines == "●"));
    }
}
