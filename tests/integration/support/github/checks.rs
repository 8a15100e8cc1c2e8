//! The mock's checks: jobs of GitHub Actions with their logs, other apps' check runs, and commit statuses.

use serde_json::{Value, json};

use super::{Data, Request, Response, page_in};

/// Where logs are served. gh sends its token to no host but the API's.
pub(super) const LOG_HOST: &str = "logs.localhost";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reporter {
    /// Each job is the one job of a run of its own workflow.
    Actions,
    App,
    Status,
}

#[derive(Clone, Debug)]
pub struct Check {
    id: u64,
    head: String,
    name: String,
    /// As GraphQL spells it. It is empty while the check runs.
    conclusion: String,
    pub reporter: Reporter,
    pub is_required: bool,
    /// What the job's one step printed.
    pub output: String,
    /// The messages of its annotations, which are on line 1 of `file`.
    pub annotations: Vec<String>,
}

impl Check {
    fn run_id(&self) -> u64 {
        self.id + 1_000_000
    }

    fn workflow_id(&self) -> u64 {
        self.name.bytes().fold(0, |hash, byte| (hash * 31 + u64::from(byte)) % 1_000_003)
    }

    fn url(&self) -> String {
        format!("http://github.localhost/acme/widgets/runs/{}", self.id)
    }

    fn conclusion(&self) -> Option<&str> {
        Some(&*self.conclusion).filter(|word| !word.is_empty())
    }

    pub(super) fn has_passed(&self) -> bool {
        self.conclusion == "SUCCESS"
    }

    /// Schema only. That a job has no summary is from hub4j GHRepositoryTest/getCheckRuns 3, a REST reply.
    pub(super) fn node(&self) -> Value {
        if self.reporter == Reporter::Status {
            return json!({
                "context": self.name, "state": self.conclusion().unwrap_or("PENDING"),
                "description": null, "targetUrl": null, "isRequired": self.is_required,
            });
        }
        let is_job = self.reporter == Reporter::Actions;
        let run = json!({
            "databaseId": self.run_id(), "event": "pull_request", "workflow": { "databaseId": self.workflow_id() },
        });
        json!({
            "databaseId": self.id,
            "name": self.name,
            "conclusion": self.conclusion(),
            "summary": (!is_job).then_some(&self.output),
            "detailsUrl": self.url(),
            "isRequired": self.is_required,
            "checkSuite": { "app": { "databaseId": self.reporter as u8 + 1 }, "workflowRun": is_job.then_some(run) },
        })
    }

    /// hub4j GHWorkflowRunTest/testJobs 7, which also shows that a job has the id of its check run.
    fn job(&self) -> Value {
        let conclusion = self.conclusion().map(str::to_lowercase);
        json!({ "id": self.id, "name": self.name, "conclusion": conclusion, "html_url": self.url() })
    }

    /// hub4j GHWorkflowRunTest/testSearchOnCreatedAndHeadSha 11.
    fn workflow_run(&self) -> Value {
        json!({
            "id": self.run_id(),
            "name": format!("Workflow of {}", self.name),
            "workflow_id": self.workflow_id(),
            "event": "pull_request",
            "conclusion": self.conclusion().map(str::to_lowercase),
            "html_url": format!("http://github.localhost/acme/widgets/actions/runs/{}", self.run_id()),
        })
    }

    /// hub4j GHWorkflowRunTest/testJobs_actions-user-content 1, which is a job that passed. The marker of an
    /// error is from the log in release-drafter/release-drafter#1018.
    fn log(&self) -> String {
        let start = ["##[group]Run make", "\x1b[36;1mmake\x1b[0m", "##[endgroup]"];
        let end = ["##[error]Process completed with exit code 1.", "Cleaning up orphan processes"];
        let lines = start.into_iter().chain(self.output.lines()).chain(end);
        lines.map(|line| format!("2026-01-02T03:04:05.0000006Z {line}\r\n")).collect()
    }
}

impl Data {
    /// Adds a run of a required job to the present head. Earlier runs stay listed: woojubb/robota#2237.
    pub fn check(&mut self, number: usize, name: &str, conclusion: &str) -> &mut Check {
        let check = Check {
            id: self.new_id(),
            head: self.head(number),
            name: name.to_owned(),
            conclusion: conclusion.to_owned(),
            reporter: Reporter::Actions,
            is_required: true,
            output: format!("output of {name}"),
            annotations: Vec::new(),
        };
        self.checks.push(check);
        self.checks.last_mut().unwrap()
    }

    /// Sets a required commit status on the present head.
    pub fn status(&mut self, number: usize, name: &str, state: &str) {
        let head = self.head(number);
        self.checks.retain(|it| (it.reporter, &*it.name, &it.head) != (Reporter::Status, name, &head));
        self.check(number, name, state).reporter = Reporter::Status;
    }

    pub(super) fn checks_of(&self, head: &str) -> Vec<&Check> {
        self.checks.iter().filter(|check| check.head == head).collect()
    }

    /// Returns the checks whose last run has not passed.
    pub(super) fn unmet_checks(&self, head: &str) -> Vec<&Check> {
        let all = self.checks_of(head);
        let is_last = |check: &Check| {
            !all.iter().any(|it| (it.reporter, &it.name) == (check.reporter, &check.name) && it.id > check.id)
        };
        all.iter().copied().filter(|check| is_last(check) && !check.has_passed()).collect()
    }

    /// It counts superseded runs too: woojubb/robota#2237.
    pub(super) fn rollup_state(&self, head: &str) -> &'static str {
        let all = self.checks_of(head);
        if all.iter().any(|check| check.conclusion().is_some() && !check.has_passed()) {
            "FAILURE"
        } else if all.iter().all(|check| check.has_passed()) {
            "SUCCESS"
        } else {
            "PENDING"
        }
    }

    fn job(&self, is_it: impl Fn(&Check) -> bool) -> Option<&Check> {
        self.checks.iter().find(|check| check.reporter == Reporter::Actions && is_it(check))
    }

    pub(super) fn answer_checks(&self, request: &Request, path: &[&str]) -> Option<Response> {
        Some(match path {
            // cli/cli#8843: a fine-grained token cannot be given the permission for annotations.
            ["check-runs", ..] if self.hides_check_runs => Response::not_accessible(),
            ["actions", ..] if self.hides_actions => Response::not_accessible(),
            // PyGithub CheckRun.testListCheckRunAnnotations. Schema only for the level and the null title.
            ["check-runs", id, "annotations"] => {
                let check = self.checks.iter().find(|check| check.id.to_string() == *id)?;
                let shown = |message| {
                    json!({
                        "path": "file", "start_line": 1, "end_line": 1,
                        "annotation_level": "failure", "title": null, "message": message,
                    })
                };
                Response::ok(check.annotations.iter().map(shown).collect())
            }
            ["actions", "runs"] => {
                let head = request.parameter("head_sha");
                let is_listed = |it: &&Check| {
                    it.reporter == Reporter::Actions && head.as_ref().is_none_or(|head| *head == it.head)
                };
                let runs: Vec<Value> =
                    self.checks.iter().rev().filter(is_listed).map(Check::workflow_run).collect();
                page_in("workflow_runs", &runs, request)
            }
            ["actions", "runs", id, "jobs"] => {
                page_in("jobs", &[self.job(|job| job.run_id().to_string() == *id)?.job()], request)
            }
            // hub4j GHWorkflowRunTest/testJobs 8.
            ["actions", "jobs", id, "logs"] => {
                self.job(|job| job.id.to_string() == *id)?;
                Response::raw(302, "").with("Location", &format!("http://{LOG_HOST}/log/{id}"))
            }
            ["log", id] => Response::text(&self.job(|job| job.id.to_string() == *id)?.log()),
            _ => return None,
        })
    }
}
