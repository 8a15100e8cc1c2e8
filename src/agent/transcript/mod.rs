//! What an agent said and ran in an attempt, read from its own transcripts as a stream.

mod pairing;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use self::pairing::Pairing;
use super::entry::{Entry, EntryKind, time_of};
use super::{Adapter, Launcher, built_in};
use crate::run::Run;
use crate::store::{Store, inbox::Inbox};
use crate::sys::clock::Time;
use crate::sys::json_lines::{self, Line, Lines};

/// Each subagent can have a transcript of its own.
const MAX_FILES: usize = 256;

/// The transcripts of one attempt.
pub struct Transcript {
    adapter: Box<dyn Adapter>,
    pub files: Vec<PathBuf>,
    /// A resumed conversation's file also holds the attempts before and after this one.
    period: std::ops::Range<Time>,
}

impl Transcript {
    /// Finds those that the attempt's hooks have named. Attempts count from 1.
    pub fn of(store: &Store, run: &Run, number: usize) -> Result<Option<Transcript>> {
        let Some(attempt) = run.attempts.get(number - 1) else { return Ok(None) };
        let adapter = attempt.agent.as_deref().and_then(|name| built_in(name, Launcher::default()));
        let files = named_in(Inbox::of_attempt(store, run, number).path())?;
        let period = attempt.started..run.attempts.get(number).map_or(Time(i64::MAX), |next| next.started);
        Ok(adapter.filter(|_| !files.is_empty()).map(|adapter| Transcript { adapter, files, period }))
    }

    /// Passes each entry of one of its files to `show`, in order.
    pub fn read(&self, path: &Path, mut show: impl FnMut(Entry) -> Result<()>) -> Result<()> {
        let mut lines = match Lines::open(path, 0) {
            Ok(lines) => lines,
            Err(error) => {
                return show(Entry::new(EntryKind::Gap, format!("cannot read {}: {error}", path.display())));
            }
        };
        let mut pairing = Pairing::default();
        let mut is_in_period = false;
        while let Some(line) = lines.read().with_context(|| format!("cannot read {}", path.display()))? {
            match line {
                Line::Json(line) => {
                    let Some(time) = time_of(&line) else { continue };
                    is_in_period = self.period.contains(&time);
                    for part in if is_in_period { self.adapter.read_parts(&line) } else { Vec::new() } {
                        pairing.add(part, line["id"].as_str()).into_iter().try_for_each(&mut show)?;
                    }
                }
                Line::TooLong { bytes } if is_in_period => {
                    let text = format!("a line of {} MiB was skipped; see {}", bytes >> 20, path.display());
                    show(Entry::new(EntryKind::Gap, text))?;
                }
                Line::TooLong { .. } | Line::Damaged => {}
            }
        }
        pairing.finish().into_iter().try_for_each(show)
    }
}

fn named_in(inbox: &Path) -> Result<Vec<PathBuf>> {
    let mut named = Vec::new();
    json_lines::for_each(inbox, &mut 0, |entry: Value| {
        let path = entry["hook"]["transcript"].as_str().map(PathBuf::from);
        named.extend(path.filter(|path| !named.contains(path)));
        Ok(named.len() < MAX_FILES)
    })?;
    Ok(named)
}

#[cfg(test)]
mod tests;
