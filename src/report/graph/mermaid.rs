//! Writes the graph as a Mermaid flowchart.

use std::collections::HashMap;

use super::Node;
use crate::sys::text;

/// Escapes most punctuation, since Mermaid reads quotes, entities, HTML and Markdown in a label.
fn label(words: &str) -> String {
    let escaped = |c: char| match c {
        _ if c.is_ascii_punctuation() && !",.-/()'?!".contains(c) => format!("#{};", u32::from(c)),
        _ => c.to_string(),
    };
    text::truncate(words, 80).chars().map(escaped).collect()
}

/// Numbers the nodes, since an id may be any text, or a keyword such as `end`.
pub fn flowchart(nodes: &[Node]) -> String {
    let numbers: HashMap<&str, usize> = nodes.iter().enumerate().map(|(at, node)| (node.id, at)).collect();
    let mut lines = vec!["flowchart TD".to_owned()];
    for (at, node) in nodes.iter().enumerate() {
        let title = if node.title.is_empty() { String::new() } else { format!("<br>{}", label(node.title)) };
        lines.push(format!("  t{at}[\"{} ({}){title}\"]", label(node.id), label(node.phase_word())));
    }
    for (at, node) in nodes.iter().enumerate() {
        let arrow = |id| if node.cycle.contains(id) { "-. cycle .->" } else { "-->" };
        lines.extend(node.depends_on.iter().map(|id| format!("  t{} {} t{at}", numbers[id], arrow(id))));
    }
    lines.join("\n")
}
