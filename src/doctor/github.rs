//! Checks access to GitHub, if pull requests or a tracker are configured.

use anyhow::{Context, Result};
use serde_json::Value;

use super::findings::{Findings, Health};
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
    findings.add_result("gh", version);
    if !may_call {
        return Ok(());
    }
    if config.land.uses_pull_requests() {
        findings.add_result("pull requests", config.land.repo(&project.git()).and_then(require_write_access));
    }
    for (TrackerName(name), tracker) in &config.trackers {
        let access = tracker::repo(project, config, tracker).and_then(require_write_access);
        if access.is_ok()
            && let Some(error) = tracker::schedule(project, name).status().last_error
        {
            findings.add("tracker", Health::Warn, format!("{name}: the last look failed: {error}"));
        } else {
            findings.add_result("tracker", access.map(|it| format!("{name}: {it}")).context(name.clone()));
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
