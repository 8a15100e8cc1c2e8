//! Examining an agent's work for findings, and deciding whether they go back to it.

use anyhow::Result;

use super::{mode, pr_record::PrRecord};
use crate::config::LandMode;
use crate::findings::{self, Context};
use crate::run::{Attempt, Finding, StartReason, Transition};
use crate::runner::RunContext;
use crate::store::events::Kind;
use crate::sys::text::{self, Fingerprint};
use crate::sys::{crash, git};
use crate::worktree::fork_point;

/// An agent that answers each finding with a new one hears of this many.
const MAX_ROUNDS: usize = 2;

/// Records the findings of the work that has this `tree`, and builds on the commit `head`.
pub fn tree(ctx: &mut RunContext, head: &str, tree: &str) -> Result<()> {
    if !ctx.is_agents_work() {
        return Ok(());
    }
    let from = fork_point::require_start(ctx.project, &ctx.git()?, ctx.worktree()?, head)?;
    change(ctx, &from, head, tree)
}

/// Like [`tree`], where the work is known to start `from` this commit.
pub fn change(ctx: &mut RunContext, from: &str, head: &str, tree: &str) -> Result<()> {
    if !ctx.is_agents_work() {
        return Ok(());
    }
    let context = Context {
        check: ctx.check_command(),
        accept: ctx.task.accept.as_deref(),
        touches: &ctx.task.touches,
    };
    let allowed = [&ctx.config.allow[..], &ctx.task.allow].concat();
    let git = ctx.git()?;
    // A landing squashes the branch, but a push publishes each of its commits.
    let pushed = if mode::of_run(ctx) == LandMode::Pr { git.resolve(head)? } else { None };
    let examined =
        Some(Fingerprint::of(format!("{from} {tree} {pushed:?} {context:?} {allowed:?}").as_bytes()));
    if ctx.run.evidence.examined == examined {
        return Ok(());
    }
    let own_file = ctx.run.task_path();
    let mut found = findings::of_change(&git, from, tree, context)?;
    if let Some(tip) = &pushed {
        found.extend(in_earlier_commits(ctx, from, tip, &found)?);
    }
    found.retain(|finding| finding.path != own_file);
    let mut changed = git.changed_paths(from, tree)?;
    changed.retain(|path| *path != own_file);
    let evidence = &mut ctx.run.evidence;
    evidence.set_files(&changed);
    (evidence.examined, evidence.in_diff, evidence.allowed) = (examined, found, allowed);
    ctx.run.save()?;
    crash::point("findings");
    Ok(())
}

/// Returns what the branch's unpushed commits would publish, beyond the `known` findings of its end result.
fn in_earlier_commits(ctx: &RunContext, from: &str, tip: &str, known: &[Finding]) -> Result<Vec<Finding>> {
    let git = ctx.git()?;
    let remote_head = PrRecord::read(ctx.project, &ctx.run.task_id)?.and_then(|record| record.remote_head);
    let list = [
        "rev-list",
        "--min-parents=1",
        "--no-merges",
        "--ignore-missing",
        tip,
        "--not",
        "--end-of-options",
        from,
    ];
    let mut found: Vec<Finding> = Vec::new();
    for commit in git.run(&list.into_iter().chain(remote_head.as_deref()).collect::<Vec<_>>())?.lines() {
        for mut finding in findings::unfit_to_publish(&git, commit)? {
            if !known.iter().chain(&found).any(|it| it.holds && it.path == finding.path) {
                finding.message = format!(
                    "in the commit {}, which a push would publish, {}",
                    git::short(commit),
                    finding.message
                );
                found.push(finding);
            }
        }
    }
    Ok(found)
}

/// Like [`tree`], for the work that is committed at `tip`.
pub fn commit(ctx: &mut RunContext, tip: &str) -> Result<()> {
    if ctx.is_agents_work() { tree(ctx, tip, &ctx.git()?.tree_of(tip)?) } else { Ok(()) }
}

/// Whether findings that hold go back to the agent. Once one of them has, they are for a person.
fn go_back(holds: &[Finding], attempts: &[Attempt]) -> bool {
    let told = attempts.iter().filter_map(|attempt| match &attempt.reason {
        StartReason::Findings { findings } => Some(findings),
        _ => None,
    });
    let remains = |old: &Finding| holds.iter().any(|new| (new.kind, &new.path) == (old.kind, &old.path));
    !holds.is_empty() && told.clone().count() < MAX_ROUNDS && !told.flatten().any(remains)
}

/// Returns another attempt, if the recorded findings call for one.
pub fn send_back(ctx: &RunContext) -> Option<Transition> {
    let mut findings = ctx.run.evidence.holds();
    findings.retain(|finding| !ctx.run.has_listed(finding));
    if !go_back(&findings, &ctx.run.attempts) {
        return None;
    }
    let list: Vec<String> = findings.iter().map(Finding::to_string).collect();
    let note = format!("the work is held by {}: {}", text::pluralize(list.len(), "finding"), list.join("; "));
    ctx.info(&format!("{note}; sending it back to the agent"));
    ctx.run.event(Kind::Retry, Some(&note));
    Some(Transition::Revise(StartReason::Findings { findings }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::words::FindingKind;

    #[test]
    fn a_finding_goes_back_once() {
        let findings = |paths: &str| -> Vec<Finding> {
            let finding = |path: &str| Finding {
                kind: FindingKind::Tests,
                path: path.into(),
                message: paths.into(),
                holds: true,
            };
            paths.split_whitespace().map(finding).collect()
        };
        let rows: [(&str, &[&str], bool); 6] = [
            ("", &[], false),
            ("a", &[], true),
            ("a", &["a b"], false),
            ("a c", &["a"], false),
            ("c", &["a"], true),
            ("c", &["a", "b"], false),
        ];
        for (holds, told, expected) in rows {
            let attempt = |paths: &&str| Attempt {
                reason: StartReason::Findings { findings: findings(paths) },
                ..Attempt::default()
            };
            assert_eq!(
                go_back(&findings(holds), &told.iter().map(attempt).collect::<Vec<_>>()),
                expected,
                "{holds} {told:?}"
            );
        }
    }
}
