//! `crank init` and `crank migrate`.

use std::path::Path;

use anyhow::Result;
use clap::Args;

use super::{Format, RepoArg, require_person};
use crate::agent::agents_md;
use crate::config::{self, init};
use crate::error::{Exit, describe, failure};
use crate::project::{BranchTrust, Project};
use crate::sys::{console, files, git, text};

#[derive(Args, Debug)]
pub struct Init {
    /// Add a short section on crank to AGENTS.md, without asking
    #[arg(long)]
    agents_md: bool,
}

impl Init {
    pub fn run(self, place: &RepoArg) -> Result<()> {
        require_person("init")?;
        git::require()?;
        let found = place.project()?;
        let is_tasks_worktree =
            |top: &std::path::PathBuf| top.parent().is_some_and(|dir| dir.ends_with(found.key()));
        let here =
            found.paths.top.clone().filter(|top| found.paths.has_worktree() && !is_tasks_worktree(top));
        let home = here.unwrap_or_else(|| found.home.clone());
        if home != found.home && found.tasks.dir().exists() {
            console::say(&format!(
                "the tasks in {} are no longer used; those here are",
                found.tasks.dir().display()
            ));
        }
        let project = Project::with_home(found.paths, found.store, home);
        let config = project.config()?;
        let base = project.base(&config)?;
        let mut keys = vec![("base", base.as_str())];
        let proposal = init::propose(&project.home).filter(|_| config.check.is_none());
        if let Some(proposal) = &proposal {
            keys.extend(
                proposal.setup.as_deref().filter(|_| config.setup.is_none()).map(|setup| ("setup", setup)),
            );
            keys.push(("check", &proposal.check));
        }
        let path = project.tasks.dir().join(config::FILE_NAME);
        let is_first = !path.exists();
        files::make_dir(project.tasks.dir())?;
        init::add_missing(&path, &keys)?;
        project.record_base(&base)?;
        project.store.notify_waiters();

        console::print(&format!("config  {}\nbase    {base}", path.display()))?;
        console::print(&match (&proposal, &config.check) {
            (Some(proposal), _) => format!(
                "check   {} (proposed from {}; change it if it is wrong)",
                proposal.check, proposal.from
            ),
            (None, Some(check)) => format!("check   {check}"),
            (None, None) => {
                "check   none found; until you set `check`, agents' work waits for your review".to_owned()
            }
        })?;
        self.offer_guide(&project.home, is_first)?;
        if let Some(objection) = BranchTrust::load(&project)?.config_blocker() {
            console::say(&format!("workers will wait: {objection}"));
        }
        console::say(
            "next: crank task create \"TITLE\" --supervision unsupervised && crank tmux --mode unsupervised",
        );
        Ok(())
    }

    fn offer_guide(&self, home: &Path, is_first: bool) -> Result<()> {
        if agents_md::is_in(home) {
            return Ok(());
        }
        let question =
            format!("Add a short section to {} that tells agents how to file tasks?", agents_md::FILE);
        if self.agents_md || (is_first && console::confirm(&question)?) {
            agents_md::add_to(home)?;
            return console::print(&format!("guide   {}", home.join(agents_md::FILE).display()));
        }
        console::say(&format!(
            "`crank init --agents-md` adds a short section on crank to {}",
            agents_md::FILE
        ));
        Ok(())
    }
}

#[derive(Args, Debug)]
pub struct Migrate {
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
}

impl Migrate {
    pub fn run(self, project: &Project) -> Result<()> {
        let (mut changed, mut failed) = (Vec::new(), 0);
        for file in
            project.tasks.list()?.invalid.iter().filter(|file| file.problem.cause.contains("autopilot"))
        {
            match self.migrate(project, &file.id) {
                Ok(supervision) => {
                    changed.push(serde_json::json!({ "id": file.id, "supervision": supervision }));
                    if !self.format.json {
                        console::print(&format!("{}: supervision: {supervision}", file.id))?;
                    }
                }
                Err(error) => {
                    failed += 1;
                    console::say(&format!("crank: {}", describe(&error)));
                }
            }
        }
        if self.format.json {
            console::print_json(&changed)?;
        }
        let verb = if self.dry_run { "would change" } else { "changed" };
        console::say(&format!("{} {verb}", text::pluralize(changed.len(), "file")));
        if failed == 0 { Ok(()) } else { Err(Exit::Failure.quietly()) }
    }

    fn migrate(&self, project: &Project, id: &str) -> Result<String> {
        let preview =
            project.tasks.document(id)?.migrate().map_err(|problem| project.tasks.invalid(id, &problem))?;
        let supervision =
            preview.ok_or_else(|| failure(format!("{id} has no `autopilot` line to rewrite"), ""))?;
        if !self.dry_run {
            project.tasks.edit(id, |document| document.migrate().map(drop))?;
        }
        Ok(supervision.to_string())
    }
}
