//! Starting a run's commands on its runner.

use anyhow::{Context, Result, bail};

use super::{RunContext, command::CommandSpec};
use crate::agent::{self, Agent, Invocation, SessionMode};
use crate::link::protocol::{
    AgentRequest, Attempt, FromRunner, Purpose, STOP_TIME, Session, Start, ToRunner,
};
use crate::link::{Intake, RemoteProcesses};
use crate::queue::task_copy;
use crate::run::Role;
use crate::store::inbox::AttemptToken;
use crate::sys::env;
use crate::sys::process::{IoMode, Job};
use crate::task::Document;
use crate::words::Supervision;

impl RunContext<'_> {
    fn start_remote(
        &mut self,
        purpose: Purpose,
        mut variables: env::Changes,
        io_mode: IoMode,
        intake: Option<Intake>,
    ) -> Result<Job> {
        let connection = self.connect()?.connection.clone();
        variables.extend(self.run_variables()?);
        let task_file = Document::decode(&task_copy::read(self.project, &self.run)?)?.text();
        let size = io_mode.terminal_size();
        let log = self.open_log()?.0;
        let fence = self.project.store.fence(&self.run.task_id);
        fence.put_up(connection.lease + STOP_TIME)?;
        let (processes, stream) =
            RemoteProcesses::start(connection, Start { purpose, task_file, variables, size }, intake, fence)?;
        self.record_job(Job::attach(Box::new(processes), stream, io_mode, size, log)?)
    }

    /// Runs `setup`, `services`, `check` or `accept` there, on what the worktree holds here.
    pub fn run_remote_script(
        &mut self,
        name: &str,
        script: &str,
        purpose: Purpose,
        is_outdated: &dyn Fn() -> bool,
    ) -> Result<Result<(), String>> {
        self.sync_runner()?;
        self.info(&format!("{name}: {script}"));
        let log_start = self.open_log()?.1;
        let job = self.start_remote(purpose, env::Changes::default(), self.script_io_mode(), None)?;
        self.await_script(name, script, job, log_start, is_outdated)
    }

    /// Has the runner write the agent's command line. The result says only what kind of session that will be.
    pub fn prepare_remote_agent(
        &mut self,
        agent: &Agent,
        mode: SessionMode,
        prompt: &str,
    ) -> Result<Invocation> {
        let request = AgentRequest {
            name: agent.name.clone(),
            command: agent.settings.command.clone(),
            resume: agent.settings.resume.clone(),
            model: agent.model.clone(),
            permissions: self.config.permissions.of(self.run.mode),
            is_attended: self.run.mode == Supervision::Supervised,
            check: self.check_command().map(str::to_owned),
            session: match mode {
                SessionMode::Start => Session::Start,
                SessionMode::Resume(id) => Session::Resume(id.to_owned()),
                SessionMode::Fork(id) => Session::Fork(id.to_owned()),
            },
            number: self.run.attempts.len() + 1,
            prompt: prompt.to_owned(),
        };
        let FromRunner::Prepared(prepared) = self.ask_runner(&ToRunner::Prepare(Box::new(request)), None)?
        else {
            bail!("the runner sent an unexpected reply");
        };
        Ok(Invocation {
            // It may one day go into a command line of this machine.
            conversation: prepared.conversation.filter(|id| agent::is_conversation_id(id)),
            is_full_screen: prepared.is_full_screen,
            has_hooks: prepared.has_hooks,
            ..Invocation::default()
        })
    }

    /// Starts the attempt that is on record. Of the variables in `spec`, only its token is of use there.
    pub(super) fn start_remote_attempt(&mut self, spec: CommandSpec) -> Result<Job> {
        let state = self.connect()?.state.clone().context("the runner has not been synced")?;
        let runner = self.config.runner_named(self.run.runner.as_deref().unwrap_or_default())?;
        let mut variables = env::Changes::default();
        let named = runner.env.iter().map(String::as_str).chain(spec.io_mode.terminal_size().map(|_| "TERM"));
        for name in named {
            match std::env::var_os(name) {
                Some(value) => variables.set(name, value),
                None => self.run.log(&format!("{name} is not set here, so the runner does not get it")),
            }
        }
        if let Some(token) = AttemptToken::of(&self.run) {
            variables.set(env::RUN, token.to_string());
        }
        let is_work = self.run.role() != Role::Review;
        let attempt = Attempt {
            script: self.task.run.clone(),
            id: self.run.id.clone(),
            run: self.run.clone(),
            is_work,
        };
        let worktree = is_work.then_some((self.git()?, state));
        let intake = Intake::new(&self.project.store, &self.run, worktree);
        self.start_remote(Purpose::Attempt(Box::new(attempt)), variables, spec.io_mode, Some(intake))
    }
}
