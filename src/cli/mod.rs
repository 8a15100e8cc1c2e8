//! Arguments and printing, for all five binaries.

pub mod alert;
pub mod alerts;
pub mod claim;
mod clean;
mod completions;
mod control;
mod dash;
mod demo;
mod digest;
mod frequent;
mod health;
pub mod help;
mod history;
mod hook;
mod import;
mod init;
mod landing;
mod outlook;
pub mod pick;
mod plugin;
mod report;
mod status;
mod supervisor;
pub mod table;
mod task;
mod wait;
mod watch;
mod workers;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Parser, Subcommand};

use crate::error::refused;
use crate::project::Project;
use crate::sys::{env, tmux::launch::Launch};

/// Which repository a command is about.
#[derive(Args, Clone, Debug)]
pub struct RepoArg {
    /// Act on the repository around DIR, not the one around the current folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub dir: Option<PathBuf>,
}

impl RepoArg {
    pub fn dir(&self) -> &Path {
        self.dir.as_deref().unwrap_or(Path::new("."))
    }

    pub fn project(&self) -> Result<Project> {
        Project::find(self.dir())
    }
}

#[derive(Args, Clone, Copy, Debug)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args, Debug)]
pub struct TaskId {
    /// The task's id
    pub id: String,
}

/// Turns a folder of Markdown tasks into checked, merged work by coding agents
#[derive(Parser, Debug)]
#[command(name = "crank", version = crate::sys::env::VERSION)]
pub struct Cli {
    #[command(flatten)]
    place: RepoArg,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand, Debug)]
enum Command {
    /// Create .crank/ and its config in this checkout
    Init(init::Init),
    /// Watch three workers build a small program in a throwaway repository
    Demo(demo::Demo),
    /// Check git, tmux, the agents, the config and the tasks; exit 1 if any fails
    Doctor(health::Doctor),
    /// Rewrite the old key `autopilot` as `supervision` in every task file
    Migrate(init::Migrate),
    /// Print the completions for a shell, or write the man pages
    Completions(completions::Completions),

    /// Create, list and change tasks
    #[command(subcommand)]
    Task(task::Command),
    /// Say why a task is where it is, and what can be done
    Why(status::Why),

    /// Keep N workers running in this repository's tmux session
    Tmux(workers::Tmux),
    /// Be a worker, in this terminal
    Worker(workers::Worker),
    /// Run one task now, supervised, in a window of its own
    Start(workers::Start),
    /// End a task's run; its worktree and branch are kept
    Cancel(TaskId),
    /// Run a task again that has failed or needs a person
    Retry(control::Retry),
    /// Give back a task that was claimed with crank-claim
    Release(TaskId),
    /// Answer a task's question, or ask for changes, and let it go on
    Answer(control::Answer),
    /// Type a message into a running agent, unless someone is typing there
    Nudge(control::Nudge),
    /// Stop claiming tasks; those that are running go on
    Pause,
    /// Go on claiming tasks, after a pause or ahead of a usage limit's reset
    Resume,
    /// End this repository's workers after their current task
    Stop(workers::Stop),

    /// Report that the task is complete
    Done(report::Done),
    /// Ask a person a question, and wait for the answer
    AskForHelp(report::AskForHelp),
    /// Report how the task is going
    Report(report::Report),

    /// Show each run's state and liveness
    Status(status::Status),
    /// Give one verdict on the whole repository, with the evidence and what to do
    Tend(health::Tend),
    /// Print what has happened, one event a line
    Events(history::Events),
    /// Print the output of a task's latest run
    Logs(history::Logs),
    /// Wait until tasks are closed, or until an alert or a watch's event stands
    Wait(wait::Wait),
    /// See and steer the whole fleet on one screen
    Dash(dash::Dash),
    /// Review what has landed, what failed or waits, and what to do next
    Digest(digest::Digest),
    /// Show the alerts of all repositories, and act on them
    Alerts(alerts::List),

    /// Show what a task has changed
    Diff(landing::Diff),
    /// Land a task that waits for review
    Land(TaskId),
    /// Name the unfinished runs that will conflict, and the files
    Forecast(Format),
    /// Revert what a task has landed, and leave the task for a person
    Undo(TaskId),
    /// Remove leftover worktrees and old logs, where that loses nothing
    Clean(clean::Clean),

    /// Poll something outside, and hand its events to a person or a task
    #[command(subcommand)]
    Watch(watch::Command),
    /// Do the periodic work now: recovery, reminders, landings and polls
    Tick(control::Tick),

    /// Write a runbook for an agent that watches a loop of agents, and start it
    #[command(subcommand)]
    Supervisor(supervisor::Command),

    #[command(hide = true)]
    Launch { file: PathBuf },
    #[command(hide = true, subcommand)]
    Plugin(plugin::Command),
}

/// An agent must not approve, answer or close work, its own or any other.
pub fn require_person(what: &str) -> Result<()> {
    match env::get(env::RUN) {
        None => Ok(()),
        Some(_) => Err(refused(
            format!("`crank {what}` is for a person, not for a run"),
            "report with `crank done` or `crank report`",
        )),
    }
}

pub fn crank() -> Result<()> {
    if hook::run_if_asked() || completions::answer_shell()? {
        return Ok(());
    }
    if let Some(result) = frequent::run() {
        return result;
    }
    // Whatever is not a command to run is parsed again, with the full help to print.
    let explain = |error: clap::Error| help::crank().try_get_matches().err().unwrap_or(error).exit();
    let Cli { place, command } = Cli::try_parse().unwrap_or_else(explain);
    match command {
        Command::Init(init) => init.run(&place),
        Command::Demo(demo) => demo.run(),
        Command::Doctor(doctor) => doctor.run(&place),
        Command::Migrate(migrate) => migrate.run(&place.project()?),
        Command::Completions(completions) => completions.run(),
        Command::Task(command) => command.run(&place.project()?),
        Command::Why(why) => why.run(&place.project()?),
        Command::Tmux(tmux) => tmux.run(&place.project()?),
        Command::Worker(worker) => worker.run(&place.project()?),
        Command::Start(start) => start.run(&place.project()?),
        Command::Cancel(task) => control::cancel(&place.project()?, &task.id),
        Command::Retry(retry) => retry.run(&place.project()?),
        Command::Release(task) => crate::queue::shell_claim::release(&place.project()?, &task.id),
        Command::Answer(answer) => answer.run(&place.project()?),
        Command::Nudge(nudge) => nudge.run(&place.project()?),
        Command::Pause => control::pause(&place.project()?),
        Command::Resume => control::resume(&place.project()?),
        Command::Stop(stop) => stop.run(&place.project()?),
        Command::Done(done) => done.run(&place),
        Command::AskForHelp(ask) => ask.run(&place),
        Command::Report(report) => report.run(&place),
        Command::Status(status) => status.run(&place.project()?),
        Command::Tend(tend) => tend.run(&place.project()?),
        Command::Events(events) => events.run(&place.project()?),
        Command::Logs(logs) => logs.run(&place.project()?),
        Command::Wait(wait) => wait.run(&place.project()?),
        Command::Dash(dash) => dash.run(&place),
        Command::Digest(digest) => digest.run(&place.project()?),
        Command::Forecast(format) => outlook::forecast(&place.project()?, format),
        Command::Alerts(alerts) => alerts.run(),
        Command::Diff(diff) => diff.run(&place.project()?),
        Command::Land(task) => landing::land(&place.project()?, &task.id),
        Command::Undo(task) => landing::undo(&place.project()?, &task.id),
        Command::Clean(clean) => clean.run(&place.project()?),
        Command::Watch(command) => command.run(&place.project()?),
        Command::Tick(tick) => tick.run(&place.project()?),
        Command::Supervisor(command) => command.run(&place.project()?),
        Command::Plugin(command) => command.run(&place),
        Command::Launch { file } => Launch::become_program(&file),
    }
}
