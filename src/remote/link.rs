//! This clone's use of the remote, by one process at a time. It also turns `sync` on and off.

use std::time::Duration;

use anyhow::Result;

use crate::config::Config;
use crate::error::failure;
use crate::project::{BranchTrust, Project};
use crate::store::{LockName, shared::Shared};
use crate::sys::process::{Captured, Limit};
use crate::sys::{git::Git, lock::Lock, text, waker::Waker};

pub(super) const OUTAGE_ALERT: &str = "remote-outage";
pub(super) const REFUSAL_ALERT: &str = "remote-refusal";
const TIMEOUT: Duration = Duration::from_mins(1);
const MAX_CAUSE_COLUMNS: usize = 400;
/// How those of git's lines start that say nothing of the cause.
const FILLER: [&str; 4] = ["hint:", "error: failed to push", "Please make sure", "and the repository"];

/// The remote cannot be reached, or refuses claims. One alert says so already.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(pub(super) String);

/// It holds the team lock, so that an older fetch never overwrites a newer one.
pub struct Remote<'p> {
    pub(super) project: &'p Project,
    pub shared: Shared,
    _lock: Lock,
}

/// Returns what git has said of a failure, in one line that is safe to print.
pub(super) fn cause(output: &Captured) -> String {
    let printed = output.error_text();
    let is_address = |line: &str| line.strip_prefix("To ").is_some_and(|rest| !rest.contains(' '));
    let is_filler = |line: &str| is_address(line) || FILLER.iter().any(|start| line.starts_with(start));
    let words: Vec<&str> =
        printed.lines().filter(|line| !is_filler(line)).flat_map(str::split_whitespace).collect();
    text::truncate(&text::sanitize_line(&words.join(" ")), MAX_CAUSE_COLUMNS)
}

/// Returns the remote and the base that the config asks to share.
fn wanted(config: &Config) -> Result<Option<(&str, &str)>> {
    match &config.base {
        _ if !config.sync => Ok(None),
        Some(base) => Ok(Some((&config.land.remote, base))),
        None => {
            Err(failure("`sync` needs to know the team's base branch", "set `base` in .crank/config.toml"))
        }
    }
}

fn stored(shared: Option<&Shared>) -> Option<(&str, &str)> {
    shared.map(|shared| (shared.remote.as_str(), shared.base.as_str()))
}

impl<'p> Remote<'p> {
    /// Makes the stored state follow the config, and returns it. With `sync` off that is `None`, and costs no git.
    pub fn configure(project: &Project, config: &Config) -> Result<Option<Shared>> {
        let shared = project.store.shared();
        let is_half_off = shared.is_none() && project.store.shared_base().is_some();
        if wanted(config)? == stored(shared.as_ref()) && !is_half_off {
            return Ok(shared);
        }
        // The caller's config may be old, and a checked-out branch must not choose where crank pushes.
        let _lock = project.store.lock(LockName::Team)?;
        let trust = BranchTrust::load(project)?;
        let (config, shared) = (project.config(), project.store.shared());
        let config = match (trust.config_blocker(), config) {
            (None, Ok(config)) => config,
            _ if shared.is_some() => return Ok(shared),
            (Some(untrusted), _) => return Err(failure(format!("`sync` is not turned on: {untrusted}"), "")),
            (None, Err(error)) => return Err(error),
        };
        let wanted = wanted(&config)?;
        if wanted.is_some() && wanted == stored(shared.as_ref()) {
            return Ok(shared);
        }
        project.store.forget_shared()?;
        let Some((remote, base)) = wanted else {
            return [OUTAGE_ALERT, REFUSAL_ALERT]
                .into_iter()
                .try_for_each(|it| project.end_notice(it))
                .map(|()| None);
        };
        let shared = Shared { remote: remote.to_owned(), base: base.to_owned(), ..Shared::default() };
        project.store.set_shared(&shared)?;
        Ok(Some(shared))
    }

    /// Waits for this clone's other uses of the remote. Returns `None` with `sync` off.
    pub fn open(project: &'p Project) -> Result<Option<Remote<'p>>> {
        if project.store.shared().is_none() {
            return Ok(None);
        }
        let lock = project.store.lock(LockName::Team)?;
        Ok(project.store.shared().map(|shared| Remote { project, shared, _lock: lock }))
    }

    /// Like [`Remote::open`], and fetches.
    pub fn fetched(project: &'p Project) -> Result<Option<Remote<'p>>> {
        let mut remote = Remote::open(project)?;
        remote.as_mut().map(Remote::fetch).transpose()?;
        Ok(remote)
    }

    /// Fetches, and returns whether `sync` is on.
    pub fn refresh(project: &Project) -> Result<bool> {
        Ok(Remote::fetched(project)?.is_some())
    }

    pub(super) fn git(&self) -> Git<'static> {
        self.project.git().within(Limit { time: TIMEOUT, give_up: &Waker::was_signalled })
    }

    pub(super) fn save(&self) -> Result<()> {
        self.project.store.set_shared(&self.shared)
    }

    /// Lets claims be tried again after a refusal. Its alert stays until one goes through.
    pub fn forget_refusal(&mut self) -> Result<()> {
        self.shared.refusal = None;
        self.save()
    }

    pub(super) fn end_alert(&self, cause: &str) {
        if self.project.has_notice_marker(cause) {
            let _ = self.project.end_notice(cause);
        }
    }
}
