//! Reads a head's checks, through the API of GitHub Actions if the token may not read check runs.
//!
//! That is so for a fine-grained token in a private repository.

use anyhow::Result;
use serde::Deserialize;

use super::checks::{self, Check, Checks, Hidden, Node, Suite, WorkflowRun};
use super::snapshot::Snapshot;
use crate::sys::github::{self, Gh};

/// What a workflow run and a job have in common.
#[derive(Deserialize)]
struct Outcome {
    id: u64,
    name: Option<String>,
    conclusion: Option<String>,
    html_url: Option<String>,
}

#[derive(Deserialize)]
struct ListedRun {
    #[serde(flatten)]
    outcome: Outcome,
    workflow_id: u64,
    event: String,
}

impl Outcome {
    /// Only a check run says whether it is required, so this one counts as optional.
    fn into_check(self, check_suite: Option<Suite>) -> Check {
        Check {
            id: Some(self.id),
            name: self.name.unwrap_or_default(),
            conclusion: self.conclusion.map(|word| word.to_uppercase()),
            details_url: self.html_url,
            check_suite,
            ..Check::default()
        }
    }
}

impl From<ListedRun> for Check {
    fn from(run: ListedRun) -> Check {
        let workflow = Node { id: Some(run.workflow_id) };
        let workflow_run = Some(WorkflowRun { id: Some(run.outcome.id), event: run.event, workflow });
        run.outcome.into_check(Some(Suite { app: None, workflow_run }))
    }
}

pub fn read_checks(gh: &Gh, snapshot: &Snapshot) -> Result<Checks> {
    let rollup = snapshot.rollup();
    let listed: Vec<Check> = rollup.iter().flat_map(|it| &it.contexts.nodes).flatten().cloned().collect();
    let mut list = checks::newest(&listed);
    if !snapshot.has_hidden_checks {
        return Ok(Checks { list, hidden: None });
    }
    // A token that may read check runs, and lacks only their details, would get each job twice.
    if list.iter().all(|check| check.id.is_none()) {
        match workflow_checks(gh, &snapshot.head) {
            Err(error) if matches!(github::refusal(&error), Some(403 | 404)) => {}
            found => list.extend(found?),
        }
    }
    Ok(Checks { list, hidden: Some(Hidden::of(rollup.map(|rollup| &*rollup.state))) })
}

/// Returns a check for each workflow's newest run, or for each of its failed jobs. Only those cost a further call.
fn workflow_checks(gh: &Gh, head: &str) -> Result<Vec<Check>> {
    let path = format!("/actions/runs?head_sha={}", github::percent_encode(head));
    let runs: Vec<Check> =
        gh.list_at::<ListedRun>(&path, "/workflow_runs")?.into_iter().map(Check::from).collect();
    let mut found = Vec::new();
    for run in checks::newest(&runs) {
        let mut failed = Vec::new();
        if let Some(id) = run.id.filter(|_| run.is_fixable()) {
            let jobs: Vec<Outcome> =
                gh.list_at(&format!("/actions/runs/{id}/jobs?filter=latest"), "/jobs")?;
            failed.extend(
                jobs.into_iter().map(|job| job.into_check(run.check_suite.clone())).filter(Check::is_fixable),
            );
        }
        // The run's id is no job's, so it must not be used to fetch a log.
        found.extend(if failed.is_empty() { vec![Check { id: None, ..run }] } else { failed });
    }
    Ok(found)
}
