//! The part of a tick that calls the outside. It runs after the rest, with the tick's lock released.
//!
//! Each subject has its own lock, schedule and thread, so that a slow one holds up no other.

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
const THREADS: usize = 4;
/// After so many failed looks in a row, a person hears of a trouble that might have passed by itself.
const MAX_FAILURES: u32 = 3;

enum PollTarget<'c> {
    /// That of the task with this id.
    PullRequest(String),
    Tracker(&'c TrackerName),
    Watch {
        name: String,
        every: Option<Duration>,
    },
}

impl<'c> PollTarget<'c> {
    fn all(project: &Project, config: &'c Config, runs: &Runs) -> Vec<PollTarget<'c>> {
        let trackers = config.trackers.keys().map(PollTarget::Tracker);
        let watches = watches::all(project).into_iter().filter(|watch| !watch.progress.done);
        let watches =
            watches.map(|watch| PollTarget::Watch { name: watch.name, every: watch.definition.every });
        pr::followed(project, runs)
            .into_iter()
            .map(PollTarget::PullRequest)
            .chain(trackers)
            .chain(watches)
            .collect()
    }

    fn interval(&self, config: &Config) -> Duration {
        match self {
            PollTarget::Watch { every: Some(every), .. } => *every,
            _ => config.limits.poll.0,
        }
    }

    fn name(&self) -> String {
        match self {
            PollTarget::PullRequest(id) => id.clone(),
            PollTarget::Watch { name, .. } => format!("watch {name}"),
            PollTarget::Tracker(TrackerName(name)) => format!("tracker {name}"),
        }
    }

    fn schedule(&self, project: &Project) -> Poll {
        match self {
            PollTarget::PullRequest(id) => pr_record::schedule(project, id),
            PollTarget::Watch { name, .. } => Watch::poll(project, name),
            PollTarget::Tracker(TrackerName(name)) => tracker::schedule(project, name),
        }
    }

    fn blocker(&self, foreign: &BranchTrust) -> Option<Untrusted> {
        match self {
            PollTarget::PullRequest(id) => foreign.task_blocker(id),
            PollTarget::Watch { .. } => None,
            PollTarget::Tracker(..) => foreign.config_blocker(),
        }
    }

    /// Adds the runs that it has queued to `queued`.
    fn poll(&self, project: &Project, config: &Config, waker: &Waker, queued: &mut Vec<Run>) -> Result<()> {
        let give_up = || waker.told_to_quit();
        match self {
            PollTarget::PullRequest(id) => {
                pr::poll(project, config, id, &give_up).map(|run| queued.extend(run))
            }
            PollTarget::Watch { name, .. } => watches::poll(project, name, &give_up),
            PollTarget::Tracker(name) => tracker::poll(project, config, name, &give_up, queued),
        }
    }

    /// A gate says how things stand at every look. A notice would sound again, and so is only for news.
    fn call_person(&self, project: &Project, trouble: &str, is_news: bool) -> Result<()> {
        match self {
            PollTarget::PullRequest(id) => pr::block(project, id, trouble, is_news),
            // An alert would end a `crank wait` that is waiting for its events.
            PollTarget::Watch { .. } => Ok(()),
            PollTarget::Tracker(TrackerName(name)) if is_news => tracker::alert(project, name, trouble),
            PollTarget::Tracker(..) => Ok(()),
        }
    }
}

pub(super) fn next_due(project: &Project, config: &Config, runs: &Runs) -> Option<Time> {
    PollTarget::all(project, config, runs).iter().map(|subject| subject.schedule(project).due()).min()
}

pub(super) fn tick(project: &Project, scope: Scope) -> Result<()> {
    let config = project.config()?;
    let mut subjects = PollTarget::all(project, &config, &Runs::load(project)?);
    subjects.retain(|subject| scope == Scope::Everything || subject.schedule(project).due() <= Time::now());
    if subjects.is_empty() {
        return Ok(());
    }
    let foreign = BranchTrust::load(project)?;
    // A watch takes turns with nothing: its check may be as slow as it likes.
    let watches: Vec<_> = subjects.extract_if(.., |it| matches!(it, PollTarget::Watch { .. })).collect();
    let watches: Vec<_> = watches.into_iter().map(|watch| Mutex::new(vec![watch].into_iter())).collect();
    let (threads, subjects) = (subjects.len().min(THREADS), Mutex::new(subjects.into_iter()));
    let take_turns = |subjects: &Mutex<std::vec::IntoIter<PollTarget>>| -> Result<()> {
        let mut waker = Waker::with_signals()?;
        while let Some(subject) = subjects.lock().ok().and_then(|mut left| left.next()) {
            if let Err(error) = poll_target(project, &config, &foreign, &subject, scope, &mut waker) {
                console::say(&format!("{}: {}", subject.name(), error::describe(&error)));
            }
        }
        Ok(())
    };
    thread::scope(|scope| {
        for line in watches.iter().chain((1..threads).map(|_| &subjects)) {
            // Those that do start share the work, and what is left stays due.
            let _ = thread::Builder::new().spawn_scoped(scope, || take_turns(line));
        }
        take_turns(&subjects)
    })
}

/// For a person who is waiting to hear how it stands.
pub fn poll_pull_request(project: &Project, task_id: &str) -> Result<()> {
    let (subject, mut waker) = (PollTarget::PullRequest(task_id.to_owned()), Waker::with_signals()?);
    poll_target(
        project,
        &project.config()?,
        &BranchTrust::load(project)?,
        &subject,
        Scope::Everything,
        &mut waker,
    )
}

fn poll_target(
    project: &Project,
    config: &Config,
    foreign: &BranchTrust,
    subject: &PollTarget,
    scope: Scope,
    waker: &mut Waker,
) -> Result<()> {
    let (poll, interval) = (subject.schedule(project), subject.interval(config));
    let lock = match scope {
        Scope::Everything => waker.take_lock(&poll.lock, Waker::told_to_quit)?,
        Scope::Due => Lock::try_take(&poll.lock)?.filter(|_| poll.due() <= Time::now()),
    };
    let Some(_lock) = lock else { return Ok(()) };
    while !waker.told_to_quit() {
        poll.begin(interval)?;
        if let Some(objection) = subject.blocker(foreign) {
            console::say(&format!("{}: passed over: {objection}", subject.name()));
            return poll.skip(objection.to_string());
        }
        let mut queued = Vec::new();
        let looked = subject.poll(project, config, waker, &mut queued);
        if waker.told_to_quit() {
            break;
        }
        let earlier = poll.status().last_error;
        let failures = poll.end(interval, looked.as_ref().err().map(error::describe))?;
        for run in queued.iter().filter(|run| run.needs_agent()) {
            dispatch::dispatch_if_supervised(project, run)?;
        }
        if let Some(error) =
            looked.as_ref().err().filter(|it| failures >= MAX_FAILURES || !github::is_transient(it))
        {
            let trouble = error::describe(error);
            let is_news = if github::is_transient(error) {
                failures == MAX_FAILURES
            } else {
                earlier.as_ref() != Some(&trouble)
            };
            subject.call_person(project, &trouble, is_news)?;
        }
        // A tick that was started for it meanwhile has found the lock taken, and left.
        if !poll.is_requested() {
            return looked;
        }
    }
    Ok(())
}
