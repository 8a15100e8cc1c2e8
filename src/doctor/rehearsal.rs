//! `crank doctor --try`: takes a run with no work through all that a task meets, and lands nothing.
//!
//! What fails here would fail every task, whatever its agent did.

use std::cell::RefCell;

use anyhow::Result;

use super::findings::{Findings, Health};
use super::try_sandbox;
use crate::config::{Config, Pattern};
use crate::error::{describe, refused};
use crate::project::Project;
use crate::run::WorktreeState;
use crate::runner::{Host, RunContext, Topic, services};
use crate::steps::scratch_run;
use crate::sys::clock::{self, Time};
use crate::sys::{git, text, waker::Waker};
use crate::worktree::message::Message;
use crate::worktree::{commit, git_settings, hooks, isolation, kept, lease, rescue, setup, tool_output};

const TASK_ID: &str = "crank-doctor";
/// How much of a command's output a finding holds.
const OUTPUT_LINES: usize = 12;

#[derive(Default)]
struct Rehearsal {
    findings: RefCell<Findings>,
}

impl Host for Rehearsal {
    fn warned(&self, topic: Topic, message: &str) {
        let check = match topic {
            Topic::Copy => "try-copy",
            Topic::Setup => "try-setup",
            Topic::GitSettings => "try-git",
        };
        self.add(check, Health::Warn, message);
    }

    fn shows_output(&self) -> bool {
        false
    }
}

pub fn run(findings: &mut Findings, project: &Project, config: &Config, base: &str) -> Result<()> {
    let (project, cold) = &scratch_run::aside(project, config, "rehearsal");
    let rehearsal = Rehearsal::default();
    // From here on Ctrl-C stops only the command, so that the worktree is still removed.
    let mut waker = Waker::with_signals()?;
    let run = scratch_run::begin(project, TASK_ID, "Rehearse a landing")?
        .ok_or_else(|| refused("another `crank doctor --try` is running", "wait for it to finish"))?;
    let mut ctx = RunContext::new(run, cold, &rehearsal, &mut waker)?;
    git_settings::remember(&ctx)?;
    let tried = rehearsal.try_all(&mut ctx, base, &config.keep);
    let ended = rehearsal.end(ctx);
    findings.0.append(&mut rehearsal.findings.borrow_mut().0);
    tried.and(ended)
}

/// Returns the first line of a failure, and the end of the rest.
fn shorten(failure: &str) -> String {
    let (headline, output) = failure.split_once('\n').unwrap_or((failure, ""));
    format!("{headline}\n{}", text::last_lines(output, OUTPUT_LINES)).trim_end().to_owned()
}

impl Rehearsal {
    fn add(&self, check: &'static str, health: Health, detail: impl Into<String>) {
        self.findings.borrow_mut().add(check, health, detail);
    }

    /// Records how a part went, and returns whether it passed.
    fn record(
        &self,
        ctx: &RunContext,
        check: &'static str,
        started: Time,
        result: Result<String>,
    ) -> Result<bool> {
        ctx.check_interrupt()?;
        match &result {
            Ok(what) => self.add(check, Health::Ok, format!("{what}, in {}", clock::brief(started.age()))),
            Err(error) => {
                self.add(check, Health::Fail, format!("in a fresh worktree, {}", shorten(&describe(error))))
            }
        }
        Ok(result.is_ok())
    }

    fn try_all(&self, ctx: &mut RunContext, base: &str, keep: &[Pattern]) -> Result<()> {
        let config = ctx.config;
        let passes = |script: &str| format!("`{script}` passes on the base branch");
        let started = Time::now();
        let result = lease::acquire(ctx, base);
        let is_made = ctx.worktree().is_ok_and(|lease| lease.state != WorktreeState::Planned);
        let (check, what) = match &config.setup {
            Some(setup) if is_made => ("try-setup", passes(setup)),
            _ => ("try-worktree", "created a worktree".to_owned()),
        };
        if !self.record(ctx, check, started, result.map(|()| what))? {
            return Ok(());
        }
        self.examine_setup(ctx, keep)?;
        let started = Time::now();
        services::save_teardown(ctx)?;
        if let Some(script) = &config.services {
            let result = setup::start_services(ctx).map(|()| passes(script));
            if !self.record(ctx, "try-services", started, result)? {
                return Ok(());
            }
        }
        if let Some(script) = &config.check {
            let started = Time::now();
            let result = run_check(ctx, script).map(|()| passes(script));
            if self.record(ctx, "try-check", started, result)? {
                self.examine_leftovers(ctx, keep)?;
                if let Some((health, detail)) = try_sandbox::examine(ctx, script)? {
                    self.add("try-sandbox", health, shorten(&detail));
                }
            }
        }
        rescue::restore(ctx)?;
        let started = Time::now();
        let result = try_commit(ctx, base);
        self.record(ctx, "try-commit", started, result).map(drop)
    }

    /// Warns of what `setup` makes that a warm worktree would lack, since `setup_inputs` spares it there.
    fn examine_setup(&self, ctx: &RunContext, keep: &[Pattern]) -> Result<()> {
        if ctx.config.setup.is_none() || ctx.config.setup_inputs.is_empty() || keep.is_empty() {
            return Ok(());
        }
        let mut lost = kept::list(&ctx.git()?, &[keep, &ctx.config.copy].concat())?.others;
        lost.retain(|path| !tool_output::is_output(&format!("{path}/")));
        if !lost.is_empty() {
            let paths = text::abbreviate_list(&lost);
            self.add(
                "try-keep",
                Health::Warn,
                format!(
                    "`setup` creates {paths}, which a reused worktree will not have; if tasks need that, add \
                 it to `keep`"
                ),
            );
        }
        Ok(())
    }

    /// Looks at what `setup` and the check have left in the worktree.
    fn examine_leftovers(&self, ctx: &RunContext, keep: &[Pattern]) -> Result<()> {
        let git = ctx.git()?;
        let left = git.uncommitted_paths()?;
        if !left.is_empty() {
            let paths = text::abbreviate_list(&left);
            let detail =
                format!("it writes {paths}, which would land if an agent ran it too; add that to .gitignore");
            self.add("try-check", Health::Warn, detail);
        }
        if !keep.is_empty() && has_nothing_to_keep(&kept::list(&git, keep)?) {
            let detail = "`keep` matches nothing that `setup` or the check created, so it saves no time";
            self.add("try-keep", Health::Warn, detail);
        }
        Ok(())
    }

    /// Puts the run down, and removes all that it has made.
    fn end(&self, mut ctx: RunContext) -> Result<()> {
        ctx.run.stop_processes()?;
        match (services::stop(&mut ctx), &ctx.config.teardown) {
            (Some(problem), _) => self.add("try-teardown", Health::Fail, shorten(&problem)),
            (None, Some(script)) if ctx.run.worktree.is_some() => {
                self.add("try-teardown", Health::Ok, format!("`{script}` passes"))
            }
            (None, _) => {}
        }
        git_settings::alert_if_changed(&ctx)?;
        scratch_run::end(ctx)
    }
}

/// Some projects, such as those in Go, keep their caches elsewhere, and leave nothing at all.
fn has_nothing_to_keep(untracked: &kept::Untracked) -> bool {
    untracked.kept.is_empty() && !untracked.others.is_empty()
}

fn run_check(ctx: &mut RunContext, script: &str) -> Result<()> {
    rescue::begin_scratch(ctx)?;
    isolation::require(&ctx.path_map()?, TASK_ID)?;
    ctx.run_script("check", script)?.map_err(anyhow::Error::msg)
}

/// Makes an empty commit. A hook that wants a convention is offered the subjects that the base has got past it.
fn try_commit(ctx: &mut RunContext, base: &str) -> Result<String> {
    let git = ctx.git()?;
    let log = [
        "log",
        "-z",
        "-2",
        "--no-merges",
        "--no-show-signature",
        "--format=%B",
        &git::branch_ref(base),
        "--",
    ];
    let mut messages = vec![Message::parse(&ctx.run.title), Message::parse("chore: rehearse a landing")];
    messages.extend(git.run_z(&log)?.iter().map(|text| Message::parse(text)));
    let messages: Vec<Message> = messages.into_iter().map(|it| it.for_landing(&ctx.run)).collect();
    commit::commit(ctx, &messages)?;
    let subject = git.run(&["log", "-1", "--no-show-signature", "--format=%s"])?;
    Ok(match (hooks::wrap(ctx)?, subject.contains(&ctx.run.title)) {
        (false, _) => "created a commit",
        (true, true) => "a commit passes the hooks",
        (true, false) => {
            "a commit passes the hooks if its message follows their convention, which agents are told to do"
        }
    }
    .to_owned())
}
