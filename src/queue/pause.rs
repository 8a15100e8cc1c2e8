//! Pausing claims: all of them, by hand or after too many failures, or those of an agent at its usage limit.

use anyhow::Result;

use crate::alert::Cause;
use crate::project::Project;
use crate::store::{LockName, events::Kind, flags::UsageLimit};
use crate::sys::clock::Time;

const PAUSE_ALERT: &str = "pause";

pub fn pause(project: &Project, reason: &str) -> Result<()> {
    project.store.set_pause(reason)?;
    project.store.log_event(Kind::Paused, None, Some(reason));
    Ok(())
}

/// Pauses after too many failures in a row, so that an expired login cannot burn the queue.
pub fn pause_if_failing(project: &Project, max_failures: u32) -> Result<()> {
    let is_failing = || max_failures > 0 && project.store.failure_streak().len() >= max_failures as usize;
    if !is_failing() {
        return Ok(());
    }
    let _queue = project.store.lock(LockName::Queue)?;
    if !is_failing() || project.store.pause().is_some() {
        return Ok(());
    }
    let reason = format!("{max_failures} runs failed in a row");
    pause(project, &reason)?;
    project.notice(
        PAUSE_ALERT,
        "claiming is paused",
        &format!("{reason}. See `crank status`, then run `crank resume`."),
    )
}

/// Ends the pause, and returns whether there was one.
pub fn resume(project: &Project) -> Result<bool> {
    let _queue = project.store.lock(LockName::Queue)?;
    project.store.end_failure_streak()?;
    let was_paused = project.store.end_pause()?;
    if was_paused {
        project.store.log_event(Kind::Resumed, None, None);
    }
    project.clear_alert(Cause::Other(PAUSE_ALERT))?;
    Ok(was_paused)
}

fn limit_alert(agent: &str) -> String {
    format!("limit-{agent}")
}

/// Records that an agent is at its usage limit, with an alert unless that is known already.
pub fn begin_usage_limit(project: &Project, limit: &UsageLimit) -> Result<()> {
    let _queue = project.store.lock(LockName::Queue)?;
    let is_known = project.store.active_usage_limits().iter().any(|known| known.agent == limit.agent);
    project.store.set_usage_limit(limit)?;
    if is_known {
        return Ok(());
    }
    project.notice(&limit_alert(&limit.agent), "usage limit", &format!("{limit}. Its tasks go on then."))
}

/// Ends the usage limits that expire by this time.
pub fn end_usage_limits(project: &Project, by: Time) -> Result<()> {
    let run_out = || project.store.usage_limits().into_iter().filter(|limit| limit.until <= by);
    if run_out().next().is_none() {
        return Ok(());
    }
    // A worker renews a limit under the same lock, so a new one is never ended in place of the old.
    let _queue = project.store.lock(LockName::Queue)?;
    for limit in run_out() {
        project.clear_alert(Cause::Other(&limit_alert(&limit.agent)))?;
        project.store.end_usage_limit(&limit.agent)?;
    }
    Ok(())
}
