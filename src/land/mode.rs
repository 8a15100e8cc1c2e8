//! How a task's work will land: by itself, after a review, or through a pull request.

use super::pr_record::PrRecord;
use crate::config::{Config, LandMode};
use crate::project::Project;
use crate::runner::{RunContext, command};
use crate::task::Task;
use crate::words::Supervision;

/// Whether it is an agent's work that no check proves. A task's own command is a person's work.
pub fn is_unchecked(config: &Config, task: &Task) -> bool {
    task.run.is_none() && command::check_command(config, task).is_none()
}

pub fn land_mode(project: &Project, config: &Config, task: &Task, supervision: Supervision) -> LandMode {
    if task.is_plan {
        return LandMode::Review;
    }
    decide(config.land.mode(supervision), is_unchecked(config, task), PrRecord::is_open(project, &task.id))
}

pub fn of_run(ctx: &RunContext) -> LandMode {
    land_mode(ctx.project, ctx.config, &ctx.task, ctx.run.mode)
}

fn decide(configured: LandMode, is_unchecked: bool, has_pull_request: bool) -> LandMode {
    match configured {
        // Work that is in a pull request stays there, whatever the config says by now.
        _ if has_pull_request => LandMode::Pr,
        LandMode::Merge if is_unchecked => LandMode::Review,
        configured => configured,
    }
}

#[cfg(test)]
mod tests {
    use super::{LandMode::*, decide};

    #[test]
    fn unchecked_work_never_lands_unseen() {
        let rows = [
            (Merge, false, false, Merge),
            (Merge, true, false, Review),
            (Review, false, false, Review),
            (Pr, true, false, Pr),
            (Merge, true, true, Pr),
        ];
        for (configured, is_unchecked, has_pull_request, expected) in rows {
            assert_eq!(decide(configured, is_unchecked, has_pull_request), expected, "{configured}");
        }
    }
}
