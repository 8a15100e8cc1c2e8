//! A run on a runner: its connection, and what is sent before each command. The worktree stays here.

use std::time::{Duration, Instant};
use std::{fs::File, rc::Rc};

use anyhow::{Context, Result, anyhow, bail};

use super::{Interrupt, RunContext, portable};
use crate::config::Pattern;
use crate::link::protocol::{FromRunner, Open, Opened, Sync, ToRunner, Unsent};
use crate::link::{self, Connection};
use crate::queue::teardown;
use crate::run::{RunnerWait, Step};
use crate::sys::{
    clock::{self, Time},
    files,
    text::{self, Fingerprint},
};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// The least wait after a lost link, so that one which always drops costs little.
const MIN_WAIT: Duration = Duration::from_secs(1);
/// From this many lost links on, a run raises an alert and waits longer.
const MANY_LOSSES: u32 = 5;

/// An open connection, and what has been done through it.
pub struct Remote {
    pub(super) connection: Rc<Connection>,
    /// Commits that the runner has.
    known: Vec<String>,
    /// The state into which its worktree was last put.
    pub(super) state: Option<String>,
    pub has_copies: bool,
    /// The inputs of the last `setup` that has passed there, if that still counts.
    pub set_up: Option<Fingerprint>,
    pub has_services: bool,
}

fn outage_alert(runner: &str) -> String {
    format!("runner-{}", text::safe_name(runner))
}

impl RunContext<'_> {
    pub fn is_remote(&self) -> bool {
        self.run.runner.is_some()
    }

    /// Whether it has a connection on which `setup` is done, or not needed.
    pub fn is_set_up_remotely(&self) -> bool {
        self.remote.as_ref().is_some_and(|remote| remote.set_up.is_some() || self.config.setup.is_none())
    }

    /// Whether the run has to be requeued until its runner can be had.
    pub(super) fn has_lost_runner(&self) -> bool {
        let loss = self.remote.as_ref().and_then(|remote| remote.connection.loss());
        self.runner_wait.is_some() || loss.is_some_and(|loss| !loss.is_refusal)
    }

    fn wait_for_runner(&mut self, wait: RunnerWait) -> anyhow::Error {
        self.runner_wait = Some(wait);
        Interrupt::Runner.into()
    }

    /// Fails with [`Interrupt::Runner`] while a job of this task may be running on a runner whose link was lost.
    pub fn require_no_fence(&mut self) -> Result<()> {
        let Some(until) = self.project.store.fence(&self.run.task_id).end()? else { return Ok(()) };
        let why = "its last job may still be running on its runner until the lease expires".to_owned();
        Err(self.wait_for_runner(RunnerWait { why, until }))
    }

    /// Returns what the run is to wait for, after [`Interrupt::Runner`].
    pub fn take_runner_wait(&mut self) -> Result<Option<RunnerWait>> {
        let remote = self.remote.take_if(|remote| remote.connection.loss().is_some());
        let Some(loss) = remote.as_ref().and_then(|it| it.connection.loss()).filter(|loss| !loss.is_refusal)
        else {
            return Ok(self.runner_wait.take());
        };
        let why = format!(
            "the connection to runner {} was lost: {}",
            self.run.runner.as_deref().unwrap_or_default(),
            loss.why
        );
        self.run.link_losses += 1;
        let mut pause = MIN_WAIT;
        if self.run.link_losses >= MANY_LOSSES {
            pause = self.config.limits.poll.0;
            let message = format!(
                "{} has lost its runner {} times, and keeps trying. The last time, {why}",
                self.run.task_id, self.run.link_losses
            );
            let _ = self.project.notice(
                &format!("link-{}", text::safe_name(&self.run.task_id)),
                "a runner keeps disconnecting",
                &message,
            );
        }
        let fence = self.project.store.fence(&self.run.task_id).end()?;
        Ok(Some(RunnerWait { why, until: Time::now().plus(pause).max(fence.unwrap_or_default()) }))
    }

    /// Waits for a message, unless the link is lost first or `limit` passes.
    fn await_message(
        &self,
        connection: &Connection,
        limit: Duration,
    ) -> Result<Option<(FromRunner, Option<File>)>> {
        let start = Instant::now();
        while connection.loss().is_none() {
            match connection.receive(POLL_INTERVAL) {
                Some((FromRunner::Closing { .. }, _)) => {}
                Some((FromRunner::Failed(why), _)) => bail!("on the runner, {}", text::truncate(&why, 1000)),
                Some(message) => return Ok(Some(message)),
                None if start.elapsed() > limit => {
                    connection.give_up(&format!("it has not answered within {}", clock::brief(limit)))
                }
                None => {
                    self.host.on_idle(self.config);
                    self.check_interrupt()?;
                }
            }
        }
        Ok(None)
    }

    /// Sends a message, and returns the answer.
    pub fn ask_runner(&mut self, message: &ToRunner, file: Option<File>) -> Result<FromRunner> {
        let connection = self.connect()?.connection.clone();
        match file {
            Some(file) => connection.sender.send_with(message, file),
            None => connection.sender.send(message),
        }
        let answer = self.await_message(&connection, self.config.limits.check.0)?;
        Ok(answer.ok_or(Interrupt::Runner)?.0)
    }

    /// Returns the run's connection, which is opened when it is first needed.
    pub fn connect(&mut self) -> Result<&mut Remote> {
        self.check_interrupt()?;
        if self.remote.as_ref().is_none_or(|remote| remote.connection.loss().is_some()) {
            self.open_connection()?;
        }
        self.remote.as_mut().context("the run has no connection")
    }

    fn open_connection(&mut self) -> Result<()> {
        let name = self.run.runner.clone().context("the run has no runner")?;
        let (runner, store) = (self.config.runner_named(&name)?, &self.project.store);
        self.require_no_fence()?;
        if let Some(outage) = store.runner_outage(&name) {
            return Err(self.wait_for_runner(outage));
        }
        self.info(&format!("connecting to runner {name}"));
        let connection = match Connection::open(runner, &self.project.home, self.waker.handle()) {
            Ok(connection) => connection,
            Err(error) => return Err(self.record_outage(&name, &format!("{error:#}"))),
        };
        self.run.child.clone_from(&connection.process);
        self.run.save()?;
        // The engine is at work meanwhile.
        portable::require(self.project, self.config, &self.worktree()?.base)?;
        connection.sender.send(&ToRunner::Open(Box::new(self.opening(runner.lease)?)));
        let Some((answer, pack)) = self.await_message(&connection, self.config.limits.wedge.0)? else {
            return Err(self.record_outage(&name, connection.loss().map_or("", |loss| &loss.why)));
        };
        let FromRunner::Opened(Opened { known, is_warm, set_up, unsent, remark }) = answer else {
            bail!("runner {name} sent an unexpected reply");
        };
        if self.project.has_notice_marker(&outage_alert(&name)) {
            store.end_runner_outage(&name)?;
            self.project.end_notice(&outage_alert(&name))?;
        }
        remark.iter().for_each(|it| self.info(&format!("on the runner, {}", text::truncate(it, 1000))));
        if let Some((unsent, pack)) = unsent.zip(pack) {
            self.take_unsent(&unsent, pack)?;
            connection.sender.send(&ToRunner::Saved);
        }
        self.update_worktree(|lease| lease.warm = is_warm)?;
        let set_up = set_up.filter(|_| !self.config.setup_inputs.is_empty());
        self.remote = Some(Remote {
            connection: Rc::new(connection),
            known,
            state: None,
            has_copies: false,
            set_up,
            has_services: false,
        });
        Ok(())
    }

    fn record_outage(&mut self, name: &str, cause: &str) -> anyhow::Error {
        let until = Time::now().plus(self.config.limits.poll.0);
        let outage = RunnerWait { why: format!("runner {name} is unavailable: {cause}"), until };
        let message = format!("{}\nIts tasks stay queued, and crank keeps trying.", outage.why);
        let _ = self.project.notice_once(&outage_alert(name), "a runner is unavailable", &message);
        self.project
            .store
            .record_runner_outage(name, &outage)
            .err()
            .unwrap_or_else(|| self.wait_for_runner(outage))
    }

    fn opening(&mut self, lease: Duration) -> Result<Open> {
        let git = self.repo_git();
        let author = git.run(&["var", "GIT_AUTHOR_IDENT"])?;
        let (name, rest) = author.split_once(" <").ok_or_else(|| anyhow!("git has no author configured"))?;
        let own_rules = files::read_text(&self.project.paths.common_dir.join("info/exclude"))?;
        Ok(Open {
            project_name: self.project.name(),
            project_key: self.project.key(),
            task_id: self.run.task_id.clone(),
            lease,
            object_format: git.run(&["rev-parse", "--show-object-format"])?,
            identity: [name, rest.split('>').next().unwrap_or_default()].map(str::to_owned),
            ignored: format!("{}\n{}", git.user_ignore_rules()?, own_rules.unwrap_or_default()),
            keep: self.config.keep.iter().flat_map(|Pattern(glob)| glob.alternatives()).collect(),
            sandbox: self.config.sandbox.clone(),
            teardown: self.config.teardown.clone(),
            teardown_limit: self.config.limits.check.0,
            variables: self.run_variables()?,
        })
    }

    /// Takes the work of an attempt whose link was lost, if nobody has worked since. Otherwise it is only saved.
    fn take_unsent(&self, Unsent { attempt, snapshot }: &Unsent, pack: File) -> Result<()> {
        let (git, state) = (self.git()?, &snapshot.state);
        link::store_snapshot(&git, &self.project.store, &self.run.id, snapshot, pack)?;
        let own = git.state()?;
        let is_latest = attempt.run == self.run.id && attempt.number == self.run.attempts.len();
        if own == *state {
            return Ok(());
        } else if is_latest && matches!(self.run.step(), Step::Start { .. }) && attempt.states.contains(&own)
        {
            self.info(
                "the runner still had work from before the connection was lost, so the attempt continues \
                 from there",
            );
            return git.enter_state(state);
        }
        let saved = self.run.id.rescue_ref("runner", state);
        self.info(&format!("the runner still had work from an earlier attempt, which is saved in {saved}"));
        git.set_ref(&saved, state)
    }

    /// Puts the runner's worktree into the state of the one here.
    pub fn sync_runner(&mut self) -> Result<()> {
        let known = self.connect()?.known.clone();
        let git = self.git()?;
        let base = self.worktree()?.base.clone();
        let (state, base_tip) = (git.state()?, self.project.require_base(&base)?);
        let tags = if self.connect()?.state.is_none() { git.tags_on(&base_tip)? } else { Vec::new() };
        let objects: Vec<String> =
            tags.iter().map(|(_, id)| id).chain([&state, &base_tip]).cloned().collect();
        let pack = git.pack(&objects, &known)?;
        let remote = self.connect()?;
        (remote.known, remote.state) = (vec![state.clone(), base_tip.clone()], Some(state.clone()));
        let shallow = files::read_text(&self.project.paths.common_dir.join("shallow"))?.unwrap_or_default();
        let sync = Sync { state, branch: git.current_branch()?, base, base_tip, tags, shallow };
        self.ask_runner(&ToRunner::Sync(sync), Some(pack)).map(drop)
    }

    /// Ends the connection, and with that the pod or the job. The runner runs the `teardown` first.
    pub fn close_connection(&mut self) {
        let Some(Remote { connection, .. }) = self.remote.take_if(|it| it.connection.loss().is_none()) else {
            return;
        };
        connection.sender.send(&ToRunner::Close);
        let deadline = Instant::now() + self.config.limits.check.0;
        while connection.loss().is_none() && Instant::now() < deadline {
            if let Some((FromRunner::Closing { teardown_failure: Some(problem), .. }, _)) =
                connection.receive(POLL_INTERVAL)
            {
                teardown::tell_failure(self.project, &self.run, &text::truncate(&problem, 1000));
            }
        }
        self.run.child = None;
    }
}
