//! `crank-claim`: the queue, for shell scripts.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;

use super::{Format, RepoArg};
use crate::config::Config;
use crate::dispatch::eligibility::{self, Starter};
use crate::error::{Exit, failure, refused};
use crate::project::{BranchTrust, Project};
use crate::queue::{
    Board, Candidate, Claimant, LockedBoard, LockedRun, Ownership, Phase, control, recover, shell_claim,
};
use crate::report::tasks::TaskRow;
use crate::run::{Outcome, Owner, Release};
use crate::sys::process::{Probe, ProcessId};
use crate::sys::{clock, console, text, waker::Waker};
use crate::task::Task;
use crate::words::Supervision;

/// Claims the next ready task and prints its id. Exits 3 if none is ready, 4 if the named one cannot be had
///
/// The claim stands until `crank done ID`, `crank report failed --task ID` or `crank release ID`.
#[derive(Parser, Debug)]
#[command(name = "crank-claim", version = crate::sys::env::VERSION)]
pub struct Claim {
    #[command(flatten)]
    place: RepoArg,
    /// Claim this task, whatever its supervision
    id: Option<String>,
    #[command(flatten)]
    format: Format,
    /// Print the task file's path
    #[arg(long, conflicts_with = "json")]
    path: bool,
    /// Only a task with this label; may be repeated, and all must match
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
    /// Only a task with this supervision [default: unsupervised, unless an ID is given]
    #[arg(long, value_name = "MODE")]
    mode: Option<Supervision>,
    /// Print the task without claiming it
    #[arg(long, conflicts_with_all = ["pid", "command"])]
    dry_run: bool,
    /// Block until a task is ready, for at most DUR
    #[arg(long, value_name = "DUR", num_args = 0..=1, value_parser = clock::parse_duration)]
    wait: Option<Option<Duration>>,
    /// End the claim by itself when this process dies
    #[arg(long, conflicts_with = "command", value_parser = clap::value_parser!(i32).range(1..))]
    pid: Option<i32>,
    /// Hold the claim while CMD runs; its exit 0 closes the task, any other fails it
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

/// What to print, and the claim unless this is a dry run.
type Found<'p> = (String, Option<LockedRun<'p>>);

pub fn crank_claim() -> Result<()> {
    let claim = Claim::parse();
    let project = claim.place.project()?;
    let (line, held) = claim.wait_for_task(&project, &project.config()?)?;
    match held {
        Some(held) if !claim.command.is_empty() => shell_claim::run_command(held, &claim.command),
        Some(held) => {
            // The lock goes first: the reader may report on the task before this process has ended.
            let id = held.task_id.clone();
            drop(held);
            // A claim whose id nobody got could never be given back.
            console::write(line).inspect_err(|_| {
                let held =
                    LockedRun::take(&project, &id, |tenure, _| tenure == Ownership::Claimed).ok().flatten();
                let _ = held.map(|held| held.release(Release::Finish(Outcome::Released)));
            })
        }
        None => console::write(line),
    }
}

impl Claim {
    fn owner(&self) -> Result<Owner> {
        let Some(pid) = self.pid else {
            return Ok(if self.command.is_empty() {
                Owner::Shell
            } else {
                Owner::Command { process: ProcessId::current()? }
            });
        };
        let process = ProcessId::of(pid).filter(|process| process.alive() == Probe::Yes);
        let process = process
            .ok_or_else(|| failure(format!("there is no process {pid}"), "in a shell, use --pid $$"))?;
        Ok(Owner::Pid { process })
    }

    fn wait_for_task<'p>(&self, project: &'p Project, config: &Config) -> Result<Found<'p>> {
        let Some(limit) = self.wait else { return self.try_claim(project, config) };
        let deadline = Instant::now() + limit.unwrap_or(clock::FOREVER);
        let mut waker = Waker::default();
        loop {
            project.store.create()?;
            project.watch(&mut waker);
            let error = match self.try_claim(project, config) {
                Err(error) if matches!(Exit::of(&error), Exit::Nothing | Exit::Refused) => error,
                result => return result,
            };
            let board = Board::load(project)?;
            if self.id.as_ref().is_some_and(|id| board.phase(id).is_none_or(Phase::is_over)) {
                return Err(error);
            }
            let left = deadline.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return Err(Exit::Nothing.because(format!("timed out: {error}"), ""));
            }
            waker.wait(board.runs.max_sleep(left.min(config.limits.poll.0)));
        }
    }

    fn try_claim<'p>(&self, project: &'p Project, config: &Config) -> Result<Found<'p>> {
        let foreign = if self.id.is_none() { BranchTrust::load(project)? } else { BranchTrust::default() };
        if self.dry_run {
            let board = Board::load(project)?;
            let task = self
                .eligible(&board, config, &foreign)?
                .next()
                .ok_or_else(|| nothing_ready(&board, &foreign))?;
            return Ok((self.line(&board, task, Phase::Ready)?, None));
        }
        let mut board = LockedBoard::lock(project)?;
        if board.runs.with(Ownership::ClaimExpired).next().is_some() {
            drop(board);
            recover::expired_claims(project)?;
            board = LockedBoard::lock(project)?;
        }
        let mut found = self.take_first(&board, config, &foreign)?;
        if found.is_none() && board.is_outdated() {
            drop(board);
            board = LockedBoard::lock(project)?;
            found = self.take_first(&board, config, &foreign)?;
        }
        found.ok_or_else(|| match &self.id {
            Some(id) => refused(format!("cannot claim {id}: someone else has just taken or changed it"), ""),
            None => nothing_ready(&board, &foreign),
        })
    }

    fn take_first<'p>(
        &self,
        board: &LockedBoard<'p>,
        config: &Config,
        foreign: &BranchTrust,
    ) -> Result<Option<Found<'p>>> {
        for task in self.eligible(board, config, foreign)? {
            let claimant = Claimant { owner: self.owner()?, mode: task.supervision, agent: None, pane: None };
            if let Some(held) = board.take(Candidate::Fresh(task), &claimant)? {
                return Ok(Some((self.line(board, task, Phase::Active)?, Some(held))));
            }
        }
        Ok(None)
    }

    fn eligible<'b>(
        &'b self,
        board: &'b Board,
        config: &'b Config,
        foreign: &'b BranchTrust,
    ) -> Result<Box<dyn Iterator<Item = &'b Task> + 'b>> {
        let mode = self.mode.or(self.id.is_none().then_some(Supervision::Unsupervised));
        let fits = move |task: &Task| {
            mode.is_none_or(|mode| mode == task.supervision)
                && self.labels.iter().all(|label| task.labels.contains(label))
        };
        let obstacle =
            |task| eligibility::wait_reason(board, config, Candidate::Fresh(task), Starter::Person);
        let Some(id) = &self.id else {
            if let Some(pause) = board.project.store.pause() {
                return Err(Exit::Nothing
                    .because(format!("claiming is paused: {}", pause.reason), "`crank resume` goes on"));
            }
            let is_free =
                move |task: &&'b Task| obstacle(task).is_none() && foreign.task_blocker(&task.id).is_none();
            return Ok(Box::new(board.ready().filter(move |task| fits(task)).filter(is_free)));
        };
        let no_such_task = || refused(format!("there is no task `{id}`"), "`crank task list` shows the ids");
        let phase = board.phase(id).ok_or_else(no_such_task)?;
        let task = board
            .list
            .task(id)
            .filter(|_| phase == Phase::Ready)
            .ok_or_else(|| control::wrong_phase(id, phase, "claim"))?;
        match obstacle(task)
            .map(|it| it.to_string())
            .or_else(|| (!fits(task)).then(|| "it does not match --label or --mode".to_owned()))
        {
            Some(why) => Err(refused(format!("cannot claim {id}: {why}"), "")),
            None => Ok(Box::new(std::iter::once(task))),
        }
    }

    fn line(&self, board: &Board, task: &Task, phase: Phase) -> Result<String> {
        let row = TaskRow::of(board, task, phase);
        Ok(match (self.format.json, self.path) {
            (true, _) => serde_json::to_string(&row)?,
            (_, true) => text::sanitize_line(&row.path.to_string_lossy()).into_owned(),
            _ => text::sanitize_line(row.id).into_owned(),
        } + "\n")
    }
}

fn nothing_ready(board: &Board, foreign: &BranchTrust) -> anyhow::Error {
    let invalid: Vec<&str> = board.list.invalid.iter().map(|file| file.id.as_str()).collect();
    let about_invalid = || {
        (!invalid.is_empty()).then(|| {
            format!("these are invalid, and `crank why ID` says why: {}", text::abbreviate_list(&invalid))
        })
    };
    let about_foreign =
        board.ready().find_map(|task| foreign.task_blocker(&task.id).map(|it| it.to_string()));
    Exit::Nothing.because("no task is ready", about_foreign.or_else(about_invalid).unwrap_or_default())
}
