//! Finds which test of before each test of after is, through moves and renames.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;

use super::outline::Test;

/// Likeness compares every pair, so it is tried only on so many.
const MAX_COMPARISONS: usize = 250_000;

/// A test, and the index of the changed file that it is in.
pub struct Located {
    pub file: usize,
    pub test: Test,
}

#[derive(Default)]
pub struct Pairing<'a> {
    pub kept: Vec<(&'a Located, &'a Located)>,
    pub lost: Vec<&'a Located>,
    pub gained: Vec<&'a Located>,
}

impl<'a> Pairing<'a> {
    pub fn new(before: &'a [Located], after: &'a [Located]) -> Pairing<'a> {
        let mut pairing =
            Pairing { kept: Vec::new(), lost: before.iter().collect(), gained: after.iter().collect() };
        pairing.pair_by(|it| (it.file, &it.test.name, &it.test.body), |_, _| true);
        pairing.pair_by(|it| (&it.test.name, &it.test.body), |_, _| true);
        // A script that is one test as a whole has no declaration to keep, so it must keep its substance.
        pairing.pair_by(|it| (it.file, &it.test.name), |old, new| old.name.is_some() || is_no_stub(old, new));
        // A stub that takes the name of a test in another file is not that test.
        pairing.pair_by(|it| &it.test.name, |old, new| old.name.is_some() && is_no_stub(old, new));
        pairing.pair_by(|it| &it.test.body, |_, _| true);
        if pairing.lost.len().saturating_mul(pairing.gained.len()) <= MAX_COMPARISONS {
            pairing.pair_by(|_| (), is_alike);
        }
        pairing
    }

    fn pair_by<K: Hash + Eq>(&mut self, key: impl Fn(&'a Located) -> K, fits: impl Fn(&Test, &Test) -> bool) {
        let mut candidates: HashMap<K, VecDeque<usize>> = HashMap::new();
        for (index, new) in self.gained.iter().enumerate() {
            candidates.entry(key(new)).or_default().push_back(index);
        }
        let mut taken = HashSet::new();
        self.lost.retain(|old| {
            let Some(queue) = candidates.get_mut(&key(old)) else { return true };
            let position = queue.iter().position(|&index| fits(&old.test, &self.gained[index].test));
            let Some(index) = position.and_then(|position| queue.remove(position)) else { return true };
            self.kept.push((old, self.gained[index]));
            taken.insert(index);
            false
        });
        let left = self.gained.iter().enumerate().filter(|(index, _)| !taken.contains(index));
        self.gained = left.map(|(_, new)| *new).collect();
    }
}

fn is_no_stub(old: &Test, new: &Test) -> bool {
    new.body.len() * 2 > old.body.len()
}

/// Returns whether more than half of the old test's first lines are among the new one's.
fn is_alike(old: &Test, new: &Test) -> bool {
    const COMPARED: usize = 30;
    let [old, new] = [old, new].map(|test| &test.body[..test.body.len().min(COMPARED)]);
    old.iter().filter(|line| new.contains(line)).count() * 2 > old.len()
}
