//! Verifying a tree: running the check and the task's `accept` on it, unless this very tree has passed them.

use anyhow::Result;

use super::accept;
use crate::run::{CheckFailure, Proof, ProofResult, Run};
use crate::runner::RunContext;
use crate::store::events::Kind as Event;
use crate::sys::{env, text::Fingerprint};
use crate::words::FindingKind;
use crate::worktree::{isolation, rescue, setup, trial::Ignored, unseen};

pub type CheckResult = Result<(), CheckFailure>;

/// Only the last few passes are worth remembering: the branch's own, and the latest merges.
const PASSES_KEPT: usize = 8;

fn pass_of(tree: &str, command: &str) -> Fingerprint {
    Fingerprint::of(format!("{tree} {command}").as_bytes())
}

/// Like [`pass_of`], for a pass that other processes rely on. One with another PATH or runner may lack the tools, and must
/// not blame a task for that.
pub fn shared_pass_of(run: &Run, tree: &str, command: &str) -> Fingerprint {
    pass_of(
        tree,
        &format!("{command} {}", run.runner.clone().or_else(|| env::get("PATH")).unwrap_or_default()),
    )
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Check,
    Accept,
}

/// What is to be verified. The worktree holds it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub tree: &'a str,
    pub what: What,
    /// Is asked now and then. `true` stops the command with [`crate::runner::Interrupt::Outdated`].
    pub is_outdated: &'a dyn Fn() -> bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum What {
    /// The branch as its agent has left it.
    Branch,
    /// The work with other commits, which may have changed what `setup` installs.
    Merge,
    /// Like `Merge`, where a batch has passed the check already.
    AcceptOnly,
    /// A commit without the work, which has to pass only the project's check.
    Base,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Try {
    First,
    /// A pass now shows that the check is flaky.
    Rerun,
    AfterSetup,
}

fn next_try(failures: u32, reruns: u32, may_need_setup: bool) -> Option<Try> {
    match failures {
        0 => Some(Try::First),
        _ if failures <= reruns => Some(Try::Rerun),
        _ => (may_need_setup && failures - 1 == reruns).then_some(Try::AfterSetup),
    }
}

fn commands(ctx: &RunContext, what: What) -> Vec<(Kind, String)> {
    let (check, accept) = match what {
        What::Branch | What::Merge => (ctx.check_command(), ctx.task.accept.as_deref()),
        What::AcceptOnly => (None, ctx.task.accept.as_deref()),
        What::Base => (ctx.config.check.as_deref(), None),
    };
    let both = [(Kind::Check, check), (Kind::Accept, accept)];
    both.into_iter().filter_map(|(kind, command)| Some((kind, command?.to_owned()))).collect()
}

pub fn has_proof(ctx: &RunContext) -> bool {
    !commands(ctx, What::Branch).is_empty()
}

/// Returns whether `tree` has passed everything already.
pub fn has_passed(ctx: &RunContext, tree: &str) -> bool {
    commands(ctx, What::Branch).iter().all(|(_, it)| ctx.run.checked_trees.contains(&pass_of(tree, it)))
}

/// Returns the project's check, unless the task has its own.
pub fn shared_check<'c>(ctx: &'c RunContext) -> Option<&'c str> {
    ctx.config.check.as_deref().filter(|check| ctx.check_command() == Some(check))
}

fn record(ctx: &mut RunContext, kind: Kind, command: String, has_passed: bool) {
    let result = match kind {
        _ if !has_passed => ProofResult::Failed,
        Kind::Accept if accept::passes_on_base(ctx) => ProofResult::PassesOnBase,
        _ => ProofResult::Passed,
    };
    let evidence = &mut ctx.run.evidence;
    let proof = if kind == Kind::Check { &mut evidence.check } else { &mut evidence.accept };
    *proof = Some(Proof { command, result });
}

/// Makes the evidence say that all commands have passed, or that none has been run on the work as it is now.
pub fn set_evidence(ctx: &mut RunContext, has_passed: bool) {
    (ctx.run.evidence.check, ctx.run.evidence.accept) = (None, None);
    for (kind, command) in commands(ctx, What::Branch).into_iter().filter(|_| has_passed) {
        record(ctx, kind, command, true);
    }
}

impl<'a> Subject<'a> {
    pub fn new(tree: &'a str, what: What) -> Subject<'a> {
        Subject { tree, what, is_outdated: &|| false }
    }

    fn failure(self, output: String, is_shared: bool) -> CheckFailure {
        CheckFailure { tree: self.tree.to_owned(), output, is_shared }
    }

    fn run_commands(self, ctx: &mut RunContext) -> Result<CheckResult> {
        for (kind, command) in commands(ctx, self.what) {
            let pass = pass_of(self.tree, &command);
            let name = match (self.what, kind) {
                (What::Base, _) => "base check",
                (_, Kind::Check) => "check",
                (_, Kind::Accept) => "accept",
            };
            let mut outcome = Ok(());
            if !ctx.run.checked_trees.contains(&pass) {
                outcome = ctx.run_script_unless(name, &command, self.is_outdated)?;
                ctx.run.checked_trees.splice(..0, outcome.is_ok().then_some(pass));
                ctx.run.checked_trees.truncate(PASSES_KEPT);
            }
            if self.what != What::Base {
                record(ctx, kind, command, outcome.is_ok());
            }
            ctx.run.save()?;
            if let Err(output) = outcome {
                return Ok(Err(self.failure(output, kind == Kind::Check && shared_check(ctx).is_some())));
            }
        }
        Ok(Ok(()))
    }

    /// Runs the commands without the work that git does not see.
    fn run(self, ctx: &mut RunContext) -> Result<CheckResult> {
        rescue::begin_scratch(ctx)?;
        if let Err(output) = setup::follow_inputs(ctx)? {
            return Ok(Err(self.failure(output, false)));
        }
        isolation::require(&ctx.path_map()?, &ctx.run.task_id)?;
        setup::start_services(ctx)?;
        let is_work = self.what != What::Base;
        let ignored = (self.what != What::Branch).then(|| Ignored::now(ctx)).transpose()?;
        let is_hidden = !(is_work && ctx.run.evidence.unseen.is_needed) && unseen::hide(ctx)?;
        let mut result = self.run_commands(ctx);
        unseen::put_back(ctx, is_work && matches!(result, Ok(Ok(()))))?;
        ignored.map(|before| before.remove_newer(ctx)).transpose()?;
        if let (Ok(Err(failure)), true) = (&mut result, is_hidden && is_work) {
            failure.output +=
                "\nThe check ran without ignored files and hidden edits, because those would not land.";
        }
        result
    }

    fn next_try(self, ctx: &RunContext, failures: u32) -> Result<Option<Try>> {
        let may_need_setup =
            ctx.worktree()?.warm || (self.what != What::Branch && ctx.config.setup.is_some());
        Ok(next_try(failures, ctx.config.limits.check_reruns, may_need_setup))
    }

    pub fn has_try_left(self, ctx: &RunContext, failures: u32) -> Result<bool> {
        Ok(self.next_try(ctx, failures)?.is_some())
    }

    /// Makes the one try that is due after this many `failures`.
    pub fn try_once(self, ctx: &mut RunContext, failures: u32) -> Result<CheckResult> {
        let this_try = self.next_try(ctx, failures)?.unwrap_or(Try::Rerun);
        if this_try != Try::First {
            // What the check has left must not help it to pass.
            rescue::clear_for_scratch(ctx)?;
        }
        if this_try == Try::AfterSetup {
            let set_up = if ctx.worktree()?.warm { setup::start_afresh(ctx)? } else { setup::run(ctx)? };
            if let Err(output) = set_up {
                let mut failure =
                    ctx.run.failed_check.clone().unwrap_or_else(|| self.failure(String::new(), false));
                failure.output += &format!("\nAfter that, {output}");
                return Ok(Err(failure));
            }
        }
        let result = self.run(ctx)?;
        ctx.run.failed_check = result.clone().err();
        if result.is_ok() && this_try == Try::Rerun {
            let note = "the check failed, and then passed on the same files";
            ctx.info(note);
            ctx.run.event(Event::Flaked, Some(note));
            ctx.run.evidence.flakes += 1;
        }
        Ok(result)
    }

    /// Tries until it passes, or has no try left. The caller has a check slot.
    pub fn verify(self, ctx: &mut RunContext) -> Result<CheckResult> {
        if self.what != What::Base && has_passed(ctx, self.tree) {
            set_evidence(ctx, true);
            return Ok(Ok(()));
        }
        let mut failures = 0;
        loop {
            let result = self.try_once(ctx, failures)?;
            failures += 1;
            if result.is_ok() || !self.has_try_left(ctx, failures)? {
                return Ok(result);
            }
        }
    }

    /// After a failure, tries with the work that git does not see. If it passes only with that, it is a finding.
    pub fn passes_with_unseen(self, ctx: &mut RunContext) -> Result<bool> {
        let evidence = &ctx.run.evidence;
        // Where no finding would hold the work, it must not pass with them.
        if evidence.unseen.is_needed
            || evidence.allowed.contains(&FindingKind::Files)
            || !unseen::exists(ctx)?
        {
            return Ok(false);
        }
        ctx.info("running the check once more, with the ignored files and hidden edits");
        rescue::clear_for_scratch(ctx)?;
        setup::start_services(ctx)?;
        // Set beforehand, so that it is saved with the pass.
        ctx.run.evidence.unseen.is_needed = true;
        let result = self.run_commands(ctx);
        ctx.run.evidence.unseen.is_needed = false;
        let has_passed = result?.is_ok();
        if has_passed {
            unseen::mark_needed(ctx)?;
        }
        Ok(has_passed)
    }
}

#[cfg(test)]
mod tests {
    use super::{Try::*, *};

    #[test]
    fn reruns_come_before_a_new_setup() {
        let tries =
            |reruns, setup| Vec::from_iter((0..).map_while(|failures| next_try(failures, reruns, setup)));
        assert_eq!(tries(0, false), [First]);
        assert_eq!(tries(0, true), [First, AfterSetup]);
        assert_eq!(tries(1, false), [First, Rerun]);
        assert_eq!(tries(2, true), [First, Rerun, Rerun, AfterSetup]);
    }
}
