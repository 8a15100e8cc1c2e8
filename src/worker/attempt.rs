//! One attempt: start the agent or the task's own command, and see it to its end.

use std::{path::Path, process::Command};

use anyhow::{Context, Result};

use super::{after_attempt::Ended, monitor, observer::AgentObserver};
use crate::agent::{self, Agent, Harness, Invocation, Request, SessionMode, prompt::Prompt};
use crate::error::{self, failure};
use crate::run::{Attempt, StartReason, Step};
use crate::runner::RunContext;
use crate::steps;
use crate::store::{events::Kind, inbox::AttemptToken};
use crate::sys::git::{self, paths::RepoPaths};
use crate::sys::process::{self, IoMode};
use crate::sys::{clock::Time, crash, env, files, text};
use crate::words::Supervision;
use crate::worktree::prepare;

struct Prepared<'a> {
    command: Command,
    wiring: IoMode,
    listener: Option<AgentObserver<'a>>,
    is_resumed: bool,
}

/// Takes a run from [`Step::Start`] to the step that follows the attempt. `extra` is the project's part of the prompt.
pub fn run(work: &mut RunContext, base: &str, extra: Result<&str, &anyhow::Error>) -> Result<()> {
    let Step::Start { brief } = work.run.step.clone() else { return Ok(()) };
    let wanted = work.run.agent.as_deref().or(work.task.coding_agent.as_deref());
    let agent = work
        .task
        .run
        .is_none()
        .then(|| agent::choose(work.config, &work.project.home, wanted))
        .transpose()?;
    let extra = match &agent {
        Some(agent) => {
            agent.adapter.require(work.config.permissions.of(work.run.mode))?;
            extra.map_err(|error| failure(error::describe(error), ""))?
        }
        None => "",
    };
    if work.run.attempts.is_empty() {
        work.event(Kind::TaskStarted, None);
    }
    prepare::ensure(work, base)?;
    let worktree = work.workspace()?.path.clone();
    let tidy = || agent.iter().try_for_each(|agent| agent.adapter.tidy(&worktree));
    tidy()?;
    steps::repair::begin(work)?;
    work.check_interrupt()?;
    let Prepared { command, wiring, mut listener, is_resumed } =
        prepare(work, agent.as_ref(), &brief, extra)?;
    let mut job = work.spawn(command, wiring)?;
    crash::point("agent");
    let end = monitor::watch(work, &mut job, listener.as_mut());
    job.end()?;
    if let Some(listener) = &mut listener {
        // An agent writes the last of its transcript as it ends.
        listener.read_transcripts();
        monitor::record_usage(work, listener);
    }
    // A report that came in while the agent was being stopped still counts.
    work.take_stock()?;
    crash::point("report");
    tidy()?;
    let end = end?;
    if work.run.step.needs_agent() {
        Ended { listener: listener.as_ref(), brief, is_resumed, output: job.last_output() }
            .conclude(work, end)?;
    }
    if work.is_in_hand() { work.save() } else { Ok(()) }
}

/// Records the attempt, writes its prompt, and builds its command.
fn prepare<'a>(
    work: &mut RunContext,
    agent: Option<&'a Agent>,
    brief: &StartReason,
    extra: &str,
) -> Result<Prepared<'a>> {
    let earlier = work
        .run
        .attempts
        .last()
        .or(work.run.forked_from.as_ref())
        .filter(|last| last.agent.as_ref() == agent.map(|agent| &agent.name));
    let conversation = earlier
        .and_then(|last| last.conversation.clone())
        .filter(|_| agent.is_some_and(|it| it.adapter.can_resume()));
    let opening = match (&conversation, brief) {
        (None, _) => SessionMode::Start,
        (Some(id), StartReason::Hung | StartReason::Events) => SessionMode::Fork(id),
        (Some(id), _) => SessionMode::Resume(id),
    };
    let (number, is_resumed) = (work.run.attempts.len() + 1, opening != SessionMode::Start);
    let prompt = prompt(work, brief, is_resumed, extra)?;
    let prompt_file = work.project.private_run_dir(&work.run.id)?.join(format!("prompt-{number}.md"));
    files::write(&prompt_file, &prompt)?;
    let mut attempt = Attempt {
        secret: text::random_name(12),
        lane: work.run.lane,
        started: Time::now(),
        ..Attempt::default()
    };
    let (mut command, wiring, listener) = match agent {
        None => (process::shell(work.task.run.as_deref().unwrap_or_default()), IoMode::Piped, None),
        Some(agent) => {
            let invocation = invocation(work, agent, opening, &prompt, &prompt_file)?;
            attempt.agent = Some(agent.name.clone());
            // Until a hook names its own. Another run's conversation is only ever forked.
            attempt.conversation = invocation.conversation.or(conversation.filter(|_| number > 1));
            let mut command = process::command(invocation.program);
            command.args(invocation.args).envs(invocation.env);
            let wiring = match invocation.is_full_screen {
                true => IoMode::FullScreen,
                false if process::terminal::has_keyboard() => IoMode::Terminal,
                false => IoMode::Piped,
            };
            if invocation.is_full_screen && !invocation.has_hooks {
                work.info(&format!(
                    "{} runs without hooks: the repository has its own settings for it",
                    agent.name
                ));
            }
            (command, wiring, Some(AgentObserver::new(agent, invocation.has_hooks, attempt.started)))
        }
    };
    work.info(&format!("attempt {number}: {}", attempt.agent.as_deref().unwrap_or("its own command")));
    files::touch(&work.project.store.activity_path(&work.run.id), std::time::SystemTime::now())?;
    work.run.attempts.push(attempt);
    // A person's word covers the work that they could see, and a repair of it.
    work.run.approved &= work.run.repair().is_some();
    (work.run.verb, work.run.note, work.run.child) = (None, None, None);
    work.turn_to(Step::Running)?;
    command.envs(AttemptToken::of(&work.run).map(|token| (env::RUN, token.to_string())));
    command.env(env::STATE, work.project.store.dir()).env(env::PROMPT_FILE, prompt_file);
    Ok(Prepared { command, wiring, listener, is_resumed })
}

fn invocation(
    work: &RunContext,
    agent: &Agent,
    opening: SessionMode,
    prompt: &str,
    prompt_file: &Path,
) -> Result<Invocation> {
    let (worktree, check) = (&work.workspace()?.path, work.check_command());
    let harness = Harness {
        permissions: work.config.permissions.of(work.run.mode),
        is_attended: work.run.mode == Supervision::Supervised,
        worktree,
        git: &RepoPaths::at(worktree)
            .with_context(|| format!("{} is no git worktree", worktree.display()))?,
        check: check.as_deref(),
        private_dir: &work.project.private_run_dir(&work.run.id)?,
    };
    let model = work.task.model.as_deref();
    agent.adapter.invocation(&Request { opening, prompt, prompt_file, model, harness: Some(&harness) })
}

fn prompt(work: &RunContext, brief: &StartReason, resumed: bool, extra: &str) -> Result<String> {
    let base = &work.workspace()?.base;
    let commits = match brief {
        StartReason::First => String::new(),
        _ => work.git()?.run(&[
            "log",
            "--format=- %h %s",
            "--no-show-signature",
            "-50",
            "HEAD",
            "--not",
            &git::branch_ref(base),
        ])?,
    };
    let check = work.check_command();
    let prompt = Prompt {
        run: &work.run,
        brief,
        body: &work.body,
        base,
        check: check.as_deref(),
        commits: &commits,
        extra,
        resumed,
    };
    Ok(prompt.text())
}
