//! Puts each tool call together with its result, and drops what a transcript repeats.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::agent::entry::{Entry, EntryKind, Part};

const MAX_OPEN_CALLS: usize = 16;
const MAX_REMEMBERED: usize = 256;

#[derive(Default)]
pub struct Pairing {
    /// The calls that have no result yet, by their id.
    open: VecDeque<(String, Entry)>,
    seen: VecDeque<u64>,
}

impl Pairing {
    fn is_new(&mut self, key: impl Hash) -> bool {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        let is_new = !self.seen.contains(&hasher.finish());
        if is_new {
            self.seen.truncate(MAX_REMEMBERED);
            self.seen.push_front(hasher.finish());
        }
        is_new
    }

    /// Returns the entries that this part completes. `line_id` is the same wherever a line is repeated.
    pub fn add(&mut self, part: Part, line_id: Option<&str>) -> Vec<Entry> {
        match part {
            Part::Text(_, text) if text.trim().is_empty() => Vec::new(),
            Part::Text(_, text) if line_id.is_some_and(|id| !self.is_new((id, &text))) => Vec::new(),
            // A reply's words can stand between its calls, but a prompt comes after all of them.
            Part::Text(EntryKind::Reply, text) => vec![Entry::new(EntryKind::Reply, text)],
            Part::Text(kind, text) => self.finish().into_iter().chain([Entry::new(kind, text)]).collect(),
            Part::Call { id, .. } if !self.is_new(("call", &id)) => Vec::new(),
            Part::Call { id, tool, input } => {
                self.open.push_back((id, Entry { tool: Some(tool), ..Entry::new(EntryKind::Tool, input) }));
                let excess = self.open.len().saturating_sub(MAX_OPEN_CALLS);
                self.open.drain(..excess).map(|(_, call)| call).collect()
            }
            Part::Result { id, .. } if !self.is_new(("result", &id)) => Vec::new(),
            Part::Result { id, output } => {
                let at = self.open.iter().position(|(open, _)| *open == id);
                let call = at.and_then(|at| self.open.remove(at)).map(|(_, call)| call);
                vec![Entry {
                    result: Some(output),
                    ..call.unwrap_or(Entry::new(EntryKind::Tool, String::new()))
                }]
            }
        }
    }

    /// Returns the calls that never got a result.
    pub fn finish(&mut self) -> Vec<Entry> {
        self.open.drain(..).map(|(_, call)| call).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_call_appears_once_with_its_own_result() {
        let call = |id: &str| Part::Call { id: id.into(), tool: "sh".into(), input: id.into() };
        let result = |id: &str| Part::Result { id: id.into(), output: id.to_uppercase() };
        let say = || Part::Text(EntryKind::Reply, "so".into());
        let mut pairing = Pairing::default();
        let parts = [say(), call("a"), say(), call("b"), call("a"), result("b"), result("b"), result("x")];
        let mut entries: Vec<Entry> =
            parts.into_iter().flat_map(|part| pairing.add(part, Some("one"))).collect();
        entries.extend(pairing.finish());
        let found: Vec<_> = entries.iter().map(|entry| (&*entry.text, entry.result.as_deref())).collect();
        assert_eq!(found, [("so", None), ("b", Some("B")), ("", Some("X")), ("a", None)]);
    }
}
