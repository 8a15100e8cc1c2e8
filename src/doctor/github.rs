//! The doctor's look at GitHub, where pull requests or a tracker are configured.

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Findings, Health};
use crate::config::{Config, TrackerName};
use crate::error::failure;
use crate::project::{BranchTrust, Project};
use crate::sys::github::{self, Gh, Repo};
use crate::tracker;

pub fn examine(findings: &mut Findings, project: &Project, config: &Config) -> Result<()> {
    if !config.land.uses_pull_requests() && config.trackers.is_empty() {
        return Ok(());
    }
    let version = github::require();
    // A checked-out branch's config must not choose the host that gh calls.
    let may_call = version.is_ok() && BranchTrust::load(project)?.config_blocker().is_none();
    findings.judge("gh", version);
    if may_call && config.land.uses_pull_requests() {
        findings.judge("pull requests", config.land.repo(&project.git()).and_then(require_write_access));
    }
    for (TrackerName(name), it) in config.trackers.iter().filter(|_| may_call) {
        let reached = tracker::repo(project, config, it).and_then(require_write_access);
        match (reached, tracker::schedule(project, name).status().last_error) {
            (Ok(_), Some(error)) => {
                findings.add("tracker", Health::Warn, format!("{name}: the last look failed: {error}"))
            }
            (reached, _) => {
                findings.judge("tracker", reached.map(|it| format!("{name}: {it}")).context(name.clone()))
            }
        }
    }
    Ok(())
}

fn require_write_access(repo: Repo) -> Result<String> {
    let gh = Gh::new(repo, &|| false);
    if gh.get::<Value>("")?["permissions"]["push"] == false {
        return Err(failure(format!("gh's account cannot write to {}", gh.repo), "see `gh auth status`"));
    }
    Ok(format!("gh reaches {}", gh.repo))
}
