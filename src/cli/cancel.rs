//! `crank cancel`: cancels a task's run, a plan, or an agent's draft.

use anyhow::Result;

use super::{RepoArg, TaskIds, powers, require_person};
use crate::land::pr_record::{self, PrRecord};
use crate::project::Project;
use crate::queue::{Board, Phase, control, drafts};
use crate::sys::{console, text};
use crate::task::Status;
use crate::team;

pub fn run(repo: &RepoArg, tasks: &TaskIds) -> Result<()> {
    let project = &repo.project()?;
    if let Some(caller) = powers::calling_agent(repo).filter(|caller| caller.is_in(project)) {
        return tasks.each(project, |_, id| caller.request_draft(id, None));
    }
    powers::refuse_agent(repo)?;
    let result = tasks.each(project, cancel);
    team::settle(project);
    result
}

/// Each step can be repeated, so the same command finishes one that was cut short.
fn cancel_plan(board: &Board, id: &str) -> Result<()> {
    require_person("cancel")?;
    if board.runs.of(id).is_some() {
        control::cancel(board.project, id)?;
    }
    // A landing may have come first.
    let now = Board::load(board.project)?;
    if now.phase(id) == Some(Phase::Closed) {
        return Err(now.refusal(id, "cancel"));
    }
    let dropped = text::pluralize(drafts::drop_all(board.project, id)?.len(), "draft");
    control::set_status(board.project, id, Status::Cancelled)?;
    console::say(&format!("cancelled the plan {id} and deleted its {dropped}"));
    let opened =
        Vec::from_iter(drafts::with_status(&board.list, id, Status::Open).into_iter().map(|it| &it.id));
    if !opened.is_empty() {
        let opened = text::abbreviate_list(&opened);
        console::say(&format!("{opened} stays because you opened it, but it may depend on a deleted draft"));
    }
    Ok(())
}

fn cancel(project: &Project, id: &str) -> Result<()> {
    let board = Board::load(project)?;
    let task = board.list.task(id);
    if task.is_some_and(|task| task.is_plan) && !board.require(id)?.is_over() {
        return cancel_plan(&board, id);
    }
    let is_draft = task.is_some_and(|task| task.drafted_by().is_some());
    if (is_draft || board.phase(id) == Some(Phase::NeedsHuman)) && board.runs.of(id).is_none() {
        require_person("cancel")?;
        control::set_status(project, id, Status::Cancelled)?;
        console::say(&format!(
            "cancelled {id}, which had not started; run `crank task reopen {id}` to bring it back"
        ));
        return Ok(());
    }
    control::cancel(project, id)?;
    console::say(&format!("cancelled {id}; run `crank retry {id}` to continue it"));
    if PrRecord::is_open(project, id) {
        console::say("crank is closing its pull request, unless that is already merged");
        pr_record::poll_now(project, id)?;
    }
    Ok(())
}
