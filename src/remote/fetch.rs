//! Fetches the remote's base and its claims, and stores them for the listings.

use anyhow::{Context, Result, bail};

use super::link::{self, OUTAGE_ALERT, Remote, Unavailable};
use super::tickets::{self, MIRROR_PREFIX, REMOTE_PREFIX};
use crate::project::shared_base_ref;
use crate::store::{LockName, shared::Shared};
use crate::sys::git::{self, TransientError, stale_locks};
use crate::sys::{process::Captured, waker::Waker};

/// A fetch also fails if a teammate releases a claim half-way through it.
const MAX_TRIES: u32 = 3;

impl Remote<'_> {
    /// Fails with [`Unavailable`] if the remote is out of reach.
    pub fn fetch(&mut self) -> Result<()> {
        let mirrored = shared_base_ref(&self.shared.base);
        let base = format!("+{}:{mirrored}", git::branch_ref(&self.shared.base));
        let claims = format!("+{REMOTE_PREFIX}*:{MIRROR_PREFIX}*");
        let mut tries = 0;
        loop {
            let output = TransientError::retry(|| self.git().mirror(&self.shared.remote, &[&base, &claims]))?;
            tries += 1;
            if output.succeeded() {
                return self.store_fetched(&mirrored);
            } else if Waker::was_signalled() {
                bail!(Unavailable("the fetch was interrupted".to_owned()));
            } else if tries == MAX_TRIES || output.status.is_none() {
                return self.fail(&output);
            }
            self.remove_stale_locks(&mirrored);
        }
    }

    /// A fetch that was killed may have left them, and no later one would succeed.
    fn remove_stale_locks(&self, mirrored: &str) {
        let common_dir = &self.project.paths.common_dir;
        let mut found = stale_locks::within(&common_dir.join(MIRROR_PREFIX));
        found.push(common_dir.join(format!("{mirrored}.lock")));
        let _ = stale_locks::clear(common_dir, found, &self.project.store.lock_path(LockName::Sweep));
    }

    fn store_fetched(&mut self, mirrored: &str) -> Result<()> {
        let (git, store) = (self.git(), &self.project.store);
        let listed = git.run(&["for-each-ref", tickets::FORMAT, mirrored, MIRROR_PREFIX])?;
        let mut fields = listed.lines().map(|line| line.split('\0'));
        let tip = fields.find_map(|mut it| it.next().filter(|name| *name == mirrored).and(it.next()));
        let tip = tip.with_context(|| format!("git has not fetched `{}`", self.shared.upstream()))?;
        let claims = listed.lines().filter_map(tickets::parse).map(|(name, mut claim)| {
            claim.is_ours = store.own_tickets(name).contains(&claim.ticket);
            (name.to_owned(), claim)
        });

        if self
            .shared
            .tip
            .as_ref()
            .is_some_and(|old| old != tip && git.is_ancestor(old, tip).is_ok_and(|it| !it))
        {
            let Shared { base, .. } = &self.shared;
            let message = format!(
                "Someone force-pushed `{}`. If your `{base}` still has the dropped commits, crank cannot \
                 update it with new tasks. Run `git pull --rebase` to drop them too; a merge would bring \
                 them back.",
                self.shared.upstream()
            );
            let _ = self.project.notice("remote-rewritten", "the team's base branch was rewritten", &message);
        }
        self.shared.claims = claims.collect();
        self.shared.tip = Some(tip.to_owned());
        self.shared.outage = None;
        self.save()?;
        self.end_alert(OUTAGE_ALERT);
        store.note_fetch()
    }

    fn fail(&mut self, output: &Captured) -> Result<()> {
        let Shared { remote, base, .. } = &self.shared;
        let cause = link::cause(output);
        let problem = if cause.contains("couldn't find remote ref") {
            format!("`{remote}` has no branch `{base}`; run `git push {remote} {base}`")
        } else {
            format!("`{remote}` is unreachable: {cause}")
        };
        let message = format!(
            "No new task starts. Running tasks continue, and land when the remote is back.\n{problem}"
        );
        let _ = self.project.notice_once(OUTAGE_ALERT, "the team's remote is unreachable", &message);
        self.shared.outage = Some(problem.clone());
        self.save()?;
        bail!(Unavailable(problem))
    }
}
