//! `crank-claim`: claims a task for a shell script.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;

use super::{Format, RepoArg, powers};
use crate::config::Config;
use crate::dispatch::eligibility::{self, Starter};
use crate::error::{Exit, failure, refused};
use crate::project::{BranchTrust, Project};
use crate::queue::{
    Board, Candidate, Claimant, LockedBoard, LockedRun, Ownership, Phase, recover, shell_claim,
};
use crate::report::tasks::TaskRow;
use crate::run::{Outcome, Owner, Release};
use crate::sys::process::{Probe, ProcessId};
use crate::sys::{clock, console, text, waker::Waker};
use crate::task::Task;
use crate::team::{self, Origin, When};
use crate::words::Supervision;

/// Claims the next ready task and prints its id. Exits 3 if none is ready, or 4 if the named task cannot be claimed
///
/// The claim lasts until `crank done ID`, `crank report failed --task ID` or `crank release ID`.
#[derive(Parser, Debug)]
#[command(name = "crank-claim", version = crate::sys::env::VERSION)]
pub struct Claim {
    #[command(flatten)]
    repo: RepoArg,
    /// Claim this task, whether it is supervised or not
    id: Option<String>,
    #[command(flatten)]
    format: Format,
    /// Print the task file's path
    #[arg(long, conflicts_with = "json")]
    path: bool,
    /// Claim only a task with this label; may be repeated, and all must match
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
    /// Claim only a task with this supervision [default: unsupervised, unless an ID is given]
    #[arg(long, value_name = "MODE")]
    mode: Option<Supervision>,
    /// Print the task without claiming it
    #[arg(long, conflicts_with_all = ["pid", "command"])]
    dry_run: bool,
    /// Block until a task is ready, for at most DUR
    #[arg(long, value_name = "DUR", num_args = 0..=1, value_parser = clock::parse_duration)]
    wait: Option<Option<Duration>>,
    /// Release the claim when this process exits
    #[arg(long, conflicts_with = "command", value_parser = clap::value_parser!(i32).range(1..))]
    pid: Option<i32>,
    /// Hold the claim while CMD runs; exit code 0 closes the task, and any other fails it
    #[arg(last = true, value_name = "CMD")]
    command: Vec<OsString>,
}

/// The line to print, and the claimed run unless this is a dry run.
type Found<'p> = (String, Option<LockedRun<'p>>);

pub fn crank_claim() -> Result<()> {
    let claim = Claim::parse();
    if !claim.dry_run {
        powers::refuse_agent(&claim.repo)?;
    }
    let project = claim.repo.project()?;
    let (line, locked) = claim.wait_for_task(&project, &project.config()?)?;
    match locked {
        Some(locked) if !claim.command.is_empty() => {
            let result = shell_claim::run_command(locked, &claim.command);
            team::settle(&project);
            result
        }
        Some(locked) => {
            // Unlock before printing: the reader may report on the task before this process exits.
            let id = locked.task_id.clone();
            drop(locked);
            // Release the claim if printing fails, since nobody else has its id.
            console::write(line).inspect_err(|_| {
                let is_claimed = |ownership, _: &_| ownership == Ownership::Claimed;
                if let Ok(Some(locked)) = LockedRun::take(&project, &id, is_claimed) {
                    let _ = locked.release(Release::Finish(Outcome::Released));
                }
            })
        }
        None => console::write(line),
    }
}

impl Claim {
    fn owner(&self) -> Result<Owner> {
        match self.pid {
            None if self.command.is_empty() => Ok(Owner::Shell),
            None => Ok(Owner::Command { process: ProcessId::current()? }),
            Some(pid) => match ProcessId::of(pid) {
                Some(process) if process.alive() == Probe::Yes => Ok(Owner::Pid { process }),
                _ => Err(failure(format!("there is no process {pid}"), "in a shell, use --pid $$")),
            },
        }
    }

    fn wait_for_task<'p>(&self, project: &'p Project, config: &Config) -> Result<Found<'p>> {
        if !self.dry_run {
            team::poll(project, config, When::Now)?;
        }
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
            if !self.dry_run {
                team::poll(project, config, When::Due)?;
            }
        }
    }

    /// A task that a teammate wins is no longer ready on the next board, so this ends.
    fn try_claim<'p>(&self, project: &'p Project, config: &Config) -> Result<Found<'p>> {
        loop {
            let (line, locked) = self.try_locally(project, config)?;
            let Some(locked) = locked else { return Ok((line, None)) };
            match team::claim(locked, config, Origin::Listing) {
                Err(error) if Exit::of(&error) == Exit::Refused => {}
                claimed => return Ok((line, Some(claimed?))),
            }
        }
    }

    fn try_locally<'p>(&self, project: &'p Project, config: &Config) -> Result<Found<'p>> {
        let trust = if self.id.is_none() { BranchTrust::load(project)? } else { BranchTrust::default() };
        if self.dry_run {
            let board = Board::load(project)?;
            let first = self.eligible(&board, config, &trust)?.next();
            let task = first.ok_or_else(|| nothing_ready(&board, &trust))?;
            return Ok((self.line(&board, task, Phase::Ready)?, None));
        }
        let mut board = LockedBoard::lock(project)?;
        if board.runs.with(Ownership::ClaimExpired).next().is_some() {
            drop(board);
            recover::expired_claims(project)?;
            board = LockedBoard::lock(project)?;
        }
        let mut found = self.take_first(&board, config, &trust)?;
        if found.is_none() && board.is_outdated() {
            drop(board);
            board = LockedBoard::lock(project)?;
            found = self.take_first(&board, config, &trust)?;
        }
        found.ok_or_else(|| match &self.id {
            Some(id) => {
                refused(format!("cannot claim {id}: someone else has just claimed or changed it"), "")
            }
            None => nothing_ready(&board, &trust),
        })
    }

    fn take_first<'p>(
        &self,
        board: &LockedBoard<'p>,
        config: &Config,
        trust: &BranchTrust,
    ) -> Result<Option<Found<'p>>> {
        for task in self.eligible(board, config, trust)? {
            let claimant = Claimant {
                owner: self.owner()?,
                mode: task.supervision,
                agent: None,
                runner: None,
                pane: None,
            };
            if let Some(locked) = board.take(Candidate::Fresh(task), &claimant)? {
                return Ok(Some((self.line(board, task, Phase::Active)?, Some(locked))));
            }
        }
        Ok(None)
    }

    fn eligible<'b>(
        &'b self,
        board: &'b Board,
        config: &'b Config,
        trust: &'b BranchTrust,
    ) -> Result<Box<dyn Iterator<Item = &'b Task> + 'b>> {
        let mode = if self.id.is_some() { self.mode } else { self.mode.or(Some(Supervision::Unsupervised)) };
        let fits = move |task: &Task| {
            mode.is_none_or(|mode| mode == task.supervision)
                && self.labels.iter().all(|label| task.labels.contains(label))
        };
        let blocker = |task| eligibility::wait_reason(board, config, Candidate::Fresh(task), Starter::Person);
        let Some(id) = &self.id else {
            if let Some(pause) = board.project.store.pause() {
                return Err(Exit::Nothing.because(
                    format!("the queue is paused: {}", pause.reason),
                    "run `crank resume` to continue",
                ));
            }
            let is_free =
                move |task: &&'b Task| blocker(task).is_none() && trust.task_blocker(&task.id).is_none();
            return Ok(Box::new(board.ready().filter(move |task| fits(task)).filter(is_free)));
        };
        let no_such_task = || refused(format!("there is no task `{id}`"), "run `crank list` to see the ids");
        let phase = board.phase(id).ok_or_else(no_such_task)?;
        board.refuse_teammates(id, "claim")?;
        let (Phase::Ready, Some(task)) = (phase, board.list.task(id)) else {
            return Err(board.refusal(id, "claim"));
        };
        match blocker(task) {
            Some(why) => Err(refused(format!("cannot claim {id}: {why}"), "")),
            None if fits(task) => Ok(Box::new(std::iter::once(task))),
            None => Err(refused(format!("cannot claim {id}: it does not match --label or --mode"), "")),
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

fn nothing_ready(board: &Board, trust: &BranchTrust) -> anyhow::Error {
    let invalid: Vec<&str> = board.list.invalid.iter().map(|file| file.id.as_str()).collect();
    let blocker = board.ready().find_map(|task| trust.task_blocker(&task.id)).map(|it| it.to_string());
    let hint = match blocker.as_deref().or(board.team.problem()) {
        Some(cause) => cause.to_owned(),
        None if invalid.is_empty() => String::new(),
        None => {
            format!(
                "these task files are invalid (run `crank why ID` for the cause): {}",
                text::abbreviate_list(&invalid)
            )
        }
    };
    Exit::Nothing.because("no task is ready", hint)
}
