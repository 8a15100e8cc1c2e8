//! Starting commands in a run's worktree with the run's variables, and telling how they failed.

use std::{fs::File, path::PathBuf, time::Instant};

use anyhow::Result;

use super::command::{self, CommandSpec};
use super::environment::{self, Environment};
use super::python::{self, Overlay};
use super::sandbox::{self, Failure, Purpose};
use super::{Interrupt, RunContext, Topic, excerpt, ports, sidecar};
use crate::link::protocol;
use crate::sys::process::{IoMode, Job};
use crate::sys::{env, files, path_map::PathMap, text};

const COMPOSE_PROJECT: &str = "COMPOSE_PROJECT_NAME";

fn purpose_of(name: &str) -> Purpose {
    if matches!(name, "setup" | "services") { Purpose::Setup } else { Purpose::Check }
}

impl RunContext<'_> {
    /// Returns the map from the main checkout to the run's worktree.
    pub fn path_map(&self) -> Result<PathMap> {
        environment::path_map(self.project, &self.worktree()?.path)
    }

    /// Removes the worktree's Python overlay, with all that was installed there. The next command gets a new one.
    pub fn remove_python_overlay(&mut self) -> Result<()> {
        self.python = None;
        files::remove_tree(&python::overlays_dir(&self.worktree()?.path))
    }

    fn take_port(&mut self) -> Result<u16> {
        if let Some(port) = self.run.port {
            return Ok(port);
        }
        let port = ports::reserve(&self.project.store, &self.run.id)?;
        self.run.port = Some(port);
        self.run.save()?;
        Ok(port)
    }

    fn python_overlay(&mut self, map: &PathMap) -> Result<Option<&Overlay>> {
        if self.python.as_ref().is_none_or(|(worktree, _)| *worktree != map.to) {
            self.python = Some((map.to.clone(), Overlay::of(map, self.config.setup.as_deref())?));
        }
        Ok(self.python.as_ref().and_then(|(_, it)| it.as_ref()))
    }

    /// Returns the environment of an agent or a task's own command.
    fn environment(&mut self) -> Result<Environment> {
        let map = self.path_map()?;
        let mut environment = Environment::of(&map, self.python_overlay(&map)?)?;
        environment.changes.extend(self.run_variables()?);
        environment.changes.set(env::TASK_FILE, self.project.tasks.path(&self.run.task_id));
        Ok(environment)
    }

    /// Returns the variables that describe the run, on any machine.
    pub(super) fn run_variables(&mut self) -> Result<env::Changes> {
        let mut changes = env::Changes::default();
        changes.set(env::SLOT, self.run.take_slot()?.to_string());
        changes.set(env::PORT, self.take_port()?.to_string());
        let run = &self.run;
        changes.set(env::TASK_ID, &run.task_id);
        changes.set(env::SUPERVISION, run.mode.word());
        changes.set(env::LANE, run.lane.word());
        changes.set(env::ROLE, run.role().word());
        changes.set(env::ATTEMPT, run.attempts.len().max(1).to_string());
        // Inside another run, the name is that run's and not the user's.
        if env::get(COMPOSE_PROJECT).is_none() || env::get(env::SLOT).is_some() {
            let hash = text::sha256_hex(format!("{} {}", self.project.key(), run.id).as_bytes());
            changes.set(
                COMPOSE_PROJECT,
                format!("crank-{}-{}", text::slug(&run.task_id).to_lowercase(), &hash[..8]),
            );
        }
        Ok(changes)
    }

    /// Returns the environment of the config's commands and of hooks, which have no business in the user's tmux.
    pub fn script_environment(&mut self) -> Result<Environment> {
        let mut environment = self.environment()?;
        for name in env::TMUX_VARIABLES {
            environment.changes.remove(name);
        }
        Ok(environment)
    }

    /// Opens the run's log, and returns it with its length so far.
    pub(super) fn open_log(&self) -> Result<(File, u64)> {
        let log = files::open_for_append(&self.project.store.output_path(&self.run.id))?;
        let length = log.metadata()?.len();
        Ok((log, length))
    }

    pub(super) fn logged_since(&self, start: u64) -> Result<Vec<u8>> {
        Ok(files::read_from(&self.project.store.output_path(&self.run.id), start)?.unwrap_or_default())
    }

    /// Starts the agent or the task's own command.
    pub fn spawn(&mut self, spec: CommandSpec) -> Result<Job> {
        if self.is_remote() {
            return self.start_remote_attempt(spec);
        }
        let mut environment = self.environment()?;
        let worktree = &self.worktree()?.path;
        environment.changes.extend(if self.is_agents_work() {
            sidecar::agent_git_env(worktree, &self.project.home, &self.run.id)?
        } else {
            sidecar::git_env(worktree)
        });
        self.spawn_in(&environment, spec, self.open_log()?.0)
    }

    fn spawn_in(&mut self, environment: &Environment, spec: CommandSpec, log: File) -> Result<Job> {
        let job = spec.start(&self.worktree()?.path, &environment.changes, &self.run.mark(), log)?;
        self.record_job(job)
    }

    pub(super) fn record_job(&mut self, job: Job) -> Result<Job> {
        self.run.child = job.process_id().cloned();
        self.run.save()?;
        self.host.show(&self.run);
        Ok(job)
    }

    /// Returns what the sandbox has to know of this run beside its worktree.
    fn sandbox_paths(&mut self, purpose: Purpose) -> Result<sandbox::Paths> {
        let worktree = self.worktree()?.path.clone();
        let mut paths = sandbox::Paths {
            read: vec![sidecar::dir(&worktree), self.project.tasks.path(&self.run.task_id)],
            write: Vec::new(),
            hide: vec![self.project.home.clone(), self.project.store.dir().to_owned()],
        };
        if let Some(overlay) = self.python_overlay(&self.path_map()?)? {
            paths.read.extend_from_slice(&overlay.borrowed);
            // `setup` installs there. A check must not, since it is on the PATH of hooks and of `teardown`.
            paths.write.extend((purpose == Purpose::Setup).then(|| overlay.dir.clone()));
        }
        Ok(paths)
    }

    /// Runs `setup`, `check` or `accept` to its end, in the sandbox if there is one. The inner error says how
    /// it failed, with an excerpt of its output.
    pub fn run_script(&mut self, name: &str, script: &str) -> Result<Result<(), String>> {
        self.run_script_unless(name, script, &|| false)
    }

    /// Like [`RunContext::run_script`], and fails with [`Interrupt::Outdated`] once `is_outdated` says so.
    pub fn run_script_unless(
        &mut self,
        name: &str,
        script: &str,
        is_outdated: &dyn Fn() -> bool,
    ) -> Result<Result<(), String>> {
        let purpose = purpose_of(name);
        if self.is_remote() && purpose == Purpose::Check {
            let check = protocol::Purpose::Check { script: script.to_owned() };
            return self.run_remote_script(name, script, check, is_outdated);
        }
        let (io_mode, settings) = (self.script_io_mode(), &self.config.sandbox);
        let worktree = self.worktree()?.path.clone();
        let paths = self.sandbox_paths(purpose)?;
        let spec = sandbox::wrap(CommandSpec::shell(script, io_mode), settings, purpose, &worktree, &paths)?;
        let Err(output) = self.run_to_end(name, script, spec, is_outdated)? else { return Ok(Ok(())) };
        // The first line repeats the script, and the excerpt holds the errors.
        let excerpt = output.split_once('\n').map_or("", |(_, excerpt)| excerpt);
        let failure = Failure { output: excerpt, has_services: self.config.services.is_some() };
        Ok(Err(match sandbox::diagnose(&failure, settings, purpose, &worktree, &paths)? {
            Some(advice) => format!("{output}\n{advice}"),
            None => output,
        }))
    }

    /// Like [`RunContext::run_script_unless`], where `spec` runs the script and brings its own sandbox.
    pub fn run_to_end(
        &mut self,
        name: &str,
        script: &str,
        spec: CommandSpec,
        is_outdated: &dyn Fn() -> bool,
    ) -> Result<Result<(), String>> {
        self.info(&format!("{name}: {script}"));
        let environment = self.script_environment()?;
        let (log, log_start) = self.open_log()?;
        let job = self.spawn_in(&environment, spec, log)?;
        self.await_script(name, script, job, log_start, is_outdated)
    }

    pub(super) fn script_io_mode(&self) -> IoMode {
        if self.host.shows_output() { IoMode::Piped } else { IoMode::Quiet }
    }

    /// Sees a script to its end. Its output is in the run's log from `log_start` on.
    pub(super) fn await_script(
        &mut self,
        name: &str,
        script: &str,
        job: Job,
        log_start: u64,
        is_outdated: &dyn Fn() -> bool,
    ) -> Result<Result<(), String>> {
        let started = Instant::now();
        let end = command::finish_script(job, self.config, |limit| {
            self.wait(limit)?;
            if is_outdated() { Err(Interrupt::Outdated) } else { Ok(()) }
        });
        self.add_time(
            if purpose_of(name) == Purpose::Setup { |it| &mut it.setup } else { |it| &mut it.check },
            started.elapsed(),
        );
        let mut end = end?;
        // A link that was lost as the script was stopped leaves no verdict.
        if self.has_lost_runner() {
            return Err(Interrupt::Runner.into());
        }
        end.stopped.retain(|program| !sandbox::is_own_program(&self.config.sandbox, program));
        let result = match end.failure {
            Some(how) => Err(self.explain(
                name,
                &format!("the {name} `{script}` {how}"),
                &self.logged_since(log_start)?,
            )?),
            None => Ok(()),
        };
        if !end.stopped.is_empty() {
            let programs = text::abbreviate_list(&end.stopped);
            self.warn(
                Topic::Setup,
                &format!(
                    "crank stopped the processes that the {name} left running ({programs}); start a \
                     database in `services`, and your own server inside the check"
                ),
            );
        }
        Ok(result)
    }

    /// Words a failure: `headline`, and an excerpt of the output. All of that is saved where the agent can read it.
    pub fn explain(&mut self, name: &str, headline: &str, output: &[u8]) -> Result<String> {
        let output = text::from_terminal(output);
        let file: PathBuf =
            self.project.store.files_dir(&self.run.id).join(format!("{}.log", text::slug(name)));
        files::write(&file, &output)?;
        let mut parts = vec![headline.to_owned(), excerpt::of(&output, &file)];
        if !self.is_remote() {
            parts.extend(self.environment()?.hint());
        }
        parts.retain(|part| !part.is_empty());
        Ok(parts.join("\n"))
    }
}
