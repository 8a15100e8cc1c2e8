//! The unsupervised worker: claims and runs tasks, and sleeps until a file changes when there are none.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Worker, idle_message::Idle, night};
use crate::config::Config;
use crate::dispatch::StartupStatus;
use crate::dispatch::eligibility::{self, Blocker, WaitReason};
use crate::error::{self, Exit, failure};
use crate::land;
use crate::project::{BranchTrust, Untrusted};
use crate::queue::{Candidate, LockedBoard, LockedRun, RedBase, Runs, budget::DailyOverrun, pause, recover};
use crate::run::Outcome;
use crate::runner::Host;
use crate::steps;
use crate::store::events::Kind;
use crate::sys::console::{self, Style};
use crate::sys::{clock::Time, process};
use crate::team::{self, Origin, When};
use crate::words::Supervision;

/// How soon to try again after a lock was busy.
const RETRY_INTERVAL: Duration = Duration::from_millis(200);

const OPERATION_POLL: Duration = Duration::from_secs(2);

enum Next<'p> {
    Run(Box<LockedRun<'p>>, Origin),
    Idle(Idle),
}

impl<'p> Worker<'p> {
    pub(super) fn run_unsupervised(&mut self, drain: bool) -> Result<()> {
        self.host.reply(&StartupStatus::Running);
        let mut any_failed = false;
        let mut has_worked = false;
        let mut last_shown = None;
        let mut fetch = When::Now;
        // Whether it has fetched since its last run.
        let mut is_current = true;
        loop {
            self.project.watch(&mut self.waker);
            if self.waker.should_quit() || self.host.must_quit() {
                break;
            }
            let idle = match self.next(std::mem::replace(&mut fetch, When::Due))? {
                Next::Run(locked, origin) => {
                    let Some(locked) = self.claim_for_team(*locked, origin)? else { continue };
                    night::begin(self.project, &locked);
                    (has_worked, is_current) = (true, false);
                    if self.work_on(locked)?.outcome() == Some(Outcome::Failed) {
                        any_failed = true;
                    }
                    pause::pause_if_failing(self.project, self.config.limits.max_failures)?;
                    last_shown = None;
                    continue;
                }
                Next::Idle(idle) if self.host.stop().is_some() && !idle.has_work_to_land => break,
                // Teammates may have pushed or unblocked a task since the last fetch.
                Next::Idle(idle) if drain && self.config.sync && !idle.more_may_come && !is_current => {
                    (fetch, is_current) = (When::Now, true);
                    continue;
                }
                Next::Idle(idle) => idle,
            };
            self.stay_awake(idle.more_may_come || idle.has_waiting_work);
            if has_worked
                && idle.is_dry()
                && let Err(error) = night::sum_up(self.project, &self.config)
            {
                console::say(&format!("could not write the summary: {error:#}"));
            }
            if let Some(disk) = &idle.low_disk {
                self.project.notice_low_disk(disk);
            }
            if let Some(overrun) = &idle.daily_overrun {
                let _ = overrun.raise_alert(self.project);
            }
            if last_shown.is_none() {
                self.project.store.log_event(Kind::Idle, None, None);
            }
            if last_shown.as_ref() != Some(&idle.lines) {
                self.host.label(if idle.is_paused { "paused" } else { "idle" }, "");
                console::say_styled(Style::Dim, &idle.lines.join("\n  "));
                last_shown = Some(idle.lines.clone());
            }
            match &idle.bad_config {
                Some(cause) if drain => return Err(failure(cause, "")),
                None if drain && !idle.more_may_come => {
                    console::say_styled(Style::Dim, "there are no more tasks to start, so this worker exits");
                    break;
                }
                _ => self.sleep(&idle)?,
            }
        }
        if drain && any_failed { Err(Exit::Failure.quietly()) } else { Ok(()) }
    }

    /// Returns `None` if the run has not got its claim on the remote, which the next board shows.
    fn claim_for_team(&self, locked: LockedRun<'p>, origin: Origin) -> Result<Option<LockedRun<'p>>> {
        match team::claim(locked, &self.config, origin) {
            Err(error) if Exit::of(&error) == Exit::Refused => {
                console::say_styled(Style::Dim, &error.to_string());
                Ok(None)
            }
            claimed => claimed.map(Some),
        }
    }

    fn next(&mut self, fetch: When) -> Result<Next<'p>> {
        recover::all(self.project)?;
        // A killed landing's index.lock would keep its run from being claimed. Errors are left to the landing.
        let _ = land::lock::try_recover(self.project, self.config.limits.check.0);

        let trust = BranchTrust::load(self.project)?;
        let config = self.read_config();
        if let Some(blocker) = trust.config_blocker() {
            return Ok(Next::Idle(Idle::untrusted(&blocker)));
        }
        match config.and_then(|config| self.poll_team(config, fetch)) {
            Ok(config) => self.config = config,
            Err(error) => return Ok(Next::Idle(Idle::bad_config(error::describe(&error)))),
        }
        pause::pause_if_failing(self.project, self.config.limits.max_failures)?;
        self.project.clear_resolved_notices(self.base());
        DailyOverrun::end_stale_alert(self.project, &self.config.limits)?;
        let base_due = if self.is_told_to_stop() { None } else { self.retry_red_base()? };
        let low_disk = self.project.low_disk();
        let board = LockedBoard::lock(self.project)?;
        // Such a worker still takes finished work, since its own last task may be among that.
        let is_stopping = self.is_told_to_stop();
        let mut idle = Idle::new(&board);
        idle.until = base_due;
        idle.is_exhausted = !is_stopping;
        if base_due.is_some_and(|due| due <= Time::now()) {
            // Another process is checking the base.
            idle.more_may_come = true;
            idle.until = Some(Time::now().plus(OPERATION_POLL));
        }
        for candidate in board.candidates().filter(|it| it.mode() == Supervision::Unsupervised) {
            // Finished work comes first.
            let is_finished = matches!(candidate, Candidate::Queued(run) if !run.needs_agent());
            if (idle.is_paused || is_stopping) && !is_finished {
                break;
            }
            let id = candidate.task_id();
            let wait_reason =
                || eligibility::worker_wait_reason(&board, &self.config, candidate, low_disk.as_ref());
            if let Some(blocker) = eligibility::blocker(&board, &self.config, &trust, candidate) {
                if matches!(blocker, Blocker::Untrusted(Untrusted::Rewriting)) {
                    idle.is_contended = true;
                }
                idle.skip(id, blocker);
            } else if let Some(reason) = wait_reason() {
                idle.has_waiting_work |= reason.ends_by_itself();
                idle.is_exhausted &= !reason.ends_by_itself() || matches!(reason, WaitReason::DailyTokens(_));
                match &reason {
                    WaitReason::LowDisk(disk) => idle.low_disk = Some(disk.clone()),
                    // No file in `.crank/` need change when it ends.
                    WaitReason::Unfinished(_) => idle.until = Some(Time::now().plus(OPERATION_POLL)),
                    WaitReason::DailyTokens(overrun) => idle.daily_overrun = Some(*overrun),
                    WaitReason::RedBase(_) | WaitReason::Team(_) => {}
                    WaitReason::Runner(wait) => {
                        idle.until = idle.until.into_iter().chain([wait.until]).min();
                        idle.more_may_come = true;
                    }
                    _ if is_finished => {
                        // Nor when a process that it waits for is stopped or killed.
                        idle.until = Some(Time::now().plus(OPERATION_POLL));
                        (idle.more_may_come, idle.has_work_to_land) = (true, true);
                    }
                    _ => idle.more_may_come |= matches!(candidate, Candidate::Queued(_)),
                }
                idle.skip(id, reason);
            } else if let Some(locked) = board.take(candidate, &self.claimant(None))? {
                return Ok(Next::Run(Box::new(locked), Origin::of(candidate)));
            } else {
                idle.skip(id, "being claimed or changed by someone else");
                idle.is_contended = true;
                idle.more_may_come = true;
                idle.has_work_to_land |= is_finished;
            }
        }
        Ok(Next::Idle(idle.with_board(&board)))
    }

    /// Returns the config as it is afterwards, since the checkout may follow a teammate's change to it.
    fn poll_team(&self, config: Config, when: When) -> Result<Config> {
        team::poll(self.project, &config, when)?;
        if config.sync { self.read_config() } else { Ok(config) }
    }

    /// Checks a red base again if that is due. Returns when it is due next, if it is still red.
    fn retry_red_base(&mut self) -> Result<Option<Time>> {
        let due =
            |worker: &Self| RedBase::read(worker.project).map(|red| red.due(worker.project, &worker.config));
        if due(self).is_some_and(|due| due <= Time::now()) {
            steps::base_retry::retry(self.project, &self.config, &self.host, &mut self.waker)?;
            self.project.watch(&mut self.waker);
        }
        Ok(due(self))
    }

    /// Sleeps until the queue may have changed.
    fn sleep(&mut self, idle: &Idle) -> Result<()> {
        let longest = if idle.is_contended { RETRY_INTERVAL } else { self.config.limits.poll.0 };
        let deadline = Instant::now() + idle.until.map_or(longest, |time| time.remaining().min(longest));
        loop {
            process::reap_helpers();
            let runs = Runs::load(self.project)?;
            let until_tick = self.host.spawn_tick_if_due(&self.config);
            let timeout = until_tick.min(deadline.saturating_duration_since(Instant::now()));
            let has_dead = runs.open.iter().any(|open| open.ownership.is_dead());
            if self.waker.wait(runs.max_sleep(timeout))
                || has_dead
                || self.host.must_quit()
                || Instant::now() >= deadline
            {
                return Ok(());
            }
        }
    }
}
