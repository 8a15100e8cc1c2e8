//! The reviewer: a fresh agent that reads unattended work before it lands, and cannot change it.

use anyhow::{Context, Result};

use crate::land::pr_record::PrRecord;
use crate::run::{Next, Review, ReviewReason, Role, StartReason, Transition, Verdict};
use crate::runner::RunContext;
use crate::store::events::Kind;
use crate::sys::{crash, text};
use crate::words::Supervision;
use crate::worktree::{commit, lease, unseen};

#[derive(Debug, PartialEq)]
pub(super) enum Due {
    Nothing,
    Review,
    Person(ReviewReason),
}

/// Decides for work with this `tree`, at which its author has made this many `attempts`.
fn decide(reviews: &[Review], rounds: usize, tree: &str, attempts: usize) -> Due {
    let Some(last) = reviews.last() else { return Due::Review };
    match last.verdict {
        Some(Verdict::Approved) if last.tree == tree => Due::Nothing,
        Some(Verdict::ChangesRequested) if last.after_attempts == attempts => {
            Due::Person(ReviewReason::ReviewerObjects)
        }
        Some(Verdict::Missing) if last.after_attempts == attempts => Due::Person(ReviewReason::NoVerdict(
            text::truncate(last.notes.lines().next().unwrap_or_default(), 200),
        )),
        _ if reviews.len() < rounds => Due::Review,
        _ => Due::Person(ReviewReason::NotReviewed),
    }
}

/// Returns what the author's work still needs. Once it has a pull request, the reviews there decide.
pub(super) fn due(ctx: &RunContext, tree: &str) -> Due {
    let is_unattended = ctx.run.mode == Supervision::Unsupervised && ctx.is_agents_work();
    match &ctx.config.review {
        Some(reviewer) if is_unattended && !PrRecord::is_open(ctx.project, &ctx.run.task_id) => {
            decide(ctx.run.reviews(), reviewer.rounds.get(), tree, ctx.run.author_attempts())
        }
        _ => Due::Nothing,
    }
}

pub(super) fn request(tip: &str, tree: &str, no_changes: bool) -> Transition {
    Transition::BeginReview(Review {
        commit: tip.to_owned(),
        tree: tree.to_owned(),
        no_changes,
        ..Review::default()
    })
}

fn last(ctx: &RunContext) -> Result<Review> {
    ctx.run.reviews().last().cloned().context("the run has no review")
}

/// Prepares the worktree for a reviewer's attempt: off the branch, and with nothing that changes counting as work.
pub fn begin(ctx: &mut RunContext) -> Result<()> {
    if ctx.run.role() != Role::Review {
        return Ok(());
    }
    let review = last(ctx)?;
    ctx.update_worktree(|lease| lease.reviewed_tip = Some(review.commit.clone()))?;
    commit::check_out(ctx, &review.commit)?;
    crash::point("review");
    Ok(())
}

/// The step after a review: put the worktree back, then go to the author with the notes, or on with the check.
pub(super) fn end(ctx: &mut RunContext) -> Result<Next> {
    let review = last(ctx)?;
    lease::renew(ctx)?;

    unseen::collect(ctx)?;
    crash::point("reviewed");
    let verdict = review.verdict.unwrap_or(Verdict::Missing);
    let note = format!("{verdict}: {}", review.notes.lines().next().unwrap_or_default());
    let note = note.trim_end_matches([':', ' ']);
    ctx.info(&format!("the reviewer's verdict is {note}"));
    ctx.run.event(Kind::Reviewed, Some(note));
    let has_round =
        ctx.config.review.as_ref().is_some_and(|reviewer| ctx.run.reviews().len() < reviewer.rounds.get());
    Ok(match verdict {
        Verdict::ChangesRequested if has_round => Transition::Revise(StartReason::ChangesRequested),
        _ => Transition::Check { no_changes: review.no_changes },
    }
    .into())
}

#[cfg(test)]
mod tests {
    use super::{ReviewReason::*, Verdict::*, *};

    #[test]
    fn only_an_approval_of_this_tree_lets_it_pass() {
        let review = |verdict| Review {
            tree: "seen".into(),
            after_attempts: 1,
            verdict: Some(verdict),
            notes: "why\nmore".into(),
            ..Review::default()
        };
        assert_eq!(decide(&[], 1, "seen", 1), Due::Review);
        // The last verdict, the rounds, the tree, and the author's attempts.
        let rows = [
            (Approved, 1, "seen", 2, Due::Nothing),
            (Approved, 2, "changed", 1, Due::Review),
            (Approved, 1, "changed", 2, Due::Person(NotReviewed)),
            (ChangesRequested, 2, "seen", 2, Due::Review),
            (ChangesRequested, 1, "seen", 1, Due::Person(ReviewerObjects)),
            (ChangesRequested, 1, "changed", 2, Due::Person(NotReviewed)),
            (Missing, 2, "seen", 1, Due::Person(NoVerdict("why".into()))),
            (Missing, 2, "seen", 2, Due::Review),
        ];
        for (verdict, rounds, tree, attempts, expected) in rows {
            assert_eq!(
                decide(&[review(verdict)], rounds, tree, attempts),
                expected,
                "{verdict} {rounds} {tree}"
            );
        }
    }
}
