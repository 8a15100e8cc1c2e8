//! What agents may use: `task_tokens`, `daily_tokens` and `reserve`.

use std::{fmt, time::Duration};

use anyhow::Result;

use super::Runs;
use crate::config::Limits;
use crate::project::Project;
use crate::run::{Attempt, Report, Run, Transition, Verb, agent_event::Windows};
use crate::sys::clock::Time;

const DAY: Duration = Duration::from_hours(24);
const ALERT: &str = "daily-tokens";

/// Returns why the run must stop, if its task has used up `task_tokens`. `earlier` is the use of its other runs.
pub fn task_overrun(run: &Run, earlier: u64, limits: &Limits) -> Option<String> {
    let (used, limit) = (earlier.saturating_add(run.budgeted_tokens()), limits.task_tokens);
    (limit > 0 && used >= limit)
        .then(|| format!("the task has used {used} tokens, and `task_tokens` is {limit}"))
}

/// Stops a run for such an overrun. Finished work goes to a person, as when its review or repair fails.
pub fn stop(run: &Run, overrun: String) -> Transition {
    if !run.role().does_task() {
        return Transition::Fail(overrun);
    }
    let note = format!("{overrun}. Its work is kept; raise the limit under [limits], then retry");
    Transition::Report(Report::new(Verb::Blocked, Some(note)))
}

/// Returns when the last window resets of those in which no more than `reserve` percent is left.
pub fn reserved_until(windows: &Windows, reserve: u8, now: Time) -> Option<Time> {
    let low =
        windows.values().filter(|window| reserve > 0 && window.used_percent >= 100.0 - f64::from(reserve));
    low.map(|window| window.resets).filter(|&resets| resets > now).max()
}

/// The agents have used up `daily_tokens`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DailyOverrun {
    used: u64,
    limit: u64,
    /// When enough of that use is a day old.
    pub until: Time,
}

impl fmt::Display for DailyOverrun {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let DailyOverrun { used, limit, until } = self;
        write!(
            f,
            "agents have used {used} tokens in 24 hours, and `daily_tokens` is {limit}; workers start no agent until {}, or until you raise it",
            until.local("%F %H:%M")
        )
    }
}

impl DailyOverrun {
    /// An attempt's tokens count until a day after its end.
    fn among<'a>(attempts: impl Iterator<Item = &'a Attempt>, limit: u64, now: Time) -> Option<DailyOverrun> {
        let mut uses: Vec<(Time, u64)> = attempts
            .filter_map(|attempt| Some((attempt.ended.unwrap_or(now).plus(DAY), attempt.tokens?.budgeted())))
            .filter(|&(expires, _)| expires > now)
            .collect();
        uses.sort_unstable();
        let (mut used, mut until) = (0_u64, None);
        for (expires, tokens) in uses.into_iter().rev() {
            used = used.saturating_add(tokens);
            until = until.or((used >= limit).then_some(expires));
        }
        Some(DailyOverrun { used, limit, until: until? })
    }

    pub fn find(project: &Project, runs: &Runs, limits: &Limits) -> Option<DailyOverrun> {
        if limits.daily_tokens == 0 {
            return None;
        }
        let now = Time::now();
        let finished = project.store.finished_since(now.minus(DAY)).unwrap_or_default();
        // A run can finish between the two readings.
        let finished = finished.iter().filter(|run| runs.by_id(&run.id).is_none());
        let all = finished.chain(runs.open.iter().map(|open| &open.run));
        DailyOverrun::among(all.flat_map(|run| &run.attempts), limits.daily_tokens, now)
    }

    pub fn raise_alert(&self, project: &Project) -> Result<()> {
        project.notice_once(ALERT, "the queue is paused", &self.to_string())
    }

    pub fn is_alert_stale(project: &Project, runs: &Runs, limits: &Limits) -> bool {
        project.has_notice_marker(ALERT) && DailyOverrun::find(project, runs, limits).is_none()
    }

    pub fn end_stale_alert(project: &Project, limits: &Limits) -> Result<()> {
        if project.has_notice_marker(ALERT)
            && DailyOverrun::is_alert_stale(project, &Runs::load(project)?, limits)
        {
            project.end_notice(ALERT)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::{TokenUsage, agent_event::Window};

    fn hour(count: u64) -> Time {
        Time(0).plus(Duration::from_hours(count))
    }

    #[test]
    fn the_daily_limit_holds_until_enough_use_is_a_day_old() {
        // At hour 30: when each attempt ended and what it used. Then the use that counts, and the hour it ends.
        type Use = (Option<u64>, u64);
        let rows: [(&[Use], _); 6] = [
            (&[], None),
            (&[(Some(29), 99)], None),
            (&[(Some(6), 500), (Some(29), 99)], None),
            (&[(Some(29), 60), (Some(10), 40)], Some((100, 34))),
            (&[(Some(10), 40), (Some(20), 60), (Some(29), 60)], Some((160, 44))),
            (&[(None, 100)], Some((100, 54))),
        ];
        for (uses, expected) in rows {
            let attempt = |&(ended, input): &Use| Attempt {
                ended: ended.map(hour),
                tokens: Some(TokenUsage { input, cached: 1000, output: 0 }),
                ..Attempt::default()
            };
            let attempts: Vec<Attempt> = uses.iter().map(attempt).collect();
            let found = DailyOverrun::among(attempts.iter(), 100, hour(30));
            assert_eq!(
                found.map(|it| (it.used, it.until)),
                expected.map(|(used, at)| (used, hour(at))),
                "{uses:?}"
            );
        }
    }

    #[test]
    fn the_reserve_holds_until_each_low_window_has_reset() {
        // At hour 2: the reserve, and the use of the windows that reset at hours 1, 5 and 100.
        let rows = [
            (0, [100.0, 100.0, 100.0], None),
            (20, [99.0, 79.9, 0.0], None),
            (20, [0.0, 80.0, 79.0], Some(5)),
            (20, [0.0, 80.0, 85.0], Some(100)),
        ];
        for (reserve, used, expected) in rows {
            let window =
                |(used_percent, at): (f64, u64)| (at.to_string(), Window { used_percent, resets: hour(at) });
            let windows = used.into_iter().zip([1, 5, 100]).map(window).collect();
            assert_eq!(reserved_until(&windows, reserve, hour(2)), expected.map(hour), "{used:?}");
        }
    }
}
