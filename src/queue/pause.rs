//! Pausing claims: all of them, by hand or after too many failures, or those of an agent that is limited or down.

use std::time::Duration;

use anyhow::Result;

use crate::alert::Cause;
use crate::project::Project;
use crate::run::{Gate, Run, RunStatus, Step};
use crate::store::flags::{Outage, UsageLimit};
use crate::store::{LockName, events::Kind};
use crate::sys::clock::Time;
use crate::words::Supervision;

pub const PAUSE_ALERT: &str = "pause";
const MIN_BACK_OFF: Duration = Duration::from_secs(10);

pub fn pause(project: &Project, reason: &str) -> Result<()> {
    project.store.set_pause(reason)?;
    project.store.log_event(Kind::Paused, None, Some(reason));
    Ok(())
}

/// Returns why claiming should pause: `limit` runs have failed in a row, or are blocked for one cause.
fn cause_to_pause(failures: usize, blocked: &[String], limit: usize) -> Option<String> {
    if limit == 0 {
        return None;
    }
    if failures >= limit {
        return Some(format!("{limit} runs failed in a row"));
    }
    let is_common = |cause: &&String| blocked.iter().filter(|other| other == cause).count() >= limit;
    Some(format!("{limit} landings are blocked for the same reason: {}", blocked.iter().find(is_common)?))
}

/// Pauses when run after run goes wrong, so that an expired login or a locked signing key cannot burn the queue.
pub fn pause_if_failing(project: &Project, max_failures: u32) -> Result<()> {
    let store = &project.store;
    let cause = || {
        let blocked: Vec<String> = store.blocked_landings().into_values().collect();
        cause_to_pause(store.failure_streak().len(), &blocked, max_failures as usize)
    };
    if cause().is_none() {
        return Ok(());
    }
    let _queue = store.lock(LockName::Queue)?;
    let (Some(reason), None) = (cause(), store.pause()) else { return Ok(()) };
    pause(project, &reason)?;
    let reason = reason.trim_end_matches('.');
    project.notice(
        PAUSE_ALERT,
        "the queue is paused",
        &format!("{reason}. See `crank status`, then run `crank resume`."),
    )
}

/// Returns the first line of why a run is blocked, without the words that differ from run to run.
fn general_cause(reason: &str, task_id: &str) -> String {
    let is_particular = |word: &str| {
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
        bare == task_id || word.contains("/worktrees/") || word.contains("/tmp/")
    };
    let words = reason.lines().next().unwrap_or_default().split(' ');
    words.map(|word| if is_particular(word) { "…" } else { word }).collect::<Vec<_>>().join(" ")
}

/// Counts an unattended landing that only a person can unblock. The caller holds the queue lock.
pub(super) fn count_if_blocked(project: &Project, run: &Run) -> Result<()> {
    match run.status() {
        RunStatus::AtGate(Gate::Blocked, parked)
            if !parked.retry
                && run.mode == Supervision::Unsupervised
                && !matches!(run.step(), Step::PullRequest { .. }) =>
        {
            project.store.add_blocked_landing(&run.id, general_cause(&parked.reason, &run.task_id))
        }
        _ => Ok(()),
    }
}

/// Ends the pause, and returns whether there was one.
pub fn resume(project: &Project) -> Result<bool> {
    let _queue = project.store.lock(LockName::Queue)?;
    project.store.end_failure_streak()?;
    project.store.forget_blocked_landings()?;
    let was_paused = project.store.end_pause()?;
    if was_paused {
        project.store.log_event(Kind::Resumed, None, None);
    }
    project.clear_alert(Cause::Other(PAUSE_ALERT))?;
    Ok(was_paused)
}

/// Records that an agent is at its usage limit, with an alert unless that is known already.
pub fn begin_usage_limit(project: &Project, limit: &UsageLimit) -> Result<()> {
    let _queue = project.store.lock(LockName::Queue)?;
    let is_same = |known: &UsageLimit| known.name() == limit.name() && known.outage.is_none();
    let is_known = project.store.active_usage_limits().iter().any(is_same);
    project.store.set_usage_limit(limit)?;
    if is_known {
        return Ok(());
    }
    project.notice(
        &limit.name(),
        "usage limit",
        &format!("{limit}. Tasks that no `fallback` agent can take will continue then."),
    )
}

fn outage_alert(agent: &str) -> String {
    format!("outage-{agent}")
}

/// An agent's requests have failed since this time, the last with this error.
pub struct Failure<'a> {
    pub agent: &'a str,
    pub error: &'a str,
    pub since: Time,
    /// The agent's `usage_wait`.
    pub max_wait: Duration,
    pub alert_after: Duration,
}

/// Returns the outage after one more failure. The wait grows with its age, however many workers meet it.
fn prolong(known: Option<&Outage>, failure: &Failure, now: Time) -> Outage {
    let since = known.map_or(failure.since, |known| known.since);
    let lasted = now.since(since);
    Outage {
        agent: failure.agent.to_owned(),
        error: failure.error.to_owned(),
        since,
        next_try: now.plus((lasted / 2).clamp(MIN_BACK_OFF, Outage::MAX_BACK_OFF).min(failure.max_wait)),
        alerted: known.is_some_and(|known| known.alerted) || lasted >= failure.alert_after,
    }
}

/// Records that an agent is down, with one alert once that has lasted. Returns the back-off.
pub fn record_outage(project: &Project, failure: &Failure) -> Result<UsageLimit> {
    let _queue = project.store.lock(LockName::Queue)?;
    let known = project.store.outage(failure.agent).filter(|known| known.expires() > Time::now());
    let outage = prolong(known.as_ref(), failure, Time::now());
    project.store.set_outage(&outage)?;
    if outage.alerted && !known.is_some_and(|known| known.alerted) {
        let Outage { agent, error, since, .. } = &outage;
        let since = since.local("%H:%M");
        let message = format!("{agent} has been down since {since}, and crank keeps trying: {error}");
        project.notice(&outage_alert(agent), "outage", &message)?;
    }
    Ok(outage.back_off())
}

/// Ends the agent's outage, if it has one.
pub fn end_outage(project: &Project, agent: &str) -> Result<()> {
    if project.store.outage(agent).is_none() {
        return Ok(());
    }
    let _queue = project.store.lock(LockName::Queue)?;
    project.clear_alert(Cause::Other(&outage_alert(agent)))?;
    project.store.end_outage(agent)
}

/// Ends the usage limits and the outages that expire by this time.
pub fn end_usage_limits(project: &Project, by: Time) -> Result<()> {
    for outage in project.store.outages().iter().filter(|outage| outage.expires() <= by) {
        end_outage(project, &outage.agent)?;
    }
    let is_over = |limit: &UsageLimit| limit.outage.is_none() && limit.until <= by;
    let run_out = || project.store.usage_limits().into_iter().filter(is_over);
    if run_out().next().is_none() {
        return Ok(());
    }
    // A worker renews a limit under the same lock, so a new one is never ended in place of the old.
    let _queue = project.store.lock(LockName::Queue)?;
    for limit in run_out() {
        project.clear_alert(Cause::Other(&limit.name()))?;
        project.store.end_usage_limit(&limit)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_back_off_grows_with_the_outage_and_the_alert_stays_raised() {
        let seconds = Duration::from_secs;
        // Its age, `usage_wait` and whether it had an alert; then the wait and whether it has one.
        let rows = [
            (0, 900, false, 10, false),
            (100, 900, false, 50, false),
            (120, 900, false, 60, true),
            (9000, 900, true, 300, true),
            (60, 1, true, 1, true),
        ];
        for (age, max_wait, alerted, wait, has_alert) in rows {
            let now = Time(0).plus(seconds(age));
            let failure = Failure {
                agent: "a",
                error: "",
                since: now,
                max_wait: seconds(max_wait),
                alert_after: seconds(120),
            };
            let known = Outage { since: Time(0), alerted, ..prolong(None, &failure, now) };
            let outage = prolong(Some(&known), &failure, now);
            assert_eq!((outage.next_try.since(now), outage.alerted), (seconds(wait), has_alert), "{age}");
        }
    }

    #[test]
    fn only_landings_with_one_cause_add_up() {
        let blocked = |reasons: &[(&str, &str)]| {
            let causes: Vec<String> = reasons.iter().map(|(id, reason)| general_cause(reason, id)).collect();
            cause_to_pause(0, &causes, 2)
        };
        let alike = [
            ("a", "no key in /h/worktrees/r/a; run `crank land a`\n1"),
            ("b", "no key in /h/worktrees/r/b; run `crank land b`\n2"),
        ];
        assert_eq!(
            blocked(&alike).unwrap(),
            "2 landings are blocked for the same reason: no key in … run `crank land …"
        );
        assert_eq!(blocked(&[("a", "no key"), ("b", "a rebase is unfinished")]), None);
        assert_eq!(cause_to_pause(2, &[], 2).unwrap(), "2 runs failed in a row");
        assert_eq!(cause_to_pause(9, &["x".to_owned()], 0), None);
    }
}
