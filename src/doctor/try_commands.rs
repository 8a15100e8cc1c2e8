//! `crank doctor --try`: `copy`, `setup` and `check` on the bare base, in a worktree that is then removed.
//!
//! A check that fails here would fail every task, whatever its agent did.

use anyhow::Result;

use super::{Findings, Health};
use crate::config::Config;
use crate::project::Project;
use crate::store::LockName;
use crate::sys::clock::{self, Time};
use crate::sys::git::{self, Git};
use crate::sys::process::{self, Limit, tree::Tree};
use crate::sys::{console, env, files, text, waker::Waker};
use crate::worktree::{prepare, remove};

pub fn run(findings: &mut Findings, project: &Project, config: &Config, base: &str) -> Result<()> {
    let (git, name) =
        (project.git().within(config.limits.check.0), format!("doctor+{}", text::random_name(6)));
    files::make_dir(&project.worktrees_dir()?)?;
    let path = project.worktrees_dir()?.canonicalize()?.join(&name);
    // From here on Ctrl-C ends the command, and still lets the worktree be removed.
    let waker = Waker::with_signals()?;
    let add = ["worktree", "add", "--quiet", "--detach", &path.to_string_lossy(), &git::branch_ref(base)];
    let added = project.store.lock(LockName::Git).and_then(|_git| git.run(&add));
    let tried =
        added.and_then(|_| try_commands(findings, project, config, &git.in_dir(&path), &name, &waker));
    Tree { mark: Some(name), ..Tree::default() }.end()?;
    let _git = project.store.lock(LockName::Git)?;
    remove::delete_worktree(project, &path).and(tried)
}

fn try_commands(
    findings: &mut Findings,
    project: &Project,
    config: &Config,
    worktree: &Git,
    mark: &str,
    waker: &Waker,
) -> Result<()> {
    for path in prepare::copy_ignored(&project.home, &config.copy, worktree)? {
        findings.add(
            "try-copy",
            Health::Warn,
            format!("{path} is not copied, because git does not ignore it"),
        );
    }
    for (check, script) in [("try-setup", &config.setup), ("try-check", &config.check)] {
        let Some(script) = script else { continue };
        console::say(&format!("running `{script}` on the base"));
        let mut command = process::shell(script);
        command.current_dir(worktree.dir()).env("PATH", env::path_with_binaries()).env(env::MARK, mark);
        let started = Time::now();
        let output = process::capture(
            command,
            b"",
            Limit { time: config.limits.check.0, give_up: &|| waker.told_to_quit() },
        )?;
        if !output.succeeded() {
            findings.add(
                check,
                Health::Fail,
                format!("`{script}` fails on the base itself: {}", output.error_text()),
            );
            return Ok(());
        }
        findings.add(
            check,
            Health::Ok,
            format!("`{script}` passes on the base, in {}", clock::brief(started.age())),
        );
    }
    Ok(())
}
