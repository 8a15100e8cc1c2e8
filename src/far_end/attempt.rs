//! An attempt on the runner: its agent's command line, and the inbox and transcripts that go home.

use std::io::{Read, Seek, SeekFrom};
use std::{path::PathBuf, time::Instant};

use anyhow::{Context, Result};

use super::slot::Slot;
use crate::agent::{self, Harness, Invocation, Request, SessionMode};
use crate::config::{AgentConfig, Config};
use crate::link::channel::{MAX_MESSAGE_BYTES, Sender};
use crate::link::protocol::{AgentRequest, Attempt, AttemptRecord, FromRunner, Prepared, Session};
use crate::run::{Bucket, Report, Run, Verb};
use crate::runner::command::CommandSpec;
use crate::store::Store;
use crate::store::inbox::{Inbox, Message, Receipt};
use crate::sys::{env, files, process::IoMode, waker::Waker};

pub struct PreparedAgent {
    name: String,
    invocation: Invocation,
    prompt_file: PathBuf,
}

impl PreparedAgent {
    pub fn new(slot: &Slot, request: &AgentRequest) -> Result<PreparedAgent> {
        let mut config = Config::default();
        let (command, resume) = (request.command.clone(), request.resume.clone());
        config.agents.insert(request.name.clone(), AgentConfig { command, resume, ..AgentConfig::default() });
        let agent = agent::choose(&config, &slot.dir, Some(&request.name))?;
        agent.require(request.permissions)?;
        let private_dir = &slot.private_dir();
        let prompt_file = private_dir.join(format!("prompt-{}.md", request.number));
        files::write(&prompt_file, &request.prompt)?;
        let harness = Harness {
            permissions: request.permissions,
            is_attended: request.is_attended,
            worktree: &slot.dir,
            git: &slot.paths,
            check: request.check.as_deref(),
            private_dir,
        };
        let mode = match &request.session {
            Session::Start => SessionMode::Start,
            Session::Resume(id) => SessionMode::Resume(id),
            Session::Fork(id) => SessionMode::Fork(id),
        };
        let invocation = agent.adapter.invocation(&Request {
            mode,
            prompt: &request.prompt,
            prompt_file: &prompt_file,
            model: request.model.as_deref(),
            harness: Some(&harness),
        })?;
        Ok(PreparedAgent { name: request.name.clone(), invocation, prompt_file })
    }

    pub fn summary(&self) -> Prepared {
        let Invocation { conversation, is_full_screen, has_hooks, .. } = &self.invocation;
        Prepared {
            conversation: conversation.clone(),
            is_full_screen: *is_full_screen,
            has_hooks: *has_hooks,
        }
    }
}

/// Passes on what a running attempt writes.
pub struct Forwarder {
    store: Store,
    run: Run,
    inbox: Inbox,
    /// Each transcript that a hook has named, and how much of it has been sent.
    transcripts: Vec<(PathBuf, u64)>,
    /// The git settings by which the agent's own temporary files are ignored.
    git_settings: env::Changes,
    /// It is the task's own command, and has not reported.
    is_done_by_exit: bool,
    pub last_snapshot: Instant,
}

impl Forwarder {
    /// Gets the slot ready for the attempt, and returns its command too.
    pub fn begin(
        slot: &mut Slot,
        attempt: Attempt,
        agent: Option<PreparedAgent>,
        waker: &mut Waker,
    ) -> Result<(Forwarder, CommandSpec)> {
        let mut git_settings = env::Changes::default();
        let is_done_by_exit = attempt.script.is_some();
        let mut spec = match attempt.script {
            Some(script) => CommandSpec::shell(&script, IoMode::Piped),
            None => {
                let PreparedAgent { name, invocation, prompt_file } =
                    agent.context("no agent is prepared")?;
                let settings = invocation.env.iter().filter(|(name, _)| name.starts_with("GIT_CONFIG_"));
                settings.for_each(|(name, value)| git_settings.set(name, value));
                slot.record.agent = Some(name);
                let mut spec = CommandSpec::of_agent(invocation, IoMode::Piped);
                spec.set_env(env::PROMPT_FILE, prompt_file);
                spec
            }
        };
        // Reports, hooks and drafts find this store as they find home's, also from inside an agent's sandbox.
        let store = Store::open(slot.paths.common_dir.join("crank"))?;
        store.create()?;
        let mut run = attempt.run;
        (run.id, run.bucket, run.child) = (attempt.id, Bucket::Active, None);
        store.save_run(&run)?;
        files::make_dir(&store.files_dir(&run.id))?;
        waker.watch(&store.files_dir(&run.id));
        spec.set_env(env::STATE, store.dir());

        let states = vec![slot.at_home.clone().context("the worktree has not been synced")?.state];
        let record = AttemptRecord { run: run.id.clone(), number: run.attempts.len(), states };
        slot.record.working = attempt.is_work.then_some(record);
        let (git, aside) = (slot.git(), slot.aside_dir());
        slot.record.unseen.begin_attempt(&git, &aside)?;
        slot.record.byproducts.begin_attempt(&slot.dir);
        slot.save()?;
        let inbox = Inbox::of(&store, &run);
        Ok((
            Forwarder {
                store,
                run,
                inbox,
                transcripts: Vec::new(),
                git_settings,
                is_done_by_exit,
                last_snapshot: Instant::now(),
            },
            spec,
        ))
    }

    pub fn send_snapshot(&mut self, slot: &mut Slot, sender: &Sender<FromRunner>) -> Result<()> {
        self.last_snapshot = Instant::now();
        slot.send_snapshot(sender, &self.git_settings)
    }

    /// Returns the number by which home knows a transcript. There is none for one too many.
    fn number_of(&mut self, path: PathBuf) -> Option<u8> {
        let known = self.transcripts.iter().position(|(known, _)| *known == path);
        let number = u8::try_from(known.unwrap_or(self.transcripts.len())).ok()?;
        self.transcripts.extend(known.is_none().then_some((path, 0)));
        Some(number)
    }

    fn send_transcripts(&mut self, sender: &Sender<FromRunner>) {
        for ((path, sent), number) in self.transcripts.iter_mut().zip(0..=u8::MAX) {
            if let Ok((mut file, metadata)) = files::open_regular(path)
                && metadata.len() > *sent
                && file.seek(SeekFrom::Start(*sent)).is_ok()
            {
                sender.send_with(&FromRunner::Transcript(number), file.take(metadata.len() - *sent));
                *sent = metadata.len();
            }
        }
    }

    /// Sends the inbox's new lines. A report follows the snapshot that it is about.
    pub fn forward(&mut self, slot: &mut Slot, sender: &Sender<FromRunner>) -> Result<()> {
        for entry in self.inbox.new_entries()? {
            let mut message = entry.message;
            match &mut message {
                Message::Report(report) => {
                    self.send_snapshot(slot, sender)?;
                    self.is_done_by_exit &= report.verb == Verb::Working;
                    if report.verb == Verb::Done
                        && let Some(obstacle) = slot.obstacle()?
                    {
                        *report = Report::new(Verb::Blocked, Some(obstacle));
                    }
                }
                Message::Hook(hook) => {
                    hook.transcript = hook
                        .transcript
                        .take()
                        .and_then(|path| self.number_of(path))
                        .map(|it| it.to_string().into());
                    self.send_transcripts(sender);
                }
                Message::Draft(_) => {}
                Message::Receipt(_) => continue,
            }
            let message = FromRunner::Inbox(message);
            if serde_json::to_vec(&message)?.len() <= MAX_MESSAGE_BYTES {
                sender.send(&message);
            }
        }
        self.send_transcripts(sender);
        Ok(())
    }

    /// Sends the last lines of an attempt that has ended.
    pub fn finish(&mut self, slot: &mut Slot, sender: &Sender<FromRunner>, has_passed: bool) -> Result<()> {
        self.forward(slot, sender)?;
        if has_passed
            && self.is_done_by_exit
            && let Some(obstacle) = slot.obstacle()?
        {
            sender.send(&FromRunner::Inbox(Message::Report(Report::new(Verb::Blocked, Some(obstacle)))));
        }
        Ok(())
    }

    pub fn pass_receipt(&self, receipt: Receipt) -> Result<()> {
        self.inbox.post(Message::Receipt(receipt))
    }
}

impl Drop for Forwarder {
    fn drop(&mut self) {
        let _ = files::remove_tree(&self.store.run_dir(self.run.lane, self.run.bucket, &self.run.id));
        let _ = files::remove_tree(&self.store.files_dir(&self.run.id));
    }
}
