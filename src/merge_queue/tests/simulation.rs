//! Drives the queue as workers do, in a random order, with flakes, cancels, kills and the user's commits.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;

const SEEDS: u64 = 500;
/// The steps in which anything may go wrong. After them only the user's commits may continue.
const UNRULY_STEPS: usize = 300;
const MAX_STEPS: usize = 20_000;

struct Task {
    /// Any tree that has it fails the check.
    is_broken: bool,
    /// It conflicts with this task until it is repaired.
    conflicts_with: Option<char>,
    depends_on: Option<char>,
    has_accept: bool,
}

struct World {
    rng: Rng,
    slots: usize,
    batch: usize,
    tasks: BTreeMap<char, Task>,
    queue: MergeQueue,
    base: String,
    running: BTreeMap<char, Check>,
    passed: BTreeSet<String>,
    /// The trees on which each task has passed its `accept`.
    accepted: BTreeSet<(char, String)>,
    overtaken: BTreeSet<char>,
    landed: Vec<char>,
    given_up: BTreeSet<char>,
    is_unruly: bool,
    has_busy_user: bool,
    user_commits: u32,
}

fn tasks_in(tree: &str) -> String {
    tree.chars().filter(char::is_ascii_lowercase).collect()
}

impl World {
    fn new(seed: u64) -> World {
        let mut rng = Rng::with_seed(seed);
        let task = |name: char| {
            let mut earlier = |odds| (name > 'a' && rng.u8(..odds) == 0).then(|| rng.char('a'..name));
            let (conflicts_with, depends_on) = (earlier(5), earlier(4));
            (
                name,
                Task {
                    conflicts_with,
                    depends_on,
                    is_broken: rng.u8(..6) == 0,
                    has_accept: rng.u8(..4) == 0,
                },
            )
        };
        let tasks = ('a'..='j').map(task).collect();
        World {
            slots: rng.usize(..3),
            batch: [1, 1, 3, 8][rng.usize(..4)],
            has_busy_user: rng.bool(),
            rng,
            tasks,
            queue: MergeQueue::new(commit("")),
            base: String::new(),
            running: BTreeMap::new(),
            passed: BTreeSet::new(),
            accepted: BTreeSet::new(),
            overtaken: BTreeSet::new(),
            landed: Vec::new(),
            given_up: BTreeSet::new(),
            is_unruly: true,
            user_commits: 0,
        }
    }

    fn is_ready(&self, name: char) -> bool {
        !self.landed.contains(&name)
            && !self.given_up.contains(&name)
            && self.tasks[&name].depends_on.is_none_or(|it| self.landed.contains(&it))
    }

    fn step(&mut self) {
        let name = self.rng.char('a'..='j');
        let run = run_of(name);
        match self.rng.u8(..60) {
            0 if self.is_unruly && self.queue.position(&run).is_some() => {
                self.given_up.insert(name);
                self.running.remove(&name);
                self.queue.leave(&run);
            }
            1..=3 if self.is_unruly => {
                self.running.remove(&name);
                self.queue.abandon_check(&run);
            }
            4 if self.is_unruly => self.queue.leave(&run),
            5..=8 if self.has_busy_user => {
                self.user_commits += 1;
                self.base = with(&self.base, char::from_u32(0x4e00 + self.user_commits).unwrap());
            }
            _ if self.is_ready(name) => self.work(name),
            _ => {}
        }
        // A kill must lose nothing that is not stored.
        if self.is_unruly && self.rng.u8(..20) == 0 {
            self.queue = serde_json::from_str(&serde_json::to_string(&self.queue).unwrap()).unwrap();
        }
    }

    /// Takes one step of the task's owner.
    fn work(&mut self, name: char) {
        let run = run_of(name);
        self.queue.see_base(commit(&self.base));
        if let Some(check) = self.running.remove(&name) {
            return self.end_check(name, &check);
        }
        self.queue.join(entry(name, self.tasks[&name].has_accept), None);
        merge_all(&mut self.queue, |task, onto| {
            self.tasks[&task].conflicts_with.is_some_and(|it| onto.contains(it))
        });
        let free_slots = (self.slots > 0).then(|| self.slots - self.running.len());
        let turns = self.queue.turns(Capacity { free_slots, batch: self.batch, is_base_locked: false });
        assert!(!self.running.is_empty() || turns.iter().any(Turn::is_due), "all wait: {turns:?}");
        match turns[self.queue.position(&run).unwrap()].clone() {
            Turn::Check(check) => {
                self.queue.record_check(&run, &check, CheckState::Running);
                self.running.insert(name, check);
            }
            Turn::Repair => {
                self.queue.leave(&run);
                self.tasks.get_mut(&name).unwrap().conflicts_with = None;
            }
            Turn::Blame => {
                let is_base_broken = self.is_broken(self.queue.root());
                assert!(
                    self.tasks[&name].is_broken || is_base_broken,
                    "{name} is blamed for another's fault"
                );
                self.queue.leave(&run);
                self.given_up.insert(name);
            }
            Turn::Publish => self.publish(name),
            Turn::Merge | Turn::Checking | Turn::Wait(_) => {}
        }
    }

    fn is_broken(&self, tree: &str) -> bool {
        tasks_in(tree).chars().any(|name| self.tasks[&name].is_broken)
    }

    fn end_check(&mut self, name: char, check: &Check) {
        let is_flake = self.is_unruly && check.failures == 0 && self.rng.u8(..5) == 0;
        let is_whole = check.scope != Scope::Accept;
        let state = match (is_flake || (is_whole && self.is_broken(&check.tree)), check.failures) {
            (false, _) => CheckState::Passed,
            (true, 0) => CheckState::Failed,
            (true, _) => CheckState::FailedEveryTry,
        };
        if state == CheckState::Passed {
            self.passed.extend(is_whole.then(|| check.tree.clone()));
            self.accepted.insert((name, check.tree.clone()));
        }
        self.queue.record_check(&run_of(name), check, state);
    }

    fn publish(&mut self, name: char) {
        let checked = self.queue.entries[0].tree().unwrap().to_owned();
        let tree = with(&self.base, name);
        if self.queue.is_stale() {
            let was_overtaken = self.overtaken.contains(&name);
            let passed = (0..self.queue.entries.len()).filter(|&at| self.queue.is_proven(at));
            self.overtaken.extend(passed.flat_map(|at| self.queue.entries[at].task_id.chars()));
            if self.queue.overtake(false) != Overtaken::Lands {
                return;
            }
            assert!(was_overtaken, "{name} has been overtaken only once");
            assert_eq!(tasks_in(&checked), tasks_in(&tree), "only the user's commits may be unchecked");
        } else {
            assert_eq!(checked, tree);
        }
        let is_batch_with_it = |passed: &String| {
            checked.chars().all(|it| passed.contains(it))
                && passed.chars().count() < checked.chars().count() + self.batch
        };
        assert!(self.passed.iter().any(is_batch_with_it), "{name} lands unchecked");
        assert!(
            !self.tasks[&name].has_accept || self.accepted.contains(&(name, checked)),
            "{name} lands unaccepted"
        );
        assert!(self.queue.may_land(&run_of(name)) && !self.landed.contains(&name));
        self.queue.record_landing(&run_of(name), &commit(&self.base).id, commit(&tree), true);
        self.base = tree;
        self.landed.push(name);
    }
}

#[test]
fn all_good_work_lands_once_and_nothing_lands_unchecked_or_before_its_dependency() {
    let (mut landings, mut refusals) = (0, 0);
    for seed in 0..SEEDS {
        let outcome = std::panic::catch_unwind(|| {
            let mut world = World::new(seed);
            let mut steps = 0;
            while world.tasks.keys().any(|&name| world.is_ready(name)) {
                steps += 1;
                assert!(steps < MAX_STEPS, "work is starved: {:?}", world.queue);
                world.is_unruly = steps < UNRULY_STEPS;
                world.step();
            }
            assert!(!world.is_broken(&world.base), "broken work has landed");
            for (at, name) in world.landed.iter().enumerate() {
                assert!(!world.landed[..at].contains(name) && !world.given_up.contains(name));
                assert!(world.tasks[name].depends_on.is_none_or(|it| world.landed[..at].contains(&it)));
            }
            (world.landed.len(), world.given_up.len())
        });
        let (landed, given_up) = outcome.unwrap_or_else(|_| panic!("with the seed {seed}"));
        (landings, refusals) = (landings + landed, refusals + given_up);
    }
    assert!(landings > refusals && refusals > 0, "{landings} landed, {refusals} did not");
}
