//! A plan's check: could all of its drafts run, once they are opened?

use std::collections::BTreeSet;

use super::dependency_cycles::{self, Order};
use super::drafts;
use crate::task::{Status, TaskList};

/// Returns a line for each fault. `filed` are the ids that the plan's run has filed.
pub fn faults(list: &TaskList, plan: &str, filed: &[String]) -> Vec<String> {
    let invalid = filed.iter().filter_map(|id| Some(format!("{id} is invalid: {}", list.problem(id)?)));
    let mut faults: Vec<String> = invalid.collect();
    // A person may have opened one by hand.
    let drafts = [Status::Draft, Status::Open].map(|status| drafts::with_status(list, plan, status)).concat();
    for task in &drafts {
        for id in &task.depends_on {
            let what = match list.task(id) {
                Some(other) if other.status == Status::Cancelled => "is cancelled",
                Some(_) => continue,
                None if list.problem(id).is_some() => "is invalid",
                None => "does not exist",
            };
            faults.push(format!("{} depends on {id}, which {what}", task.id));
        }
    }
    let blockers = |id: &str| {
        let task = list.task(id).filter(|task| task.status != Status::Closed);
        task.iter().flat_map(|task| &task.depends_on).map(String::as_str).collect()
    };
    let ids: Vec<&str> = drafts.iter().map(|task| &*task.id).collect();
    let search = dependency_cycles::search(&ids, Order::DepthFirst, blockers);
    for id in BTreeSet::from_iter(search.back_edges.into_keys()) {
        let path = dependency_cycles::cycle_from(id, blockers).unwrap_or_default();
        faults.push(format!("there is a dependency cycle: {} → {id}", path.join(" → ")));
    }
    faults
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::{Invalid, parse};

    /// Each word is `id:dependencies:status`. Without a status it is a draft of the plan `p`.
    fn list(words: &str) -> TaskList {
        let mut list = TaskList::default();
        for word in words.split(' ') {
            let mut parts = word.splitn(3, ':');
            let (id, needs, status) = (parts.next().unwrap(), parts.next().unwrap_or(""), parts.next());
            let status = status.unwrap_or("draft\ndiscovered_from: p");
            match parse(id, format!("---\ndepends_on: [{needs}]\nstatus: {status}\n---\n").as_bytes()) {
                Ok(task) => list.tasks.push(task),
                Err(problem) => list.invalid.push(Invalid { id: id.into(), problem }),
            }
        }
        list
    }

    #[test]
    fn a_plan_passes_only_if_each_draft_could_start() {
        let rows = [
            ("a b:a c:a,b", ""),
            ("a:p p::open", ""),
            ("a:z z:a:closed", ""),
            ("a y:z:open z:y:open", ""),
            ("a:gone", "a depends on gone, which does not exist"),
            ("a:z z::cancelled", "a depends on z, which is cancelled"),
            ("a:z z::nonsense", "a depends on z, which is invalid"),
            ("a:gone:open\ndiscovered_from:\tp", "a depends on gone, which does not exist"),
            ("a:a", "there is a dependency cycle: a → a"),
            ("a:b b:c c:a", "there is a dependency cycle: c → a → b → c"),
            ("a:z z:a:open", "there is a dependency cycle: z → a → z"),
            ("a:y y:z:open z:y:open", "there is a dependency cycle: z → y → z"),
        ];
        for (words, expected) in rows {
            assert_eq!(faults(&list(words), "p", &[]).join("; "), expected, "{words}");
        }
        assert!(faults(&list("a::nonsense"), "p", &["a".into()])[0].starts_with("a is invalid: line 3"));
    }
}
