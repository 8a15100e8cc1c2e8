//! Fetches from a remote and pushes to it, with nobody there to answer a prompt.

use anyhow::Result;

use super::Git;
use crate::sys::{env, process::Captured};

/// Sets a remote ref, but only if it is still at `from`. `None` is a ref that does not exist.
pub struct RefUpdate<'a> {
    pub name: String,
    pub from: Option<&'a str>,
    pub to: Option<&'a str>,
}

/// Whether a push runs the `pre-push` hook.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PrePush {
    Run,
    Skip,
}

impl<'a> Git<'a> {
    /// git has no terminal already. This also keeps it from opening a window that asks for a password.
    fn unattended(&self) -> Git<'a> {
        let mut changes = env::Changes::default();
        changes.set("GIT_ASKPASS", "");
        changes.remove("SSH_ASKPASS");
        changes.set("SSH_ASKPASS_REQUIRE", "never");
        changes.set("GCM_INTERACTIVE", "never");
        // crank reads some of git's messages.
        changes.set("LANGUAGE", "en");
        self.clone().with_env(changes)
    }

    /// Makes the local refs of these refspecs mirror the remote's. It writes nothing of the user's: no tag, and no
    /// FETCH_HEAD that their `git pull` is about to merge.
    pub fn mirror(&self, remote: &str, refspecs: &[&str]) -> Result<Captured> {
        let only_these = ["--no-write-fetch-head", "--no-tags", "--no-recurse-submodules", "--refmap="];
        let fetch = ["fetch", "--quiet", "--prune", "--no-prune-tags", "--no-auto-maintenance"];
        self.unattended().output(&[&fetch[..], &only_these, &["--", remote], refspecs].concat(), b"")
    }

    /// Makes all of these updates, or none.
    pub fn push_atomic(&self, remote: &str, updates: &[RefUpdate], hook: PrePush) -> Result<Captured> {
        let lease =
            |it: &RefUpdate| format!("--force-with-lease={}:{}", it.name, it.from.unwrap_or_default());
        let refspec = |it: &RefUpdate| format!("{}:{}", it.to.unwrap_or_default(), it.name);
        let leases: Vec<String> = updates.iter().map(lease).collect();
        let refspecs: Vec<String> = updates.iter().map(refspec).collect();
        let mut args = vec!["push", "--quiet", "--atomic", "--no-follow-tags", "--recurse-submodules=no"];
        args.extend((hook == PrePush::Skip).then_some("--no-verify"));
        args.extend(leases.iter().map(String::as_str));
        args.extend(["--", remote]);
        args.extend(refspecs.iter().map(String::as_str));
        self.unattended().output(&args, b"")
    }

    /// Moves the remote-tracking branch, if there is one. Otherwise `git status` would show the branch as ahead
    /// once it has followed the remote.
    pub fn update_tracking_ref(&self, remote: &str, branch: &str, tip: &str) -> Result<()> {
        let tracking = format!("refs/remotes/{remote}/{branch}");
        if let Some(old) = self.resolve(&tracking)?.filter(|old| old != tip) {
            // This may lose a race with another fetch, which does no harm.
            self.output(&["update-ref", "-m", "crank: fetch", &tracking, tip, &old], b"")?;
        }
        Ok(())
    }

    pub fn empty_tree(&self) -> Result<String> {
        self.run(&["mktree"])
    }
}
