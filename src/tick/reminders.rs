//! Raises an unanswered question again every `remind`, even if its alert was dismissed.

use anyhow::Result;

use super::Scope;
use crate::config::Config;
use crate::project::Project;
use crate::queue::LockedRun;
use crate::run::{Run, Verb};
use crate::sys::clock::Time;

/// Returns when a parked run's question is next raised.
pub fn due(run: &Run, config: &Config) -> Option<Time> {
    let is_question = matches!(run.verb(), Some(Verb::NeedsDecision | Verb::Blocked));
    let parked = run.parked().filter(|parked| parked.gate.is_none() && is_question)?;
    // A time in the future is from before the clock was set back.
    let last =
        [Some(parked.alerted), run.reminded].into_iter().flatten().filter(|it| *it <= Time::now()).max();
    Some(last.map_or(Time(0), |last| last.plus(config.limits.remind.0)))
}

pub fn fire(project: &Project, scope: Scope) -> Result<()> {
    let config = project.config()?;

    LockedRun::remind_all(project, |run| due(run, &config).is_some_and(|time| scope.includes(time)))
}
