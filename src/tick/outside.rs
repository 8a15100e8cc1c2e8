//! The part of a tick that calls the outside. It runs after the rest, with the tick's lock released.
//!
//! Each subject has its own lock, schedule and thread, so that a slow one holds up no other.

use std::{sync::Mutex, thread};

use anyhow::Result;

use super::Scope;
use crate::{
    config::Config,
    error,
    land::pr,
    queue::{Foreign, Project, Runs, staffing},
    run::{Run, polls::Poll},
    sys::{clock::Time, console, gh, lock::Lock, waker::Waker},
    words::Supervision,
};

/// GitHub asks its clients not to make many calls at once.
const THREADS: usize = 4;
/// After so many failed looks in a row, a person hears of a trouble that might have passed by itself.
const PATIENCE: u32 = 3;

enum Subject {
    /// That of the task with this id.
    PullRequest(String),
}

impl Subject {
    fn all(project: &Project, runs: &Runs) -> Vec<Subject> {
        pr::followed(project, runs).into_iter().map(Subject::PullRequest).collect()
    }

    fn name(&self) -> String {
        match self {
            Subject::PullRequest(id) => id.clone(),
        }
    }

    fn poll(&self, project: &Project) -> Poll {
        match self {
            Subject::PullRequest(id) => pr::poll(project, id),
        }
    }

    fn objection(&self, foreign: &Foreign) -> Option<String> {
        match self {
            Subject::PullRequest(id) => foreign.task_objection(id),
        }
    }

    /// Adds the runs that it has queued to `queued`.
    fn look(&self, project: &Project, config: &Config, waker: &Waker, queued: &mut Vec<Run>) -> Result<()> {
        let give_up = || waker.told_to_quit();
        match self {
            Subject::PullRequest(id) => pr::look(project, config, id, &give_up).map(|run| queued.extend(run)),
        }
    }

    fn call_person(&self, project: &Project, trouble: &str) -> Result<()> {
        match self {
            Subject::PullRequest(id) => pr::block(project, id, trouble),
        }
    }
}

pub(super) fn next_due(project: &Project, runs: &Runs) -> Option<Time> {
    Subject::all(project, runs).iter().map(|subject| subject.poll(project).due()).min()
}

pub(super) fn tick(project: &Project, scope: Scope) -> Result<()> {
    let config = project.config()?;
    let mut subjects = Subject::all(project, &Runs::look(project)?);
    subjects.retain(|subject| scope == Scope::Everything || subject.poll(project).due() <= Time::now());
    if subjects.is_empty() {
        return Ok(());
    }
    let (foreign, threads) = (Foreign::look(project)?, subjects.len().min(THREADS));
    let subjects = Mutex::new(subjects.into_iter());
    let take_turns = || -> Result<()> {
        let mut waker = Waker::with_signals()?;
        while let Some(subject) = subjects.lock().ok().and_then(|mut left| left.next()) {
            if let Err(error) = attend(project, &config, &foreign, &subject, scope, &mut waker) {
                console::say(&format!("{}: {}", subject.name(), error::describe(&error)));
            }
        }
        Ok(())
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            // Those that do start share the work.
            let _ = thread::Builder::new().spawn_scoped(scope, take_turns);
        }
        take_turns()
    })
}

/// For a person who is waiting to hear how it stands.
pub fn look_at_pull_request(project: &Project, task_id: &str) -> Result<()> {
    let (subject, mut waker) = (Subject::PullRequest(task_id.to_owned()), Waker::with_signals()?);
    attend(project, &project.config()?, &Foreign::look(project)?, &subject, Scope::Everything, &mut waker)
}

fn attend(
    project: &Project,
    config: &Config,
    foreign: &Foreign,
    subject: &Subject,
    scope: Scope,
    waker: &mut Waker,
) -> Result<()> {
    let (poll, interval) = (subject.poll(project), config.limits.poll.0);
    let lock = match scope {
        Scope::Everything => waker.take_lock(&poll.lock, Waker::told_to_quit)?,
        Scope::Due => Lock::try_take(&poll.lock)?.filter(|_| poll.due() <= Time::now()),
    };
    let Some(_lock) = lock else { return Ok(()) };
    while !waker.told_to_quit() {
        poll.begin(interval)?;
        if let Some(objection) = subject.objection(foreign) {
            console::say(&format!("{}: passed over: {objection}", subject.name()));
            return poll.end(interval, Some(objection)).map(drop);
        }
        let mut queued = Vec::new();
        let looked = subject.look(project, config, waker, &mut queued);
        if waker.told_to_quit() {
            break;
        }
        let failures = poll.end(interval, looked.as_ref().err().map(error::describe))?;
        // No supervised worker takes work by itself, so these would wait unseen.
        for run in queued.iter().filter(|run| run.mode == Supervision::Supervised && run.step.needs_agent()) {
            console::say(&staffing::staff(project, run)?);
        }
        if let Some(error) = looked.as_ref().err().filter(|it| failures >= PATIENCE || !gh::is_passing(it)) {
            subject.call_person(project, &error::describe(error))?;
        }
        // A tick that was started for it meanwhile has found the lock taken, and left.
        if !poll.is_hurried() {
            return looked;
        }
    }
    Ok(())
}
