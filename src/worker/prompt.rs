//! Gathers from git what an attempt's prompt needs.

use anyhow::Result;

use super::{handover, uncommitted};
use crate::agent::{plan_prompt, prompt::Prompt, review_prompt::ReviewPrompt};
use crate::queue::drafts;
use crate::run::{Role, StartReason, Verdict};
use crate::runner::RunContext;
use crate::task::Status;
use crate::worktree::{byproducts, fork_point};

/// `extra` is the project's part of it.
pub fn build(ctx: &RunContext, reason: &StartReason, resumed: bool, extra: &str) -> Result<String> {
    if ctx.run.role() == Role::Review {
        for_review(ctx, extra)
    } else {
        for_work(ctx, reason, resumed, extra)
    }
}

fn for_work(ctx: &RunContext, reason: &StartReason, resumed: bool, extra: &str) -> Result<String> {
    let base = &ctx.worktree()?.base;
    let log = [
        "log",
        "--format=- %h %s",
        "--no-show-signature",
        "-50",
        "HEAD",
        "--not",
        &ctx.project.base_ref(base),
    ];
    let commits = if *reason == StartReason::First { String::new() } else { ctx.git()?.run(&log)? };
    let check = ctx.check_command();
    let uncommitted = &if resumed { Vec::new() } else { uncommitted::announce(ctx)? };
    let briefing = match ctx.run.role() {
        Role::Plan => {
            let list = ctx.project.tasks.list()?;
            let [own, turned_down] =
                [Status::Draft, Status::Cancelled].map(|it| drafts::with_status(&list, &ctx.run.task_id, it));
            plan_prompt::instructions(drafts::MAX_IN_PLAN, check, &own, &turned_down)
        }
        _ if resumed => String::new(),
        _ => handover::build(ctx),
    };
    let prompt = Prompt {
        run: &ctx.run,
        reason,
        body: &ctx.body,
        briefing: &briefing,
        // A runner has the remote's base under the plain name.
        base: &if ctx.is_remote() { base.clone() } else { ctx.project.base_name(base) },
        check,
        accept: ctx.task.accept.as_deref(),
        commits: &commits,
        uncommitted,
        hidden: &byproducts::untracked(&ctx.worktree()?.path),
        extra,
        resumed,
    };
    Ok(prompt.text())
}

fn for_review(ctx: &RunContext, extra: &str) -> Result<String> {
    let git = ctx.git()?;
    let start = fork_point::require_start(ctx.project, &git, ctx.worktree()?, "HEAD")?;
    let has_verdict = |verdict| matches!(verdict, Some(Verdict::Approved | Verdict::ChangesRequested));
    let earlier = ctx.run.reviews().iter().rfind(|review| has_verdict(review.verdict));
    let mut from = start.clone();
    if let Some(review) = earlier {
        // What a merge of the base has brought in since is not the author's.
        from = git.merge(&review.commit, &start)?.tree;
    }
    let own_file = format!(":(exclude,literal){}", ctx.run.task_path());
    let diff = git.run(&[
        "diff-tree",
        "-p",
        "-M",
        "--no-ext-diff",
        "--no-textconv",
        &from,
        "HEAD",
        "--",
        &own_file,
    ])?;
    Ok(ReviewPrompt { run: &ctx.run, body: &ctx.body, extra, earlier, diff: &diff, start: &start }.text())
}
