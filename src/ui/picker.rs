//! The picker's model: the tasks that can be picked, those that cannot, and a preview of each.

use std::{fmt, time::Duration};

use anyhow::Result;

use super::theme::Tone;
use crate::agent;
use crate::config::Config;
use crate::dispatch::eligibility::{self, Starter, WaitReason};
use crate::error;
use crate::project::{Project, Search, UnreadFolder};
use crate::queue::{Board, Candidate, Phase};
use crate::report::why;
use crate::sys::{clock, text};
use crate::task::Task;
use crate::words;
use crate::words::{State, Supervision};

/// More than a screen holds, and little enough to wrap on every key.
const PREVIEW_BYTES: usize = 16 * 1024;
const WIDEST_ID: usize = 20;
const ALWAYS_COUNTED: [State; 3] = [State::Ready, State::Waiting, State::Invalid];

words! {
    /// What to do with a task while all `start_slots` are in use.
    WhenBusy, "choice" {
        Queue = "queue",
        Parallel = "parallel",
    }
}

/// What `crank-pick` prints: an id, and only with `--to-start` a tab and a word after it. No id has a tab.
#[derive(Debug, PartialEq, Eq)]
pub struct Choice {
    pub id: String,
    pub when_busy: Option<WhenBusy>,
}

impl Choice {
    pub fn parse(line: &str) -> Choice {
        let (id, word) = line.split_once('\t').unwrap_or((line, ""));
        Choice { id: id.to_owned(), when_busy: word.parse().ok() }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.id)?;
        self.when_busy.map_or(Ok(()), |word| write!(f, "\t{word}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PickerRow {
    pub id: String,
    /// One sanitized line, which is both shown and searched.
    pub text: String,
}

pub struct PickerModel<'p> {
    board: Board<'p>,
    /// In queue order.
    pub offered: Vec<PickerRow>,
    /// The unfinished tasks that cannot be picked.
    pub withheld: Vec<PickerRow>,
    /// Where nothing is offered, the tasks that crank does not read.
    pub unread: Vec<UnreadFolder>,
    /// How many tasks each state has, the most important state first.
    counts: Vec<(usize, State)>,
}

fn rows(board: &Board, entries: &[(&str, State)]) -> Vec<PickerRow> {
    let widest = entries.iter().map(|(id, _)| text::width(id)).max().unwrap_or(0).min(WIDEST_ID);
    let row = |&(id, state): &(&str, State)| {
        let task = board.list.task(id);
        let priority = task.map_or("  ".to_owned(), |task| format!("P{}", task.priority));
        let title = task.map(|task| &task.title).or_else(|| board.runs.of(id).map(|open| &open.run.title));
        let tag = if state == State::Ready { String::new() } else { format!("[{state}] ") };
        let padding = " ".repeat(widest.saturating_sub(text::width(id)));
        let line = format!("{priority}  {id}{padding}  {tag}{}", title.map_or("", String::as_str));
        PickerRow { id: id.to_owned(), text: text::sanitize_line(&line).into_owned() }
    };
    entries.iter().map(row).collect()
}

fn details(task: &Task, config: &Config) -> String {
    let mut details = vec![task.id.clone(), format!("priority {}", task.priority)];
    if task.supervision == Supervision::Unsupervised {
        details.push(task.supervision.to_string());
    }
    details.extend(agent::named_in(config, task).map(str::to_owned));
    details.extend(task.model.iter().chain(&task.labels).cloned());
    details.join(" · ")
}

impl<'p> PickerModel<'p> {
    pub fn load(project: &'p Project) -> Result<PickerModel<'p>> {
        let board = Board::load(project)?;
        let with_state = |(id, phase)| (id, board.state_in(id, phase));
        let entry = |candidate| match candidate {
            Candidate::Queued(run) => with_state((&*run.task_id, Phase::Queued)),
            Candidate::Fresh(task) => (&*task.id, State::Ready),
        };
        let offered: Vec<(&str, State)> = board.candidates().map(entry).collect();
        let invalid = board.list.invalid.iter().filter_map(|file| Some((&*file.id, board.phase(&file.id)?)));
        let mut withheld: Vec<(&str, Phase)> = invalid
            .chain(board.list.tasks.iter().map(|task| (&*task.id, board.phase_of(task))))
            .filter(|(_, phase)| !phase.is_over() && !matches!(phase, Phase::Ready | Phase::Queued))
            .collect();
        withheld.sort_by_key(|&(_, phase)| phase);
        let withheld: Vec<(&str, State)> = withheld.into_iter().map(with_state).collect();
        let rest = State::ALL.iter().filter(|state| !ALWAYS_COUNTED.contains(state));
        let counts = ALWAYS_COUNTED.iter().chain(rest).filter_map(|state| {
            let count = offered.iter().chain(&withheld).filter(|(_, it)| it == state).count();
            (count > 0 || *state == State::Ready).then_some((count, *state))
        });
        let counts = counts.collect();
        let unread =
            if offered.is_empty() { project.unread_folders(&board.list, Search::Nearby) } else { Vec::new() };
        Ok(PickerModel {
            offered: rows(&board, &offered),
            withheld: rows(&board, &withheld),
            unread,
            counts,
            board,
        })
    }

    /// Returns `3 ready · 1 waiting · 4 other`, where `other` sums the states that do not fit in `width`.
    pub fn counts(&self, width: usize) -> String {
        let line = |named: usize, with_rest: bool| {
            let (named, rest) = self.counts.split_at(named);
            let rest: usize = rest.iter().map(|(count, _)| count).sum();
            let mut parts: Vec<_> = named.iter().map(|(count, state)| state.counted(*count)).collect();
            if with_rest && rest > 0 {
                parts.push(format!("{rest} other"));
            }
            parts.join(" · ")
        };
        let fewest = self.counts.iter().filter(|(_, state)| ALWAYS_COUNTED.contains(state)).count();
        let mut lines = (fewest..=self.counts.len()).rev().map(|named| line(named, true));
        lines.find(|line| text::width(line) <= width).unwrap_or_else(|| line(fewest, false))
    }

    /// Returns whether the repository has a task directory.
    pub fn is_set_up(&self) -> bool {
        self.board.project.tasks.dir().exists()
    }

    /// Returns how long the model stays correct if no file changes.
    pub fn valid_for(&self) -> Duration {
        self.board.runs.max_sleep(clock::FOREVER)
    }

    /// Returns why the task cannot be picked, if it cannot.
    pub fn refusal(&self, id: &str) -> Option<String> {
        match self.board.phase(id) {
            Some(Phase::Ready | Phase::Queued) => None,
            Some(Phase::Active) => Some(format!("someone else has started {id}")),
            Some(phase) => {
                Some(format!("cannot pick {id}: it {}", self.board.state_in(id, phase).predicate()))
            }
            None => Some(format!("{id} no longer exists")),
        }
    }

    /// Returns the running tasks, if all that keeps this one from a new window is that they hold the `start_slots`.
    pub fn slot_holders(&self, id: &str) -> Option<Vec<String>> {
        let candidate = self.board.candidates().find(|candidate| candidate.task_id() == id)?;
        let config = self.board.project.config().ok()?;
        match eligibility::wait_reason(&self.board, &config, candidate, Starter::NewWindow)? {
            WaitReason::StartSlots(ids) => Some(ids),
            _ => None,
        }
    }

    /// Returns the task's title and details, why it is not ready, which commands it runs, and its body.
    pub fn preview(&self, id: &str) -> Vec<(String, Tone)> {
        let task = self.board.list.task(id);
        let mut parts = vec![(task.map_or(id, |task| &task.title).to_owned(), Tone::Bold)];
        parts.extend(
            task.map(|task| (details(task, &self.board.project.config().unwrap_or_default()), Tone::Dim)),
        );
        // Show the user any commands that picking the task would run.
        let commands =
            task.into_iter().flat_map(Task::commands).map(|(key, command)| format!("{key}: {command}"));
        let reasons = self.reasons(id).unwrap_or_else(|error| vec![error::describe(&error)]);
        parts.extend(reasons.into_iter().chain(commands).map(|note| (note, Tone::Busy)));
        parts.retain(|(words, _)| !words.is_empty());
        let mut body = self.board.project.tasks.document(id).map(|it| it.body()).unwrap_or_default();
        body.truncate(body.floor_char_boundary(PREVIEW_BYTES));
        parts.push((format!("\n{}", body.trim()), Tone::Plain));
        parts
    }

    fn reasons(&self, id: &str) -> Result<Vec<String>> {
        if self.board.phase(id) == Some(Phase::Ready) {
            return Ok(Vec::new());
        }
        let why = why::why(&self.board, &self.board.project.config()?, id)?;
        let suggestions = why.next.iter().map(|next| format!("`{}`: {}", next.command, next.does));
        Ok(why.reasons.iter().cloned().chain(suggestions).collect())
    }
}
