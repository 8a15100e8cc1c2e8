//! One attempt: start the agent or the task's own command, and see it to its end.

use std::path::Path;

use anyhow::{Context, Result};

use super::{after_attempt::Ended, monitor, observer::AgentObserver, prompt};
use crate::agent::{self, Agent, Harness, Invocation, Request, SessionMode};
use crate::error::{self, failure};
use crate::land::accept;
use crate::queue::{
    Runs,
    budget::{self, DailyOverrun},
};
use crate::run::{Attempt, Next, Release, Role, Run, StartReason, Transition};
use crate::runner::{Interrupt, RunContext, command::CommandSpec};
use crate::steps::{repair, reviewer};
use crate::store::events::Kind;
use crate::store::inbox::{AttemptToken, Inbox};
use crate::sys::git::paths::RepoPaths;
use crate::sys::{clock::Time, crash, env, files, process::IoMode, terminal, text};
use crate::words::Supervision;
use crate::worktree::{hooks, lease, setup, unseen};

struct Prepared<'a> {
    spec: CommandSpec,
    observer: Option<AgentObserver<'a>>,
    is_resumed: bool,
}

/// Takes the step [`Step::Start`]. `extra` is the project's part of the prompt.
pub fn run(
    ctx: &mut RunContext,
    reason: &StartReason,
    base: &str,
    extra: Result<&str, &anyhow::Error>,
) -> Result<Next> {
    let limits = ctx.project.store.usage_limits_for(ctx.run.is_with_unsupervised_worker());
    let agent = agent::for_task(ctx.config, &ctx.project.home, &ctx.task, Some(&ctx.run), &limits)?;
    let extra = match &agent {
        Some(agent) => {
            agent.require(ctx.config.permissions.of(ctx.run.mode))?;
            extra.map_err(|error| failure(error::describe(error), ""))?
        }
        None => "",
    };
    if agent.is_some() && is_over_daily_tokens(ctx)? {
        return Ok(Release::Requeue.into());
    }
    ctx.require_no_fence()?;
    // A run that has waited for its runner has said so before.
    if ctx.run.attempts.is_empty()
        && !(ctx.is_remote() && ctx.run.worktree.as_ref().is_some_and(|it| !it.inherited))
    {
        ctx.run.event(Kind::TaskStarted, None);
    }
    lease::acquire(ctx, base)?;
    let worktree = ctx.worktree()?.path.clone();
    let tidy = || agent.as_ref().map_or(Ok(()), |agent| agent.adapter.tidy(&worktree));
    tidy()?;
    // The last attempt may have been another agent's, and killed with its worker.
    if let Some(last) = ctx.run.attempts.last().and_then(|attempt| attempt.agent.as_deref()) {
        agent::tidy_after(last, &worktree)?;
    }
    if ctx.is_remote() {
        setup::prepare_runner(ctx)?
    } else {
        setup::start_services(ctx)?
    }
    accept::try_before_work(ctx)?;
    repair::begin(ctx)?;
    reviewer::begin(ctx)?;
    let has_hooks = hooks::wrap(ctx)?;
    if agent.is_some() {
        unseen::remember(ctx, has_hooks)?;
    }
    ctx.check_interrupt()?;
    let earlier_tokens = ctx.project.store.ledger_entry(&ctx.run.task_id).tokens;
    if agent.is_some()
        && let Some(note) = budget::task_overrun(&ctx.run, earlier_tokens, &ctx.config.limits)
    {
        return Ok(budget::stop(&ctx.run, note).into());
    }
    if ctx.is_remote() {
        ctx.sync_runner()?;
    }
    let Prepared { spec, mut observer, is_resumed } = prepare(ctx, agent.as_ref(), reason, extra)?;
    let mut job = ctx.spawn(spec)?;
    crash::point("agent");
    let mut inbox = Inbox::of(&ctx.project.store, &ctx.run);
    let end = monitor::watch(ctx, &mut job, &mut inbox, observer.as_mut());
    job.stop()?;
    if let Some(observer) = &mut observer {
        observer.read_remainder(&mut inbox)?;
        observer.save_usage(&mut ctx.run, &ctx.config.limits)?;
    }
    crash::point("report");
    tidy()?;
    let end = end?;
    // The runner may have ended the job itself, which says nothing of the agent.
    if ctx.check_interrupt() == Err(Interrupt::Runner) {
        return Err(Interrupt::Runner.into());
    }
    // A report that came in while the agent was being stopped still counts.
    match Inbox::of(&ctx.project.store, &ctx.run).final_report()? {
        Some(report) if report.verb.ends_attempt() => Ok(Transition::Report(report).into()),
        _ => Ended { observer: observer.as_ref(), reason, is_resumed, output: job.last_output() }
            .next(ctx, end),
    }
}

/// A claim covers one attempt: a restart, another try at the check or a review must fit `daily_tokens` too.
fn is_over_daily_tokens(ctx: &RunContext) -> Result<bool> {
    let limits = &ctx.config.limits;
    Ok(limits.daily_tokens > 0
        && ctx.run.is_with_unsupervised_worker()
        && DailyOverrun::find(ctx.project, &Runs::load(ctx.project)?, limits).is_some())
}

/// Records the attempt, writes its prompt, and describes its command.
fn prepare<'a>(
    ctx: &mut RunContext,
    agent: Option<&'a Agent>,
    reason: &StartReason,
    extra: &str,
) -> Result<Prepared<'a>> {
    let conversation = agent.and_then(|agent| conversation_to_resume(&ctx.run, agent));
    let session = match (&conversation, reason) {
        (None, _) => SessionMode::Start,
        (Some(id), StartReason::Hung | StartReason::Events) => SessionMode::Fork(id),
        (Some(id), _) => SessionMode::Resume(id),
    };
    let number = ctx.run.attempts.len() + 1;
    let is_resumed = conversation.is_some();
    let prompt = prompt::build(ctx, reason, is_resumed, extra)?;
    let prompt_file = ctx.project.private_run_dir(&ctx.run.id)?.join(format!("prompt-{number}.md"));
    files::write(&prompt_file, &prompt)?;
    let mut attempt = Attempt {
        reason: reason.clone(),
        secret: text::random_name(12),
        started: Time::now(),
        ..Attempt::default()
    };
    let mut spec = CommandSpec::shell(ctx.task.run.as_deref().unwrap_or_default(), IoMode::Piped);
    let mut observer = None;
    if let Some(agent) = agent {
        let mut invocation = match ctx.is_remote() {
            true => ctx.prepare_remote_agent(agent, session, &prompt)?,
            false => invocation(ctx, agent, session, &prompt, &prompt_file)?,
        };
        attempt.agent = Some(agent.name.clone());
        attempt.conversation = invocation.conversation.take();
        // This holds until a hook names the conversation. Another run's is only ever forked.
        if attempt.conversation.is_none() && number > 1 {
            attempt.conversation = conversation;
        }
        if invocation.is_full_screen && !invocation.has_hooks {
            ctx.info(&format!(
                "{} runs without crank's hooks, because the repository has its own settings for it",
                agent.name
            ));
        }
        observer = Some(AgentObserver::new(agent, invocation.has_hooks, attempt.started));
        spec = command_spec(invocation);
    }
    let purpose = if ctx.run.role() == Role::Review { ", as the reviewer" } else { "" };
    ctx.info(&format!(
        "attempt {number}: {}{purpose}",
        attempt.agent.as_deref().unwrap_or("its own command")
    ));
    files::touch(&ctx.project.store.activity_path(&ctx.run.id), std::time::SystemTime::now())?;
    // The attempt is recorded before it starts, so that recovery finds its report.
    ctx.advance(Transition::BeginAttempt(attempt))?;
    if let Some(token) = AttemptToken::of(&ctx.run) {
        spec.set_env(env::RUN, token.to_string());
    }
    spec.set_env(env::STATE, ctx.project.store.dir());
    spec.set_env(env::PROMPT_FILE, prompt_file);
    Ok(Prepared { spec, observer, is_resumed })
}

fn conversation_to_resume(run: &Run, agent: &Agent) -> Option<String> {
    // Each review is by a fresh agent.
    if run.role() == Role::Review {
        return None;
    }
    let last = run.last_own_attempt().or(run.forked_from.as_ref())?;
    let can_resume = last.agent.as_ref() == Some(&agent.name) && agent.adapter.can_resume();
    if can_resume { last.conversation.clone() } else { None }
}

fn invocation(
    ctx: &RunContext,
    agent: &Agent,
    mode: SessionMode,
    prompt: &str,
    prompt_file: &Path,
) -> Result<Invocation> {
    let worktree = &ctx.worktree()?.path;
    let harness = Harness {
        permissions: ctx.config.permissions.of(ctx.run.mode),
        is_attended: ctx.run.mode == Supervision::Supervised,
        worktree,
        git: &RepoPaths::at(worktree)
            .with_context(|| format!("{} is not a git worktree", worktree.display()))?,
        check: ctx.check_command(),
        private_dir: &ctx.project.private_run_dir(&ctx.run.id)?,
    };
    let model = agent.model.as_deref();
    agent.adapter.invocation(&Request { mode, prompt, prompt_file, model, harness: Some(&harness) })
}

fn command_spec(invocation: Invocation) -> CommandSpec {
    let plain = if terminal::has_keyboard() { IoMode::Terminal } else { IoMode::Piped };
    let io_mode = if invocation.is_full_screen { IoMode::FullScreen } else { plain };
    CommandSpec::of_agent(invocation, io_mode)
}
