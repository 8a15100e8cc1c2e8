//! Tests the cache on a model file system, since a real one cannot be made to tick coarsely.

use std::{cell::Cell, collections::BTreeMap};

use proptest::{collection::vec, prelude::*, sample::select};

use super::*;
use crate::task::{parse, tests::seeded};

const MILLISECOND: Nanos = 1_000_000;

#[derive(Default)]
struct Disk {
    time: Nanos,
    tick: Nanos,
    /// How far the file system's clock is behind the machine's.
    lag: Nanos,
    files: BTreeMap<String, (u8, Stamp)>,
    cache: Vec<u8>,
    reads: Cell<usize>,
    rewrites: usize,
}

impl Files for Disk {
    fn now(&self) -> Nanos {
        self.time + self.lag
    }

    fn file_clock(&self) -> Option<Nanos> {
        Some(self.time - self.time % self.tick)
    }

    fn read(&self, id: &str) -> Option<(ParseResult, Option<Stamp>)> {
        self.reads.set(self.reads.get() + 1);
        let (priority, stamp) = self.files.get(id)?;
        Some((parse(id, format!("---\npriority: {priority}\n---\n").as_bytes()), Some(*stamp)))
    }
}

impl Disk {
    fn with_files(count: usize) -> Disk {
        let mut disk = Disk { time: 4 * MILLISECOND, tick: 4 * MILLISECOND, ..Disk::default() };
        for id in 0..count {
            disk.write(id, 1);
        }
        disk.time += 1000 * MILLISECOND;
        disk.list();
        disk
    }

    /// Writes in place and at the same size, so that only the time differs from the last write.
    fn write(&mut self, id: usize, priority: u8) {
        let stamp = Stamp { changed: self.file_clock().unwrap(), ..Stamp::default() };
        self.files.insert(id.to_string(), (priority, stamp));
    }

    fn list_with(&self, cache: &[u8]) -> (TaskList, Option<Vec<u8>>) {
        let (ids, stamps): (Vec<_>, Vec<_>) =
            self.files.iter().map(|(id, file)| (&**id, Some(file.1))).unzip();
        self.reads.set(0);
        list(cache, &ids, &stamps, self)
    }

    fn list(&mut self) -> TaskList {
        let (list, new) = self.list_with(&self.cache);
        if let Some(new) = new {
            self.cache = new;
            self.rewrites += 1;
        }
        list
    }
}

#[derive(Clone, Debug)]
enum Step {
    Write(usize, u8),
    Remove(usize),
    Wait(Nanos),
    Damage(usize),
    Truncate(usize),
}

fn steps() -> impl Strategy<Value = Step> {
    prop_oneof![
        8 => (0..4_usize, 0..6_u8).prop_map(|(id, priority)| Step::Write(id, priority)),
        1 => (0..4_usize).prop_map(Step::Remove),
        6 => select(&[1, 9, 60, 900, 4000][..]).prop_map(|time| Step::Wait(time * MILLISECOND)),
        1 => (0..200_usize).prop_map(Step::Damage),
        1 => (0..200_usize).prop_map(Step::Truncate),
    ]
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn the_cache_never_changes_an_answer(
        tick in select(&[1, 10, 1000, 2000][..]),
        lag in select(&[0, 60_000, -60_000][..]),
        steps in vec(steps(), 1..40),
    ) {
        let mut disk = Disk { tick: tick * MILLISECOND, lag: lag * MILLISECOND, ..Disk::default() };
        for step in steps {
            match step {
                Step::Write(id, priority) => disk.write(id, priority),
                Step::Remove(id) => drop(disk.files.remove(&id.to_string())),
                Step::Wait(time) => disk.time += time,
                Step::Damage(at) if at < disk.cache.len() => disk.cache[at] ^= 1,
                Step::Damage(_) => {}
                Step::Truncate(length) => disk.cache.truncate(length),
            }
            prop_assert_eq!(disk.list(), disk.list_with(&[]).0);
        }
    }
}

#[test]
fn one_changed_file_costs_one_read_and_at_most_one_rewrite() {
    for (count, rewrites, reads_in_the_end) in [(10, 1, 0), (300, 0, 1)] {
        let mut disk = Disk::with_files(count);
        disk.write(3, 5);
        for _ in 0..10 {
            assert_eq!(disk.list().task("3").unwrap().priority.to_string(), "5");
            assert!(disk.reads.get() <= 1);
            disk.time += 20 * MILLISECOND;
        }
        assert_eq!((disk.rewrites - 1, disk.reads.get()), (rewrites, reads_in_the_end));
    }
}

#[test]
fn a_file_from_the_future_causes_no_rewrites() {
    let mut disk = Disk::with_files(3);
    disk.files.get_mut("1").unwrap().1.changed = Nanos::MAX;
    disk.list();
    assert_eq!((disk.rewrites, disk.reads.get()), (1, 1));
}

#[test]
fn the_cache_of_another_build_is_not_used() {
    let disk = Disk::with_files(3);
    let (entries, _) = disk.cache.split_last_chunk::<8>().unwrap();
    for (build, reads) in [(BUILD, 0), ("another", 3)] {
        disk.list_with(&[entries, &checksum(build, entries)].concat());
        assert_eq!(disk.reads.get(), reads);
    }
}
