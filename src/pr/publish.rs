//! Pushes the branch and opens its one pull request. Every step is idempotent.

use anyhow::{Context, Result, bail};

use super::{PrSync, api, api::PrSummary, lock_run, snapshot::PrState};
use crate::error::failure;
use crate::land::pr_record::{PrRecord, fetched_ref};
use crate::queue::task_copy;
use crate::run::{Gate, Release, Run, Step, Transition, Wait};
use crate::sys::{crash, text};
use crate::task::Document;
use crate::team;
use crate::worktree::{commit, message, rescue};

/// GitHub refuses a longer title, and a body of more than 65,536 characters.
const MAX_TITLE_COLUMNS: usize = 200;
const MAX_SECTION_CHARS: usize = 20_000;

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

    /// Ensures that the task has an open pull request. Returns `false` if that has to wait.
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
                let title = text::truncate(&message::plain(run).subject, MAX_TITLE_COLUMNS);
                let created = self.api.create(&self.record, &title, &self.body(run)?)?;
                crash::point("pr-open");
                self.record_number(&created);
            }
        }
        self.record.reopen = false;
        self.save()?;
        Ok(true)
    }

    fn record_number(&mut self, pr: &PrSummary) {
        self.record.number = Some(pr.number);
        self.record.url = Some(text::sanitize_line(&pr.html_url).into());
    }

    /// Adopts this work's pull request if one exists, since GitHub's reply or the record may have been lost.
    pub fn adopt(&mut self, tip: &str) -> Result<()> {
        let listed = self.api.of_branch(&self.record.branch())?;
        let Some(found) = api::own_among(&self.record, &listed, tip) else {
            // The push saves the record.
            self.record.last_before = Some(listed.first().map_or(0, |it| it.number));
            return Ok(());
        };
        self.record_number(found);
        self.record.reopen = !found.is_open() && !found.is_merged() && found.head.sha != tip;
        self.save()
    }

    /// Reopens it. This comes before the push, since GitHub refuses if the branch is gone or rewritten.
    fn reopen(&mut self, run: &Run, number: u64) -> Result<()> {
        let snapshot = self.api.snapshot(number)?;
        if snapshot.state != PrState::Closed {
            return Ok(());
        }
        if self.fetch_head()?.is_none() {
            let Some(head) = self.project.git().resolve(&format!("{}^{{commit}}", snapshot.head))? else {
                let hint = "restore it on the pull request's page";
                return Err(failure("the branch of its closed pull request was deleted", hint));
            };
            self.push_commit(&self.worktree(run)?, &head, None)?;
        }
        self.api.set_open(number, true)
    }

    fn worktree(&self, run: &Run) -> Result<std::path::PathBuf> {
        let path = &run.worktree.as_ref().context("the run has no worktree")?.path;
        Ok(if self.project.is_worktree(path) { path } else { &self.project.home }.clone())
    }

    fn body(&self, run: &Run) -> Result<String> {
        let task = Document::decode(&task_copy::read(self.project, run)?)?.body();
        let cut =
            |text: &str| text::sanitize(text.trim()).chars().take(MAX_SECTION_CHARS).collect::<String>();
        let note = run.note().map(|note| format!("{}\n\n", cut(note))).unwrap_or_default();
        Ok(format!("{note}## Task\n\n{}\n\nCrank-Task: {}\n", cut(&task), text::sanitize_line(&run.task_id)))
    }

    /// Pushes the run's tip. Returns `false` if the run must first merge what someone else has pushed.
    pub fn push(&mut self, run: &Run) -> Result<bool> {
        let git = self.project.git();
        let tip = tip_of(run)?;
        let theirs = self.fetch_head()?;
        if let Some(theirs) = theirs.as_deref().filter(|it| !git.is_ancestor(it, tip).unwrap_or(false)) {
            if self.record.remote_head.as_deref() != Some(theirs) && !self.was_merged_before(theirs)? {
                self.merge_remote_head(run, tip, theirs)?;
                return Ok(false);
            }
            rescue::keep(&git, &run.id, "overwritten", theirs)?;
        }
        if theirs.as_deref() != Some(tip) {
            team::require_claim(self.project, run)?;
            self.require_base_is_pushed(tip)?;
            // From here on, a cancel has something to withdraw.
            self.save()?;
            self.push_commit(&self.worktree(run)?, tip, theirs.as_deref())?;
            crash::point("pr-push");
        }
        self.record.pushed_tip = Some(tip.to_owned());
        self.record.remote_head = Some(tip.to_owned());
        self.save()?;
        Ok(true)
    }

    /// Returns whether `head` is only left over from an earlier, merged pull request of this task.
    fn was_merged_before(&self, head: &str) -> Result<bool> {
        let listed = || self.api.of_branch(&self.record.branch());
        Ok(self.record.number.is_none() && listed()?.iter().any(|it| it.is_merged() && it.head.sha == head))
    }

    /// Fails if the branch, which began at the local base, would publish the user's unpushed commits.
    fn require_base_is_pushed(&self, tip: &str) -> Result<()> {
        let PrRecord { remote, base, .. } = &self.record;
        let git = self.project.git();
        let upstream = self.fetch_base()?;
        match git.merge_base(tip, &self.project.require_local_base(base)?)? {
            Some(fork) if !git.is_ancestor(&fork, &upstream)? => Err(failure(
                format!(
                    "its branch contains commits from `{base}` that are not on `{remote}`, and a push \
                     would publish them"
                ),
                format!("run `git push {remote} {base}`"),
            )),
            _ => Ok(()),
        }
    }

    /// Merges what someone else has pushed, and queues the run to be checked and proposed again.
    fn merge_remote_head(&mut self, run: &Run, tip: &str, theirs: &str) -> Result<()> {
        self.fetch_base()?;
        let conflicts = self.project.git().merge(tip, theirs)?.conflicts;
        if !conflicts.is_empty() {
            let reason = format!(
                "it conflicts in {} with commits that someone else pushed\nRun `git merge {}` in its \
                 worktree",
                text::abbreviate_list(&conflicts),
                fetched_ref(&run.task_id, "head"),
            );
            self.wait(run, Wait::with_alert(Gate::RebaseFailed, reason))?;
            return self.set_label(true);
        }
        let merged = lock_run::work_on(self.project, self.config, run, |ctx| {
            lock_run::require_worktree(ctx)?;
            commit::commit_all(ctx)?;
            ctx.advance(Transition::Land)?;
            let merge = ["merge", "--quiet", "--no-edit", "--ff", "--no-squash", "--no-autostash", theirs];
            ctx.git()?.run(&merge)?;
            ctx.info("merged the commits that someone else pushed to the branch");
            Ok(Release::Requeue)
        })?;
        if merged.is_some() {
            self.record.remote_head = Some(theirs.to_owned());
        }
        self.save()
    }
}
