//! Ending what a run's `services` started: its `teardown`, and then every process that is left.
//!
//! A worker saves the command before it starts anything. Whoever puts the run down runs it, after a crash too.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::error::describe;
use crate::project::Project;
use crate::run::Run;
use crate::sys::process::{self, tree::Tree};
use crate::sys::{env, files, text};

#[derive(Debug, Serialize, Deserialize)]
pub struct Teardown {
    /// `None` where the config has only `services`.
    pub script: Option<String>,
    pub dir: PathBuf,
    pub env: env::Changes,
    pub limit: Duration,
}

fn path(project: &Project, run: &Run) -> Result<PathBuf> {
    Ok(project.private_run_dir(&run.id)?.join("teardown.json"))
}

impl Teardown {
    pub fn save(&self, project: &Project, run: &Run) -> Result<()> {
        files::write_private(&path(project, run)?, serde_json::to_vec(self)?)
    }

    fn run_script(&self, project: &Project, run: &Run) -> Result<()> {
        let Some(script) = &self.script else { return Ok(()) };
        project.store.log_line(&run.id, &format!("teardown: {script}"));
        anyhow::ensure!(
            self.dir.is_dir(),
            "the teardown cannot run, because {} no longer exists",
            self.dir.display()
        );
        let mut command = process::shell(script);
        self.env.apply(&mut command);
        command.current_dir(&self.dir).env(env::MARK, run.services_mark());
        let output = process::capture(command, b"", self.limit)?;
        anyhow::ensure!(output.succeeded(), "the teardown `{script}` failed: {}", output.error_text());
        Ok(())
    }
}

/// Runs the saved teardown, if there is one. A failure must not hold the run up, so it is only told.
/// Returns it in words.
pub fn run(project: &Project, run: &Run) -> Option<String> {
    let problem = describe(&try_run(project, run).err()?);
    tell_failure(project, run, &problem);
    Some(problem)
}

pub fn tell_failure(project: &Project, run: &Run, problem: &str) {
    project.store.log_line(&run.id, problem);
    let message = format!("Services that {} started may still be running: {problem}", run.task_id);
    let cause = format!("teardown-{}", text::safe_name(&run.task_id));
    let _ = project.notice(&cause, "a teardown failed", &message);
}

fn try_run(project: &Project, run: &Run) -> Result<()> {
    let path = path(project, run)?;
    let Some(teardown) = files::read_json::<Teardown>(&path)? else { return Ok(()) };
    let result = teardown.run_script(project, run);
    Tree { mark: Some(run.services_mark()), ..Tree::default() }.stop()?;
    files::remove(&path)?;
    result
}
