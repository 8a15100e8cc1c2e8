//! `crank doctor --try`: runs `copy`, `setup` and `check` on the base branch, in a temporary worktree.
//!
//! A check that fails here would fail every task, whatever its agent did.

use std::path::Path;

use anyhow::Result;

use super::findings::{Findings, Health};
use crate::config::Config;
use crate::project::Project;
use crate::runner::Interrupt;
use crate::runner::command::{self, CommandSpec, ScriptFailure};
use crate::store::LockName;
use crate::sys::clock::{self, Time};
use crate::sys::{console, files, git, process::IoMode, text, waker::Waker};
use crate::worktree::{copy, remove};

pub fn run(findings: &mut Findings, project: &Project, config: &Config, base: &str) -> Result<()> {
    let git = project.git().within(config.limits.check.0);
    let name = format!("doctor+{}", text::random_name(6));
    files::make_dir(&project.worktrees_dir()?)?;
    let path = project.worktrees_dir()?.canonicalize()?.join(&name);
    // From here on Ctrl-C stops only the command, so that the worktree is still removed.
    let mut waker = Waker::with_signals()?;
    let add = ["worktree", "add", "--quiet", "--detach", &path.to_string_lossy(), &git::branch_ref(base)];
    let added = project.store.lock(LockName::Git).and_then(|_git| git.run(&add));
    let tried = added.and_then(|_| {
        for warning in copy::copy_ignored(&project.home, &config.copy, &git.in_dir(&path))? {
            findings.add("try-copy", Health::Warn, warning);
        }
        run_in(&path, &name, config, findings, &mut waker)
    });

    let _git = project.store.lock(LockName::Git)?;
    remove::delete_worktree(project, &path).and(tried)
}

fn run_in(dir: &Path, mark: &str, config: &Config, findings: &mut Findings, waker: &mut Waker) -> Result<()> {
    for (check, script) in [("try-setup", &config.setup), ("try-check", &config.check)] {
        let Some(script) = script else { continue };
        console::say(&format!("running `{script}` on the base"));
        let started = Time::now();
        let no_log = files::open_for_append(Path::new("/dev/null"))?;
        let job = CommandSpec::shell(script, IoMode::Quiet).start(dir, mark, no_log)?;
        let wait = |limit| {
            waker.wait(limit);
            if waker.should_quit() { Err(Interrupt::Quit) } else { Ok(()) }
        };
        if let Err(ScriptFailure { how, timed_out, output }) = command::finish_script(job, config, wait)? {
            let output = text::last_lines(&output, 12);
            let cause = if timed_out || output.is_empty() { format!("{how}\n{output}") } else { output };
            findings.add(
                check,
                Health::Fail,
                format!("`{script}` fails on the base itself: {}", cause.trim_end()),
            );
            return Ok(());
        }
        let duration = clock::brief(started.age());
        findings.add(check, Health::Ok, format!("`{script}` passes on the base, in {duration}"));
    }
    Ok(())
}
