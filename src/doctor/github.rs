//! Checks access to GitHub, if pull requests or a tracker are configured.

use anyhow::{Context, Result};
use serde_json::Value;

use super::findings::{Findings, Health};
use crate::config::{Config, MergeMethod, TrackerName};
use crate::error::failure;
use crate::pr;
use crate::project::{BranchTrust, Project};
use crate::sys::github::{self, Gh};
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
        match examine_pull_requests(project, config) {
            Ok((health, detail)) => findings.add("pull requests", health, detail),
            Err(error) => findings.add_result("pull requests", Err(error)),
        }
    }
    for (TrackerName(name), tracker) in &config.trackers {
        let access = tracker::repo(project, config, tracker).and_then(|repo| {
            let gh = Gh::new(repo, &|| false);
            require_write_access(&gh).map(|_| reaches(&gh))
        });
        if access.is_ok()
            && let Some(error) = tracker::schedule(project, name).status().last_error
        {
            findings.add("tracker", Health::Warn, format!("{name}: the last poll failed: {error}"));
        } else {
            findings.add_result("tracker", access.map(|it| format!("{name}: {it}")).context(name.clone()));
        }
    }
    Ok(())
}

fn reaches(gh: &Gh) -> String {
    format!("gh can reach {}", gh.repo)
}

/// Returns the repository's settings.
fn require_write_access(gh: &Gh) -> Result<Value> {
    let settings: Value = gh.get("")?;
    if settings["permissions"]["push"] == false {
        return Err(failure(format!("gh's account cannot write to {}", gh.repo), "see `gh auth status`"));
    }
    Ok(settings)
}

/// Tries a listing, since the repository's `permissions` are the account's and say nothing of a token's.
fn may_list(gh: &Gh, path: &str) -> Result<bool> {
    match gh.get::<Value>(&format!("{path}?per_page=1")) {
        Err(error) if matches!(github::refusal(&error), Some(403 | 404)) => Ok(false),
        listed => listed.map(|_| true),
    }
}

/// A setting that GitHub does not show to this token counts as allowed.
/// Only the repository's settings are read. A branch rule that forbids the method shows only when the merge is
/// refused.
fn is_allowed(settings: &Value, method: MergeMethod) -> bool {
    let key = match method {
        MergeMethod::Squash => "allow_squash_merge",
        MergeMethod::Merge => "allow_merge_commit",
        MergeMethod::Rebase => "allow_rebase_merge",
    };
    settings[key] != false
}

fn examine_pull_requests(project: &Project, config: &Config) -> Result<(Health, String)> {
    let gh = Gh::new(config.land.repo(&project.git())?, &|| false);
    let settings = require_write_access(&gh)?;
    if !may_list(&gh, "/pulls")? {
        let message = format!("gh's token cannot read the pull requests of {}", gh.repo);
        return Err(failure(message, "give it write access to Pull requests"));
    }
    let mut warnings = Vec::new();
    if config.land.auto_merge {
        let wanted = config.land.merge_method;
        let used = pr::merge_methods(wanted).into_iter().find(|method| is_allowed(&settings, *method));
        match used.ok_or_else(|| pr::forbidden_method(wanted))? {
            used if used == wanted => {}
            used => warnings
                .push(format!("the repository does not allow `{wanted}`, so crank merges with `{used}`")),
        }
    }
    if !may_list(&gh, "/actions/runs")? {
        warnings.push(
            "give the token read access to Actions, or agents will not see the logs of failed jobs"
                .to_owned(),
        );
    }
    if warnings.is_empty() {
        return Ok((Health::Ok, reaches(&gh)));
    }
    Ok((Health::Warn, format!("{}, but {}", reaches(&gh), warnings.join(", and "))))
}
