//! What goes home of an attempt's work: the state of the worktree, and commits of all that a state cannot hold.

use std::fs::File;

use anyhow::Result;

use super::slot::Slot;
use crate::agent;
use crate::link::channel::Sender;
use crate::link::protocol::{FromRunner, Leftover, Snapshot, Unsent};
use crate::sys::git::Git;
use crate::sys::{env, text};

/// Returns the repositories inside a worktree. git would carry none of their files.
fn inner_repositories(git: &Git) -> Result<Vec<String>> {
    let entries = git.run_z(&["ls-files", "-z", "--stage", "--others", "--exclude-standard"])?;
    let dirs = entries.iter().filter_map(|entry| match entry.strip_prefix("160000 ") {
        Some(rest) => Some(rest.split_once('\t')?.1),
        None => entry.strip_suffix('/'),
    });
    Ok(dirs.filter(|dir| git.dir().join(dir).join(".git").exists()).map(str::to_owned).collect())
}

/// Returns the command that has taken HEAD back into the branch's past, and has not finished.
fn unfinished_replay(git: &Git) -> Option<&'static str> {
    git.unfinished_operation().filter(|operation| matches!(*operation, "rebase" | "bisect"))
}

impl Slot {
    fn branch_tip(&self) -> Result<Option<String>> {
        self.record.branch.as_ref().map_or(Ok(None), |branch| self.git().branch_tip(branch))
    }

    fn keep_leftover(&mut self, what: Leftover, commit: String) {
        if !self.record.leftovers.iter().any(|(_, kept)| *kept == commit) {
            self.record.leftovers.push((what, commit));
        }
    }

    /// Says why the work cannot count as done, since home would get only a part of it.
    pub fn obstacle(&self) -> Result<Option<String>> {
        if self.record.working.is_none() {
            return Ok(None);
        }
        let git = self.git();
        if let Some(operation) = unfinished_replay(&git) {
            return Ok(Some(format!(
                "The agent reported done in the middle of a {operation} on its runner. The branch is as it \
                 was before that."
            )));
        }
        let inner = inner_repositories(&git)?;
        Ok((!inner.is_empty()).then(|| {
            let names = text::abbreviate_list(&inner);
            format!(
                "The agent reported done, but {names} has its own .git, so its files would not land. \
                 Remove that .git, or the directory."
            )
        }))
    }

    fn snapshot(&mut self, settings: &env::Changes) -> Result<Snapshot> {
        let git = self.git().with_env(settings.clone());
        let state = match self.branch_tip()? {
            Some(tip) if unfinished_replay(&git).is_some() => git.state_at(&tip)?,
            tip => {
                if let Some(tip) = tip
                    && git.current_branch()? != self.record.branch
                    && !git.is_ancestor(&tip, "HEAD")?
                {
                    self.keep_leftover(Leftover::Abandoned, tip);
                }
                git.state_with(&git.snapshot_without(&inner_repositories(&git)?)?)?
            }
        };
        Ok(Snapshot { state, leftovers: self.record.leftovers.clone() })
    }

    /// Sends the attempt's work so far, if home lacks any. `settings` hide the agent's own temporary files.
    pub fn send_snapshot(&mut self, sender: &Sender<FromRunner>, settings: &env::Changes) -> Result<()> {
        let Some(known) = self.at_home.clone().filter(|_| self.record.working.is_some()) else {
            return Ok(());
        };
        let snapshot = self.snapshot(settings)?;
        if snapshot == known {
            return Ok(());
        }
        let pack = self.git().pack(&snapshot.commits(), &known.commits())?;
        self.record.working.iter_mut().for_each(|attempt| attempt.states.push(snapshot.state.clone()));
        self.save()?;
        sender.send_with(&FromRunner::Snapshot(snapshot.clone()), pack);
        self.at_home = Some(snapshot);
        Ok(())
    }

    /// Returns any work of an attempt whose link was lost.
    pub fn unsent(&mut self) -> Result<Option<(Unsent, File)>> {
        let Some(attempt) = self.record.working.clone() else { return Ok(None) };
        self.finish_attempt()?;
        let snapshot = self.snapshot(&env::Changes::default())?;
        // Home may lack any later state, and may have pruned the first.
        let known = self.git().run(&["rev-parse", &format!("{}^", attempt.states[0])])?;
        let pack = self.git().pack(&snapshot.commits(), &[known])?;
        Ok(Some((Unsent { attempt, snapshot }, pack)))
    }

    /// Cleans up after an agent whose processes are gone, and finds all that it has left. It is idempotent.
    pub fn finish_attempt(&mut self) -> Result<()> {
        self.record.agent.iter().try_for_each(|name| agent::tidy_after(name, &self.dir))?;
        let git = self.git();
        git.clear_flags()?;
        let (inner, aside) = (inner_repositories(&git)?, self.aside_dir());
        let mut unseen = self.record.unseen.collect(&git, &self.keep, &inner)?;
        let revealed = self.record.byproducts.reveal_edits(&self.dir);
        unseen.retain(|path| !revealed.contains(path));
        if self.record.working.is_some() {
            self.keep_leftovers(&git, &unseen, &inner)?;
        }
        self.record.unseen.set_aside(&inner, &self.dir, &aside)?;
        self.save()
    }

    fn keep_leftovers(&mut self, git: &Git, unseen: &[String], inner: &[String]) -> Result<()> {
        if !unseen.is_empty() {
            self.keep_leftover(Leftover::Unseen, git.state_with(&git.snapshot_of(unseen)?)?);
        }
        if unfinished_replay(git).is_some() {
            self.keep_leftover(Leftover::Unfinished, git.state_with(&git.snapshot_without(inner)?)?);
        }
        // All slots share the stash, and each entry names its branch.
        let own = format!(" {}:", self.record.branch.as_deref().unwrap_or_default());
        let entries = git.run(&["stash", "list", "--format=%H %gs"])?;
        for commit in entries.lines().filter(|it| it.contains(&own)).filter_map(|it| it.split(' ').next()) {
            self.keep_leftover(Leftover::Stash, commit.to_owned());
        }
        Ok(())
    }

    pub fn forget_attempt(&mut self) -> Result<()> {
        self.record.leftovers.clear();
        if self.record.working.take().is_some() { self.save() } else { Ok(()) }
    }
}
