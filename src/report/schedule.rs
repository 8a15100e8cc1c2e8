//! Sorts tasks into rounds, as if each took equally long and none failed.

use std::collections::{BTreeSet, HashMap};

use crate::queue::touches;

/// A task, as the schedule sees it.
#[derive(Debug, Default)]
pub struct Entry<'b> {
    pub id: &'b str,
    pub blockers: Vec<&'b str>,
    pub touches: &'b [String],
    pub waits_for_review: bool,
}

/// Returns the round of each entry that ever starts. They are in queue order. Work that is `running` closes
/// after the first round. Work that waits for review lands only once the workers have nothing else to do.
pub fn schedule<'b>(entries: &[Entry<'b>], workers: usize, running: &[Entry<'b>]) -> Vec<Option<usize>> {
    let mut dependants: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, entry) in entries.iter().enumerate() {
        for id in &entry.blockers {
            dependants.entry(id).or_default().push(at);
        }
    }
    let mut unmet: Vec<usize> = entries.iter().map(|entry| entry.blockers.len()).collect();
    let mut ready: BTreeSet<usize> = (0..entries.len()).filter(|&at| unmet[at] == 0).collect();
    let mut rounds = vec![None; entries.len()];
    let mut round = 0;
    let mut busy: Vec<&Entry> = running.iter().collect();
    let mut in_review = Vec::new();
    while !(ready.is_empty() && busy.is_empty() && in_review.is_empty()) {
        let mut taken = Vec::new();
        for &at in &ready {
            if taken.len() == workers {
                break;
            } else if !busy.iter().any(|entry| touches::overlap(entry.touches, entries[at].touches)) {
                busy.push(&entries[at]);
                taken.push(at);
            }
        }
        if !taken.is_empty() {
            round += 1;
        }
        for at in taken {
            ready.remove(&at);
            rounds[at] = Some(round);
        }
        let closed: Vec<&Entry> = if busy.is_empty() {
            std::mem::take(&mut in_review)
        } else {
            in_review.extend(busy.extract_if(.., |entry| entry.waits_for_review));
            std::mem::take(&mut busy)
        };
        for &at in closed.iter().filter_map(|entry| dependants.get(entry.id)).flatten() {
            unmet[at] -= 1;
            if unmet[at] == 0 {
                ready.insert(at);
            }
        }
    }
    rounds
}

#[cfg(test)]
mod tests {
    use super::{Entry, schedule};

    #[test]
    fn rounds_table() {
        let shared = ["src".to_owned()];
        // `?` waits for review, `*` touches the shared directory, and what follows `:` blocks it.
        let entries = |words: &'static str| -> Vec<Entry> {
            let entry = |word: &'static str| Entry {
                id: &word[..1],
                blockers: word.split([':', ',']).skip(1).collect(),
                touches: if word.contains('*') { &shared } else { &[] },
                waits_for_review: word.contains('?'),
            };
            words.split_whitespace().map(entry).collect()
        };
        let rows = [
            ("a b c", 1, "", "123"),
            ("a b c", 2, "", "112"),
            ("a:b b c", 1, "", "213"),
            ("a b c:a,b", 9, "", "112"),
            ("a* b* c", 2, "", "121"),
            ("a? b:a c", 1, "", "132"),
            ("a:b b:a c:x d", 1, "", "---1"),
            ("a:r b* c", 9, "r*", "221"),
            ("a:r", 1, "r?", "1"),
        ];
        for (words, workers, running, expected) in rows {
            let rounds = schedule(&entries(words), workers, &entries(running));
            let shown = rounds.iter().map(|round| round.map_or("-".to_owned(), |round| round.to_string()));
            assert_eq!(shown.collect::<String>(), expected, "{words}");
        }
    }
}
