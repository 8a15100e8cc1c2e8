//! Says what teammates have to do with a task, as of the last fetch.

use std::collections::BTreeMap;

use crate::queue::{Board, Phase};
use crate::run::{Outcome, Run};
use crate::store::shared::ClaimState;
use crate::sys::{clock, text};

/// Returns one line on who has which tasks, and on what is wrong with the remote.
pub fn summary(board: &Board) -> Option<String> {
    board.team.shared.as_ref()?;
    let mut by_owner = BTreeMap::<&str, Vec<&str>>::new();
    for task in &board.list.tasks {
        if let Some(claim) = board.teammates_claim(&task.id).filter(|it| it.state != ClaimState::Closed) {
            by_owner.entry(&claim.owner).or_default().push(&task.id);
        }
    }
    let owners = by_owner.iter().map(|(owner, ids)| format!("{owner} has {}", text::abbreviate_list(ids)));
    let parts: Vec<String> = owners.chain(board.team.problem().map(str::to_owned)).collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

/// Returns why a task has its phase, if that comes from the remote and not from this clone.
pub fn reasons(board: &Board, id: &str) -> Vec<String> {
    let mut reasons = match (board.teammates_claim(id), board.list.task(id)) {
        (Some(claim), _) => {
            vec![claim.to_string(), format!("it was claimed at {}", claim.since.local("%F %H:%M"))]
        }
        (None, Some(task)) if board.team.incoming(id).is_some_and(|it| it.status != Some(task.status)) => {
            Vec::from_iter(board.team.outdated(task))
        }
        _ => Vec::new(),
    };
    if let Some(time) = board.project.store.last_fetch().filter(|_| !reasons.is_empty()) {
        reasons.push(format!("the remote was last fetched {} ago", clock::age(time)));
    }
    reasons
}

/// Whether a teammate has the task of this finished run, or has done it since. The run then says nothing of it.
pub fn is_superseded(board: &Board, run: &Run) -> bool {
    let is_closed_since =
        || run.outcome() != Some(Outcome::Closed) && board.phase(&run.task_id) == Some(Phase::Closed);
    board.teammates_claim(&run.task_id).is_some() || (board.team.shared.is_some() && is_closed_since())
}
