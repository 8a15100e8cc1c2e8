//! The steps of a plan, in place of the check and the landing. Its product is drafts, and its branch never lands.

use anyhow::Result;

use super::blame::retry_or_fail;
use crate::queue::{drafts, plan_check};
use crate::run::{Finding, Next, Release, ReviewReason, Transition};
use crate::runner::RunContext;
use crate::store::events::Kind;
use crate::sys::text;
use crate::words::FindingKind;
use crate::worktree::{diff, lease};

/// Returns how many drafts the plan has, or what is wrong with them.
fn validate(ctx: &RunContext) -> Result<Result<usize, String>> {
    let list = ctx.project.tasks.list()?;
    let faults = plan_check::faults(&list, &ctx.run.task_id, &ctx.run.filed);
    if faults.is_empty() {
        return Ok(Ok(drafts::of(&list, &ctx.run.task_id).len()));
    }
    Ok(Err(format!("the plan cannot run: {}", faults.join(";\n"))))
}

pub(super) fn check(ctx: &mut RunContext, no_changes: bool) -> Result<Next> {
    lease::renew(ctx)?;
    remark_on_edits(ctx)?;
    Ok(match validate(ctx)? {
        Err(faults) => retry_or_fail(ctx, faults).into(),
        Ok(0) if !no_changes => {
            retry_or_fail(ctx, "the plan has no tasks; file them with `crank add`".to_owned()).into()
        }
        Ok(count) => {
            ctx.run.event(Kind::TaskCompleted, ctx.run.note());
            Release::Review(vec![ReviewReason::Plan(count)]).into()
        }
    })
}

/// The tasks were planned with those edits in view, so the person should know of them.
fn remark_on_edits(ctx: &mut RunContext) -> Result<()> {
    let git = ctx.git()?.read_only()?;
    let edited = match diff::by(&git, ctx.project, ctx.worktree()?)? {
        Some(change) => git.changed_paths(&change.from, &change.to)?,
        None => Vec::new(),
    };
    let remark = Finding {
        kind: FindingKind::Files,
        path: text::abbreviate_list(&edited),
        message: "the agent changed that, but a plan cannot land code".to_owned(),
        holds: false,
    };
    ctx.run.evidence.in_diff = Vec::from_iter((!edited.is_empty()).then_some(remark));
    Ok(())
}

/// It validates again, since the person may have edited the drafts.
pub(super) fn land(ctx: &mut RunContext) -> Result<Next> {
    Ok(match validate(ctx)? {
        Err(faults) => Release::blocked(format!("its last landing was refused: {faults}")).into(),
        Ok(count) if ctx.run.needs_review(&[ReviewReason::Plan(count)]) => {
            Release::Review(vec![ReviewReason::Plan(count)]).into()
        }
        Ok(_) => Transition::NothingToLand.into(),
    })
}

/// Opens the drafts. The approval is on record by now, so recovery finishes this.
pub(super) fn open_drafts(ctx: &RunContext) -> Result<()> {
    let opened = drafts::open_all(ctx.project, &ctx.run.task_id)?;
    if opened.is_empty() {
        ctx.info("the plan has no draft left to open");
    } else {
        ctx.info(&format!(
            "opened {}: {}",
            text::pluralize(opened.len(), "task"),
            text::abbreviate_list(&opened)
        ));
    }
    Ok(())
}
