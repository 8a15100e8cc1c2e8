//! What slows the work down: where the time went, flaky checks, and files that keep conflicting.

use std::collections::{BTreeMap, BTreeSet};
use std::{cmp::Reverse, fmt, time::Duration};

use serde::Serialize;

use crate::run::Run;
use crate::sys::{clock, text};

/// One conflict is chance.
const MIN_CONFLICTS: usize = 2;

/// Seconds from claim to end, summed over runs.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct TimeSpent {
    pub agent: f64,
    pub setup: f64,
    pub check: f64,
    /// The rest: for a turn, a slot, a worker, a usage limit or a person, and crank's own steps.
    pub waiting: f64,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Hotspot {
    pub path: String,
    /// How many tasks have needed a repair in it.
    pub tasks: usize,
    pub cure: String,
}

impl fmt::Display for TimeSpent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [agent, setup, check, waiting] = [self.agent, self.setup, self.check, self.waiting]
            .map(|seconds| clock::brief(Duration::from_millis((seconds * 1000.0) as u64)));
        write!(f, "agent {agent}, setup {setup}, check {check}, waiting for you or in a queue {waiting}")
    }
}

/// Returns the time of those finished runs that have measured theirs, if there are any.
pub fn time_spent(runs: &[Run]) -> Option<TimeSpent> {
    let mut sum = None;
    for run in runs.iter().filter(|run| !run.is_from_shell()) {
        let (Some(times), Some(ended)) = (run.times, run.ended()) else { continue };
        let agent: Duration = run.attempts.iter().map(|it| it.ended.unwrap_or(ended).since(it.started)).sum();
        let [setup, check] = [times.setup, times.check].map(Duration::from_millis);
        let total = sum.get_or_insert([Duration::ZERO; 4]);
        let waiting = ended.since(run.created).saturating_sub(agent + setup + check);
        for (total, part) in total.iter_mut().zip([agent, setup, check, waiting]) {
            *total += part;
        }
    }
    let [agent, setup, check, waiting] = sum?.map(|time| time.as_secs_f64());
    Some(TimeSpent { agent, setup, check, waiting })
}

/// Returns the files in which several tasks have conflicted, the worst first.
pub fn hotspots<'r>(runs: impl Iterator<Item = &'r Run>) -> Vec<Hotspot> {
    let mut tasks_by_path: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for run in runs {
        for path in run.repairs.iter().flat_map(|repair| &repair.conflicts) {
            tasks_by_path.entry(path).or_default().insert(&run.task_id);
        }
    }
    let hotspot = |(path, tasks): (&str, BTreeSet<&str>)| Hotspot {
        path: path.to_owned(),
        tasks: tasks.len(),
        cure: format!(
            "If tasks only add lines to it, add the line {} to .gitattributes and commit it. Otherwise \
             split the file, or list it in those tasks' `touches` so that they run one at a time.",
            text::quoted(&format!("{} merge=union", attribute_pattern(path)))
        ),
    };
    let mut found: Vec<Hotspot> = tasks_by_path.into_iter().map(hotspot).collect();
    found.retain(|it| it.tasks >= MIN_CONFLICTS);
    found.sort_by_key(|it| Reverse(it.tasks));
    found
}

/// A pattern there ends at a space, and must not start like a comment.
fn attribute_pattern(path: &str) -> String {
    path.replace(|letter: char| letter.is_whitespace() || "#![\\\"".contains(letter), "?")
}
