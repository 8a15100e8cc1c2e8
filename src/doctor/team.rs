//! Checks that the remote can be fetched and accepts claims, if `sync` is on.

use anyhow::Result;

use super::findings::{Findings, Health};
use crate::config::Config;
use crate::project::{BranchTrust, Project};
use crate::queue::Board;
use crate::remote::Remote;
use crate::report::gaps;
use crate::sys::env;

pub fn examine(findings: &mut Findings, project: &Project, config: &Config) -> Result<()> {
    // An agent's sandbox may have no network, which would pass for an outage.
    if !config.sync || env::get(env::RUN).is_some() {
        return Ok(());
    }
    // A checked-out branch's config must not choose where crank pushes.
    match BranchTrust::load(project)?.config_blocker() {
        Some(untrusted) => {
            findings.add("sync", Health::Warn, format!("the remote was not tested: {untrusted}"))
        }
        None => findings.add_result("sync", try_remote(project, config)),
    }
    if let Some(unseen) = gaps::unseen_tasks(&Board::load(project)?) {
        findings.add("sync", Health::Warn, unseen);
    }
    Ok(())
}

fn try_remote(project: &Project, config: &Config) -> Result<String> {
    Remote::configure(project, config)?;
    if let Some(mut remote) = Remote::fetched(project)? {
        remote.try_claiming()?;
        remote.forget_refusal()?;
    }
    Ok(format!("`{}` is reachable and accepts claims", config.land.remote))
}
