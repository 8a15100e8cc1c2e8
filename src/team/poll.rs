//! The periodic fetch, after which the local base follows the remote's and the claims are settled.

use anyhow::Result;

use super::settle;
use crate::config::Config;
use crate::error::describe;
use crate::land::{lock::LandingLock, shared_base};
use crate::project::Project;
use crate::remote::{Remote, Unavailable};
use crate::store::polls::Poll;
use crate::sys::{clock::Time, console, text, waker::Waker};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Now,
    /// Once in each `poll`.
    Due,
}

fn schedule(project: &Project) -> Poll {
    project.store.poll("team", "remote")
}

pub fn due_time(project: &Project, config: &Config) -> Option<Time> {
    config.sync.then(|| schedule(project).due())
}

/// An outage is no error: it is on record for the listings, and has its alert.
pub fn poll(project: &Project, config: &Config, when: When) -> Result<()> {
    let put_off = || schedule(project).begin(config.limits.poll.0);
    let configured = Remote::configure(project, config).or_else(|error| put_off().and(Err(error)))?;
    let Some(shared) = configured else { return Ok(()) };
    let is_first = shared.tip.is_none() && shared.outage.is_none();
    if when == When::Due && !is_first && schedule(project).due() > Time::now() {
        return Ok(());
    }
    // It is scheduled first, so that other processes do not queue up behind a slow remote.
    put_off()?;
    match Remote::fetched(project) {
        Ok(Some(mut remote)) => remote.forget_refusal()?,
        Err(error) if !error.is::<Unavailable>() => return Err(error),
        _ => return put_off(),
    }
    follow(project, config);
    settle::settle(project);
    Ok(())
}

/// Polls before a person's command, which has to work even while the config is broken.
pub fn catch_up(project: &Project) {
    if let Ok(config) = project.config()
        && let Err(error) = poll(project, &config, When::Now)
    {
        console::say(&format!("could not fetch from the remote: {}", describe(&error)));
    }
}

/// Lets the local base follow the remote's. A landing that is under way does so itself.
pub fn follow(project: &Project, config: &Config) {
    // The mark tells the next landing when the processes of an interrupted move are gone.
    let git =
        project.git().marked(format!("team.{}/git", text::random_name(8))).within(config.limits.check.0);
    if let Ok(Some(landing)) = LandingLock::try_take(project, &git) {
        shared_base::follow(&landing, project, &git, &Waker::was_signalled);
    }
}
