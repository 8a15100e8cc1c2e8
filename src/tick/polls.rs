//! Polls pull requests, trackers and watches. This runs last in a tick, with the tick's lock released.
//!
//! Each target has its own lock and schedule, and polls run in parallel, so that a slow one blocks no other.

use std::{sync::Mutex, thread, time::Duration};

use anyhow::Result;

use super::{Scope, watches};
use crate::config::{Config, TrackerName};
use crate::dispatch;
use crate::error;
use crate::land::pr_record;
use crate::pr;
use crate::project::{BranchTrust, Project, Untrusted};
use crate::queue::Runs;
use crate::run::Run;
use crate::store::polls::Poll;
use crate::sys::{clock::Time, console, github, lock::Lock, waker::Waker};
use crate::tracker;
use crate::watch::Watch;

/// GitHub asks its clients not to make many calls at once.
const MAX_THREADS: usize = 4;
/// After this many failed polls in a row, the user is told even of a transient error.
const MAX_FAILURES: u32 = 3;

enum PollTarget<'c> {
    /// The pull request of the task with this id.
    PullRequest(String),
    Tracker(&'c TrackerName),
    /// A watch's name, and its own interval.
    Watch(String, Option<Duration>),
}

impl<'c> PollTarget<'c> {
    fn all(project: &Project, config: &'c Config, runs: &Runs) -> Vec<PollTarget<'c>> {
        let pull_requests = pr::followed(project, runs).into_iter().map(PollTarget::PullRequest);
        let trackers = config.trackers.keys().map(PollTarget::Tracker);
        let watches = watches::all(project).into_iter().filter(|watch| !watch.progress.done);
        let watches = watches.map(|watch| PollTarget::Watch(watch.name, watch.definition.every));
        pull_requests.chain(trackers).chain(watches).collect()
    }

    fn name(&self) -> String {
        match self {
            PollTarget::PullRequest(id) => id.clone(),
            PollTarget::Watch(name, _) => format!("watch {name}"),
            PollTarget::Tracker(TrackerName(name)) => format!("tracker {name}"),
        }
    }

    fn schedule(&self, project: &Project) -> Poll {
        match self {
            PollTarget::PullRequest(id) => pr_record::schedule(project, id),
            PollTarget::Watch(name, _) => Watch::poll(project, name),
            PollTarget::Tracker(TrackerName(name)) => tracker::schedule(project, name),
        }
    }

    fn blocker(&self, trust: &BranchTrust) -> Option<Untrusted> {
        match self {
            PollTarget::PullRequest(id) => trust.task_blocker(id),
            PollTarget::Watch(..) => None,
            PollTarget::Tracker(..) => trust.config_blocker(),
        }
    }

    /// Polls the target, and adds the runs that it queues to `queued`.
    fn poll(&self, project: &Project, config: &Config, waker: &Waker, queued: &mut Vec<Run>) -> Result<()> {
        let give_up = || waker.should_quit();
        match self {
            PollTarget::PullRequest(id) => {
                queued.extend(pr::poll(project, config, id, &give_up)?);
                Ok(())
            }
            PollTarget::Watch(name, _) => watches::poll(project, name, &give_up),
            PollTarget::Tracker(name) => tracker::poll(project, config, name, &give_up, queued),
        }
    }

    /// Tells the user of an error. Every poll updates a gate, but only a new error raises a notice.
    fn report_error(&self, project: &Project, error: &str, is_new: bool) -> Result<()> {
        match self {
            PollTarget::PullRequest(id) => pr::block(project, id, error, is_new),
            PollTarget::Tracker(TrackerName(name)) if is_new => tracker::alert(project, name, error),
            // An alert about a watch would end a `crank wait` that is waiting for its events.
            PollTarget::Tracker(_) | PollTarget::Watch(..) => Ok(()),
        }
    }
}

pub(super) fn due_times(project: &Project, config: &Config, runs: &Runs) -> Vec<Time> {
    PollTarget::all(project, config, runs).iter().map(|target| target.schedule(project).due()).collect()
}

pub(super) fn tick(project: &Project, scope: Scope) -> Result<()> {
    let config = project.config()?;
    let mut targets = PollTarget::all(project, &config, &Runs::load(project)?);
    targets.retain(|target| scope.includes(target.schedule(project).due()));
    if targets.is_empty() {
        return Ok(());
    }
    let trust = BranchTrust::load(project)?;
    // Each watch has a thread of its own, since its check may be very slow.
    let watches = targets.extract_if(.., |it| matches!(it, PollTarget::Watch(..)));
    let watches: Vec<_> = watches.map(|watch| Mutex::new(vec![watch].into_iter())).collect();
    let threads = targets.len().min(MAX_THREADS);
    let targets = Mutex::new(targets.into_iter());
    let poll_all = |targets: &Mutex<std::vec::IntoIter<PollTarget>>| -> Result<()> {
        let mut waker = Waker::with_signals()?;
        while let Some(target) = targets.lock().ok().and_then(|mut left| left.next()) {
            if let Err(error) = poll_target(project, &config, &trust, &target, scope, &mut waker) {
                console::say(&format!("{}: {}", target.name(), error::describe(&error)));
            }
        }
        Ok(())
    };
    thread::scope(|scope| {
        for queue in watches.iter().chain((1..threads).map(|_| &targets)) {
            // The threads that do start share the work, and what is left stays due.
            let _ = thread::Builder::new().spawn_scoped(scope, || poll_all(queue));
        }
        poll_all(&targets)
    })
}

/// Polls one pull request now, for a user who is waiting for the result.
pub fn poll_pull_request(project: &Project, task_id: &str) -> Result<()> {
    let mut waker = Waker::with_signals()?;
    let config = project.config()?;
    let target = PollTarget::PullRequest(task_id.to_owned());
    poll_target(project, &config, &BranchTrust::load(project)?, &target, Scope::Everything, &mut waker)
}

fn poll_target(
    project: &Project,
    config: &Config,
    trust: &BranchTrust,
    target: &PollTarget,
    scope: Scope,
    waker: &mut Waker,
) -> Result<()> {
    let poll = target.schedule(project);
    let interval = match target {
        PollTarget::Watch(_, Some(every)) => *every,
        PollTarget::PullRequest(_) => pr::poll_interval(project, config.limits.poll.0),
        _ => config.limits.poll.0,
    };
    let lock = match scope {
        Scope::Everything => waker.take_lock(&poll.lock, Waker::should_quit)?,
        Scope::Due => Lock::try_take(&poll.lock)?,
    };
    // Another tick may have polled it before this one got the lock.
    if lock.is_none() || !scope.includes(poll.due()) {
        return Ok(());
    }
    while !waker.should_quit() {
        poll.begin(interval)?;
        if let Some(blocker) = target.blocker(trust) {
            console::say(&format!("{}: skipped: {blocker}", target.name()));
            return poll.skip(blocker.to_string());
        }
        let mut queued = Vec::new();
        let result = target.poll(project, config, waker, &mut queued);
        if waker.should_quit() {
            break;
        }
        let last_error = poll.status().last_error;
        let failures = poll.end(interval, result.as_ref().err().map(error::describe))?;
        for run in queued.iter().filter(|run| run.needs_agent()) {
            dispatch::dispatch_if_supervised(project, run)?;
        }
        if let Err(error) = &result {
            let message = error::describe(error);
            if !github::is_transient(error) {
                target.report_error(project, &message, last_error.as_ref() != Some(&message))?;
            } else if failures >= MAX_FAILURES {
                target.report_error(project, &message, failures == MAX_FAILURES)?;
            }
        }
        // A tick that was started for a new request has found the lock taken, so poll again here.
        if !poll.is_requested() {
            return result;
        }
    }
    Ok(())
}
