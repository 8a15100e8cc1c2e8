//! An unanswered question is raised again every `remind`, even if its alert was dismissed.

use anyhow::Result;

use super::Scope;
use crate::config::Config;
use crate::project::Project;
use crate::queue::LockedRun;
use crate::run::{Run, Verb};
use crate::sys::clock::Time;

/// When a parked run's question is to be raised again.
pub fn due(run: &Run, config: &Config) -> Option<Time> {
    let is_question = matches!(run.verb(), Some(Verb::NeedsDecision | Verb::Blocked));
    let hold = run.parked().filter(|hold| hold.gate.is_none() && is_question)?;
    Some(hold.alerted.max(run.reminded.unwrap_or_default()).plus(config.limits.remind.0))
}

pub fn fire(project: &Project, scope: Scope) -> Result<()> {
    let config = project.config()?;
    let is_due = |time| scope == Scope::Everything || time <= Time::now();
    LockedRun::remind_all(project, |run| due(run, &config).is_some_and(is_due))
}
