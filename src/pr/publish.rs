//! Pushing the branch and opening its one pull request. Every step can be taken twice.

use anyhow::{Context, Result, bail};

use super::{PrSync, api, run_access, snapshot::PrState};
use crate::error::failure;
use crate::land::pr_record::fetched_ref;
use crate::run::{Gate, Release, Run, Step, Transition, Wait};
use crate::runner::task_copy;
use crate::sys::{crash, text};
use crate::task::Document;
use crate::worktree::{commit, rescue};

/// GitHub refuses a longer title, and a body of more than 65,536 characters.
const TITLE_COLUMNS: usize = 200;
const SECTION_CHARS: usize = 20_000;

fn tip_of(run: &Run) -> Result<&str> {
    match run.step() {
        Step::PullRequest { tip } if !tip.is_empty() && tip.chars().all(|c| c.is_ascii_hexdigit()) => Ok(tip),
        _ => bail!("the run names no commit to push"),
    }
}

impl PrSync<'_> {
    pub fn is_pushed(&self, run: &Run) -> bool {
        tip_of(run).is_ok_and(|tip| self.record.pushed_tip.as_deref() == Some(tip))
    }

    /// Sees to it that the task has an open pull request. `false` if that has to wait.
    pub fn open(&mut self, run: &Run) -> Result<bool> {
        if self.record.number.is_none() {
            self.adopt(tip_of(run)?)?;
        }
        match self.record.number {
            Some(number) if self.record.reopen => self.reopen(run, number)?,
            Some(_) => {}
            None => {
                if !self.push(run)? {
                    return Ok(false);
                }
                let title = text::truncate(&run.title, TITLE_COLUMNS);
                let made =
                    self.forge.create(&self.record.branch(), &self.record.base, &title, &self.body(run)?)?;
                crash::point("pr-open");
                (self.record.number, self.record.url) =
                    (Some(made.number), Some(text::sanitize_line(&made.html_url).into()));
            }
        }
        self.record.reopen = false;
        self.save().map(|()| true)
    }

    /// Asks before opening one: a reply may have been lost, or the record.
    pub fn adopt(&mut self, tip: &str) -> Result<()> {
        let listed = self.forge.of_branch(&self.record.branch())?;
        let Some(found) = api::own_among(&self.record, &listed, tip) else {
            // The push saves it.
            self.record.last_before = Some(listed.first().map_or(0, |it| it.number));
            return Ok(());
        };
        (self.record.number, self.record.url) =
            (Some(found.number), Some(text::sanitize_line(&found.html_url).into()));
        self.record.reopen = !found.is_open() && !found.is_merged() && found.head.sha != tip;
        self.save()
    }

    /// Before the push: GitHub reopens none whose branch is gone or has been rewritten.
    fn reopen(&mut self, run: &Run, number: u64) -> Result<()> {
        let snapshot = self.forge.snapshot(number)?;
        if snapshot.state != PrState::Closed {
            return Ok(());
        }
        if self.remote.fetch_head()?.is_none() {
            let head = self.project.git().resolve(&format!("{}^{{commit}}", snapshot.head))?;
            let hint = "restore it on the pull request's page";
            let head =
                head.ok_or_else(|| failure("the branch of its closed pull request is deleted", hint))?;
            self.remote.push(&self.worktree(run)?, &head, None)?;
        }
        self.forge.set_open(number, true)
    }

    fn worktree(&self, run: &Run) -> Result<std::path::PathBuf> {
        let path = &run.worktree.as_ref().context("the run has no worktree")?.path;
        Ok(if self.project.is_worktree(path) { path } else { &self.project.home }.clone())
    }

    fn body(&self, run: &Run) -> Result<String> {
        let task = Document::decode(&task_copy::read(self.project, run)?)?.body();
        let cut = |text: &str| text::sanitize(text.trim()).chars().take(SECTION_CHARS).collect::<String>();
        let note = run.note().map(|note| format!("{}\n\n", cut(note))).unwrap_or_default();
        Ok(format!("{note}## Task\n\n{}\n\nCrank-Task: {}\n", cut(&task), text::sanitize_line(&run.task_id)))
    }

    /// `false` if the run must first take in what someone else has pushed.
    pub fn push(&mut self, run: &Run) -> Result<bool> {
        let (git, tip) = (self.project.git(), tip_of(run)?);
        let theirs = self.remote.fetch_head()?;
        if let Some(theirs) = theirs.as_deref().filter(|it| !git.is_ancestor(it, tip).is_ok_and(|held| held))
        {
            if self.record.remote_head.as_deref() != Some(theirs) && !self.was_merged_before(theirs)? {
                return self.merge_remote_head(run, tip, theirs).map(|()| false);
            }
            rescue::keep(&git, &run.id, "overwritten", theirs)?;
        }
        if theirs.as_deref() != Some(tip) {
            self.require_base_is_pushed(tip)?;
            // From here a cancel has something to withdraw.
            self.save()?;
            self.remote.push(&self.worktree(run)?, tip, theirs.as_deref())?;
            crash::point("pr-push");
        }
        (self.record.pushed_tip, self.record.remote_head) = (Some(tip.to_owned()), Some(tip.to_owned()));
        self.save().map(|()| true)
    }

    /// Whether `head` is only what an earlier, merged pull request of this task has left behind.
    fn was_merged_before(&self, head: &str) -> Result<bool> {
        let listed = || self.forge.of_branch(&self.record.branch());
        Ok(self.record.number.is_none() && listed()?.iter().any(|it| it.is_merged() && it.head.sha == head))
    }

    /// The branch began at the local base, and must not publish what the user has only committed there.
    fn require_base_is_pushed(&self, tip: &str) -> Result<()> {
        let (git, base, remote) = (self.project.git(), &self.record.base, &self.record.remote);
        let upstream = self.remote.fetch_base()?;
        match git.merge_base(tip, &self.project.require_base(base)?)? {
            Some(fork) if !git.is_ancestor(&fork, &upstream)? => Err(failure(
                format!("its branch holds commits of `{base}` that `{remote}` lacks, and would publish them"),
                format!("run `git push {remote} {base}`"),
            )),
            _ => Ok(()),
        }
    }

    /// Merges what someone else has pushed, and queues the run to be checked and proposed again.
    fn merge_remote_head(&mut self, run: &Run, tip: &str, theirs: &str) -> Result<()> {
        self.remote.fetch_base()?;
        let conflicts = self.project.git().merge(tip, theirs)?.conflicts;
        if !conflicts.is_empty() {
            let reason = format!(
                "it conflicts in {} with what someone else has pushed\nRun `git merge {}` in its worktree",
                text::abbreviate_list(&conflicts),
                fetched_ref(&run.task_id, "head"),
            );
            self.wait(run, Wait::with_alert(Gate::RebaseFailed, reason))?;
            return self.set_label(true);
        }
        let merged = run_access::work_on(self.project, self.config, run, |work| {
            run_access::require_worktree(work)?;
            commit::commit_all(work)?;
            work.advance(Transition::Land)?;
            work.git()?.run(&[
                "merge",
                "--quiet",
                "--no-edit",
                "--ff",
                "--no-squash",
                "--no-autostash",
                theirs,
            ])?;
            work.info("what someone else has pushed is merged into the branch");
            Ok(Release::Requeue)
        })?;
        if merged.is_some() {
            self.record.remote_head = Some(theirs.to_owned());
        }
        self.save()
    }
}
