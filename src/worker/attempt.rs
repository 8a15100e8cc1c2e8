//! One attempt: start the agent or the task's own command, see it to its end, and decide what follows.

use std::{
    os::unix::process::ExitStatusExt,
    process::{Command, ExitStatus},
};

use anyhow::Result;

use super::supervise::{self, End};
use crate::{
    agent::{self, Agent, Opening, Request, prompt::Prompt},
    land,
    queue::Work,
    run::{
        Attempt, Brief, Step, Verb,
        events::Kind,
        inbox::{Report, Token},
        signals::UsageLimit,
    },
    sys::{
        clock::{self, Time},
        crash, env, files, git,
        process::{self, Wiring},
        text,
    },
    tick,
};

const LIMIT_LINES: usize = 20;
const NOTE_LINES: usize = 8;

/// Takes a run from [`Step::Start`] to the step that follows the attempt.
pub fn run(work: &mut Work, base: &str) -> Result<()> {
    let Step::Start { brief } = work.run.step.clone() else { return Ok(()) };
    let wanted = work.run.agent.as_deref().or(work.task.coding_agent.as_deref());
    let agent = work
        .task
        .run
        .is_none()
        .then(|| agent::choose(work.config, &work.project.home, wanted))
        .transpose()?;
    if work.run.attempts.is_empty() {
        work.event(Kind::TaskStarted, None);
    }
    land::workspace::ensure(work, base)?;
    land::repair::begin(work)?;
    work.go_on()?;
    let (command, wiring) = prepare(work, agent.as_ref(), &brief)?;
    let mut job = work.spawn(command, wiring)?;
    crash::point("agent");
    let end = supervise::watch(work, &mut job, agent.is_some());
    job.end()?;
    // A report that came in while the agent was being stopped still counts.
    work.take_stock()?;
    crash::point("report");
    let end = end?;
    if work.run.step.needs_agent() {
        conclude(work, agent.as_ref(), end, &job.last_output())?;
    }
    if work.is_in_hand() { work.save() } else { Ok(()) }
}

/// Records the attempt, writes its prompt, and builds its command.
fn prepare(work: &mut Work, agent: Option<&Agent>, brief: &Brief) -> Result<(Command, Wiring)> {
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
        (None, _) => Opening::Start,
        (Some(id), Brief::Wedged) => Opening::Fork(id),
        (Some(id), _) if work.run.attempts.is_empty() => Opening::Fork(id),
        (Some(id), _) => Opening::Resume(id),
    };
    let number = work.run.attempts.len() + 1;
    let prompt = prompt(work, brief, opening != Opening::Start)?;
    let prompt_file = work.project.private_run_dir(&work.run.id)?.join(format!("prompt-{number}.md"));
    files::write(&prompt_file, &prompt)?;
    let mut attempt = Attempt {
        secret: text::random_name(12),
        lane: work.run.lane,
        started: Time::now(),
        ..Attempt::default()
    };
    let (mut command, wiring) = match agent {
        None => (process::shell(work.task.run.as_deref().unwrap_or_default()), Wiring::Piped),
        Some(agent) => {
            let request = Request {
                opening,
                prompt: &prompt,
                prompt_file: &prompt_file,
                model: work.task.model.as_deref(),
            };
            let invocation = agent.adapter.invocation(&request)?;
            (attempt.agent, attempt.conversation) = (Some(agent.name.clone()), invocation.conversation);
            let mut command = process::command(invocation.program);
            command.args(invocation.args);
            (command, if process::terminal::has_keyboard() { Wiring::Terminal } else { Wiring::Piped })
        }
    };
    work.tell(&format!("attempt {number}: {}", attempt.agent.as_deref().unwrap_or("its own command")));
    files::touch(&work.project.state.activity_path(&work.run.id), std::time::SystemTime::now())?;
    work.run.attempts.push(attempt);
    (work.run.verb, work.run.note, work.run.child) = (None, None, None);
    work.turn_to(Step::Running)?;
    command.envs(Token::of(&work.run).map(|token| (env::RUN, token.to_string())));
    command.env(env::STATE, work.project.state.dir()).env(env::PROMPT_FILE, prompt_file);
    Ok((command, wiring))
}

fn prompt(work: &Work, brief: &Brief, resumed: bool) -> Result<String> {
    let base = &work.workspace()?.base;
    let commits = match brief {
        Brief::First => String::new(),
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
        extra: "",
        resumed,
    };
    Ok(prompt.text())
}

/// The attempt is over, and has made no report.
fn conclude(work: &mut Work, agent: Option<&Agent>, end: End, output: &str) -> Result<()> {
    let last_words = text::last_lines(output, NOTE_LINES);
    let with_output = |what: String| format!("{what}\n{last_words}").trim_end().to_owned();
    let limits = work.config.limits.clone();
    match (end, agent) {
        (End::Reported, _) => {}
        (End::OutOfTime, _) => {
            work.run.turn_to_failure(with_output(format!(
                "the attempt ran past its time limit of {}",
                clock::brief(limits.attempt.0)
            )));
        }
        (End::Wedged, _) => restart(
            work,
            Brief::Wedged,
            with_output(format!("the agent was silent for {}", clock::brief(limits.wedge.0))),
        ),
        (End::Exited(status), _) if status.success() && agent.is_none_or(Agent::done_on_exit) => {
            work.run.absorb(&Report::new(Verb::Done, None));
        }
        // Being killed is no exit code, and so no report.
        (End::Exited(status), None) if status.signal().is_none() => {
            work.run.turn_to_failure(with_output(ended("its command", status)))
        }
        (End::Exited(status), agent) => {
            let limit = agent.filter(|_| !status.success()).and_then(|agent| {
                Some(UsageLimit {
                    agent: agent.name.clone(),
                    until: agent.limit_in(&text::last_lines(output, LIMIT_LINES))?,
                })
            });
            match limit {
                Some(limit) => return wait_out(work, &limit),
                None => restart(
                    work,
                    Brief::Died,
                    with_output(format!("{} and made no report", ended("the agent", status))),
                ),
            }
        }
    }
    Ok(())
}

fn ended(who: &str, status: ExitStatus) -> String {
    format!("{who} ended with {}", process::describe_exit(status))
}

fn restart(work: &mut Work, brief: Brief, cause: String) {
    if work.run.restarts >= work.config.limits.max_restarts {
        let restarts = text::count(work.run.restarts as usize, "restart");
        return work.run.turn_to_failure(format!("after {restarts}, {cause}"));
    }
    let first_line = cause.lines().next().unwrap_or_default();
    work.tell(&format!("{first_line}; starting it again"));
    work.event(Kind::Restarted, Some(first_line));
    work.run.restarts += 1;
    work.run.step = Step::Start { brief };
}

/// A usage limit is not a crash: the run waits for the reset, and it costs no restart.
fn wait_out(work: &mut Work, limit: &UsageLimit) -> Result<()> {
    let state = &work.project.state;
    let note = format!("{} is at its usage limit until {}", limit.agent, limit.until.local("%F %H:%M"));
    let is_news =
        !state.usage_limits().iter().any(|known| known.agent == limit.agent && known.until > Time::now());
    state.set_usage_limit(limit)?;
    if is_news {
        work.project.notice(
            &tick::limit_alert(&limit.agent),
            "usage limit",
            &format!("{note}. Its tasks go on then."),
        )?;
    }
    work.tell(&note);
    work.event(Kind::UsageLimit, Some(&note));
    (work.run.verb, work.run.note, work.run.not_before) = (Some(Verb::Paused), Some(note), Some(limit.until));
    work.requeue()
}
