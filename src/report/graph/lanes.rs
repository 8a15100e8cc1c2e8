//! Draws the graph as lines in the margin. A task's line runs down to the last task that depends on it.

use std::collections::HashMap;

use super::Node;

/// More lines would leave no room for the text, which names every dependency anyway.
const MAX_LANES: usize = 16;

pub struct GraphRow {
    pub lines: String,
    /// The lines between this row and the next, where a task's own line starts here.
    pub below: Option<String>,
    /// Whether its own line is missing because no lane was free.
    pub is_cut: bool,
}

#[derive(Clone, Copy)]
struct Lane<'b> {
    from: &'b str,
    last_row: usize,
}

/// Returns a row for each of `nodes`, which must have dependencies first.
pub fn draw(nodes: &[Node]) -> Vec<GraphRow> {
    let edges = nodes.iter().zip(0..).flat_map(|(node, at)| node.depends_on.iter().map(move |id| (*id, at)));
    let last_rows: HashMap<&str, usize> = edges.collect();
    // The extra lane only ever holds a node's dot.
    let mut lanes: [Option<Lane>; MAX_LANES + 1] = [None; _];
    let mut rows = Vec::new();
    for (at, node) in nodes.iter().enumerate() {
        let feeds = |lane: &Option<Lane>| lane.is_some_and(|lane| node.depends_on.contains(&lane.from));
        let ends = |lane: &Option<Lane>| lane.is_some_and(|lane| lane.last_row == at);
        let free = lanes.iter().position(Option::is_none).unwrap_or(MAX_LANES);
        let own = lanes.iter().position(ends).unwrap_or(free);
        let left = lanes.iter().position(feeds).map_or(own, |first| first.min(own));
        let right = lanes.iter().rposition(feeds).map_or(own, |last| last.max(own));
        let mut lines = String::new();
        for (column, lane) in lanes.iter().enumerate() {
            lines.push(match (feeds(lane), ends(lane)) {
                _ if column == own => '●',
                (true, true) if column == right => '╯',
                (true, true) => '┴',
                (true, false) if column == left => '├',
                (true, false) if column == right => '┤',
                (true, false) => '┼',
                _ if lane.is_some() => '│',
                _ if (left..right).contains(&column) => '─',
                _ => ' ',
            });
            lines.push(if (left..right).contains(&column) { '─' } else { ' ' });
        }
        lanes = lanes.map(|lane| lane.filter(|lane| lane.last_row != at));
        let mut row = GraphRow { lines: lines.trim_end().to_owned(), below: None, is_cut: false };
        match last_rows.get(node.id) {
            Some(&last_row) if last_row > at && own < MAX_LANES => {
                lanes[own] = Some(Lane { from: node.id, last_row });
                let below = lanes.map(|lane| if lane.is_some() { "│ " } else { "  " }).concat();
                row.below = Some(below.trim_end().to_owned());
            }
            last_row => row.is_cut = last_row.is_some_and(|&last_row| last_row > at),
        }
        rows.push(row);
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::{super::sketch, draw};

    fn drawn(words: &str) -> String {
        let nodes = sketch(words);
        let rows = draw(&nodes).into_iter().zip(&nodes);
        let lines =
            rows.flat_map(|(row, node)| [format!("{} {}", row.lines, node.id)].into_iter().chain(row.below));
        lines.collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn lines_fork_join_and_cross() {
        assert_eq!(drawn("a b"), "● a\n● b");
        assert_eq!(drawn("a b:a c:a d:a"), "● a\n│\n├─● b\n├─● c\n● d");
        assert_eq!(drawn("a b c d:a,b,c"), "● a\n│\n│ ● b\n│ │\n│ │ ● c\n│ │ │\n●─┴─╯ d");
        assert_eq!(drawn("a b:a c:a d:b,c e:a"), "● a\n│\n├─● b\n│ │\n├─│─● c\n│ │ │\n│ ●─╯ d\n● e");
        assert_eq!(drawn("a:b b:a"), "● b\n│\n● a");
    }

    #[test]
    fn a_wide_graph_stays_within_its_lanes() {
        let ids: Vec<String> = (0..100).map(|at| format!("t{at}")).collect();
        let words = format!("{} all:{}", ids.join(" "), ids.join(","));
        let rows = draw(&sketch(&words));
        assert_eq!(rows.iter().filter(|row| row.is_cut).count(), 100 - super::MAX_LANES);
        assert!(rows.iter().all(|row| row.lines.chars().count() <= 2 * super::MAX_LANES + 1));
    }
}
