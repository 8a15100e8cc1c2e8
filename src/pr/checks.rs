//! The checks of a pull request's head: which of their runs count, and how each has ended.

use serde::Deserialize;

/// A check run, or a commit status under the second name of each field.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    /// A later run has a greater id. It is also the id of the job, if GitHub Actions ran it. A status has none.
    #[serde(rename = "databaseId")]
    pub id: Option<u64>,
    #[serde(alias = "context")]
    pub name: String,
    #[serde(alias = "state")]
    pub conclusion: Option<String>,
    #[serde(alias = "description")]
    pub summary: Option<String>,
    #[serde(alias = "targetUrl")]
    pub details_url: Option<String>,
    pub is_required: bool,
    pub check_suite: Option<Suite>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Suite {
    pub app: Option<Node>,
    pub workflow_run: Option<WorkflowRun>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct WorkflowRun {
    #[serde(rename = "databaseId")]
    pub id: Option<u64>,
    pub event: String,
    pub workflow: Node,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Node {
    #[serde(rename = "databaseId")]
    pub id: Option<u64>,
}

impl Check {
    pub fn has_passed(&self) -> bool {
        matches!(self.conclusion.as_deref(), Some("SUCCESS" | "NEUTRAL" | "SKIPPED"))
    }

    pub fn has_failed(&self) -> bool {
        let other_failures = ["CANCELLED", "ACTION_REQUIRED", "STALE", "STARTUP_FAILURE"];
        self.is_fixable() || self.conclusion.as_deref().is_some_and(|it| other_failures.contains(&it))
    }

    /// Returns whether it failed in a way that an agent could fix.
    pub fn is_fixable(&self) -> bool {
        matches!(self.conclusion.as_deref(), Some("FAILURE" | "ERROR" | "TIMED_OUT"))
    }

    pub fn workflow_run(&self) -> Option<&WorkflowRun> {
        self.check_suite.as_ref()?.workflow_run.as_ref()
    }

    /// Returns whether both come from one app, and for GitHub Actions from one workflow and event.
    fn has_origin_of(&self, other: &Check) -> bool {
        let app = |check: &Check| check.check_suite.as_ref().map(|suite| suite.app);
        let [ours, theirs] = [self, other].map(|it| it.workflow_run().map(|run| (run.workflow, &run.event)));
        app(self) == app(other) && ours == theirs
    }

    fn is_superseded_by(&self, other: &Check) -> bool {
        let run_id = |check: &Check| check.workflow_run().and_then(|run| run.id);
        let is_replaced = if self.name == other.name {
            other.id > self.id
        } else {
            // A job that was cancelled before its matrix was expanded has a name that no later job has.
            self.conclusion.as_deref() == Some("CANCELLED") && run_id(other) > run_id(self)
        };
        is_replaced && self.has_origin_of(other)
    }
}

/// Keeps the newest run of each check. GitHub lists them all, in no reliable order.
pub fn newest(all: &[Check]) -> Vec<Check> {
    all.iter().filter(|check| !all.iter().any(|other| check.is_superseded_by(other))).cloned().collect()
}

/// All that is known about checks which gh's token may not read: GitHub's one verdict on all runs, old ones too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hidden {
    Passed,
    Running,
    Failed,
    /// The verdict is hidden as well.
    Unknown,
}

impl Hidden {
    pub fn of(rollup_state: Option<&str>) -> Hidden {
        match rollup_state {
            Some("SUCCESS") => Hidden::Passed,
            Some("FAILURE" | "ERROR") => Hidden::Failed,
            Some(_) => Hidden::Running,
            None => Hidden::Unknown,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Checks {
    /// The newest run of each check that could be read.
    pub list: Vec<Check>,
    pub hidden: Option<Hidden>,
}

impl Checks {
    pub fn are_running(&self) -> bool {
        let is_running = |check: &Check| !check.has_passed() && !check.has_failed();
        self.list.iter().any(is_running) || self.hidden == Some(Hidden::Running)
    }

    pub fn have_reported(&self) -> bool {
        !self.list.is_empty() || self.hidden.is_some_and(|hidden| hidden != Hidden::Unknown)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses `ID:NAME:CONCLUSION:APP`, which a job follows with `:WORKFLOW:EVENT:RUN`.
    fn check(text: &str) -> Check {
        let parts: Vec<&str> = text.split(':').collect();
        let number = |at: usize| parts[at].parse().ok();
        let run = |_| WorkflowRun { id: number(6), event: parts[5].into(), workflow: Node { id: number(4) } };
        Check {
            id: number(0),
            name: parts[1].to_owned(),
            conclusion: Some(parts[2].to_owned()).filter(|it| !it.is_empty()),
            check_suite: Some(Suite {
                app: Some(Node { id: number(3) }),
                workflow_run: parts.get(4).map(run),
            }),
            ..Check::default()
        }
    }

    #[test]
    fn only_the_newest_run_of_a_check_counts() {
        let table: [(&str, &[u64]); 11] = [
            ("1:test:FAILURE:1:1:push:1 2:test:SUCCESS:1:1:push:1", &[2]),
            ("2:test:SUCCESS:1:1:push:2 1:test:CANCELLED:1:1:push:1", &[2]),
            ("1:test:SUCCESS:1:1:push:1 2:test:FAILURE:1:1:push:2", &[2]),
            ("1:test:SUCCESS:1:1:push:1 2:test::1:1:push:1", &[2]),
            ("1:test:FAILURE:1:1:push:1 2:test:SUCCESS:1:2:push:2", &[1, 2]),
            ("1:test:FAILURE:1:1:push:1 2:test:SUCCESS:1:1:pull_request:2", &[1, 2]),
            ("1:test:FAILURE:7 2:test:SUCCESS:8 3:test:SUCCESS:8", &[1, 3]),
            ("1:test-${{os}}:CANCELLED:1:1:push:1 2:test-linux:SUCCESS:1:1:push:2", &[2]),
            ("1:lint:CANCELLED:1:1:push:1 2:test:SUCCESS:1:1:push:1", &[1, 2]),
            ("1:lint:FAILURE:1:1:push:1 2:test:SUCCESS:1:1:push:2", &[1, 2]),
            ("1:lint:CANCELLED:7 2:test:SUCCESS:7", &[1, 2]),
        ];
        for (runs, kept) in table {
            let all: Vec<Check> = runs.split(' ').map(check).collect();
            assert_eq!(newest(&all).iter().filter_map(|check| check.id).collect::<Vec<_>>(), kept, "{runs}");
        }
        let status = Check { name: "test".to_owned(), ..Check::default() };
        assert_eq!(newest(&[status, check("1:test:SUCCESS:1")]).len(), 2);
    }
}
