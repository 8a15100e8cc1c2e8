//! Parses the arguments of all five binaries, and prints their results. Each command has its own file.

pub mod alert;
mod alerts;
pub mod alerts_popup;
mod answer;
mod ask_for_help;
mod cancel;
pub mod claim;
mod clean;
mod completions;
mod dash;
mod demo;
mod diff;
mod digest;
mod doctor;
mod done;
mod dry_run;
mod events;
mod forecast;
pub mod help;
mod hook;
mod ids;
mod init;
mod land;
mod logs;
mod migrate;
mod nudge;
mod pause;
pub mod pick;
mod plan;
mod plugin;
mod powers;
mod release;
mod report;
mod resume;
mod retry;
mod review;
mod runner;
mod shell;
mod start;
mod status;
mod stop;
mod supervisor;
mod table;
mod task;
mod tend;
mod tick;
mod tips;
mod tmux;
mod undo;
mod wait;
mod watch;
mod why;
mod worker;

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, Parser, Subcommand};

use self::{
    ids::{CommaIds, TaskIds},
    powers::require_person,
};
use crate::config::Config;
use crate::error;
use crate::project::Project;

use crate::sys::{console, tmux::launch::Launch};

/// The `-C` option, which chooses the repository.
#[derive(Args, Clone, Debug, Default)]
pub struct RepoArg {
    /// Use the repository that contains DIR, instead of the current one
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

impl Format {
    /// Prints `value` if JSON was asked for, and otherwise calls `print_text`.
    pub fn print(self, value: &impl serde::Serialize, print_text: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.json { console::print_json(value) } else { print_text() }
    }
}

#[derive(Args, Debug)]
pub struct TaskQuery {
    #[command(flatten)]
    pub tasks: TaskIds,
    #[command(flatten)]
    pub format: Format,
}

/// Turns a directory of Markdown tasks into checked, merged work by coding agents
#[derive(Parser, Debug)]
#[command(name = "crank", version = crate::sys::env::VERSION)]
pub struct Cli {
    #[command(flatten)]
    repo: RepoArg,
    #[command(subcommand)]
    command: Command,
}

// clap builds the arguments of the chosen command only, which keeps start-up fast. Give the `…Args` structs
// no doc comment: it would replace the variant's in the help.
#[derive(Subcommand, Debug)]
#[command(defer = true)]
enum Command {
    /// Set up crank in this repository
    Init(init::InitArgs),
    /// Watch three workers build a small program in a throwaway repository
    Demo(demo::DemoArgs),
    /// Check that git, tmux, the agents, the config and the tasks are in order
    Doctor(doctor::DoctorArgs),
    /// Replace the old key `autopilot` with `supervision` in every task file
    Migrate(migrate::MigrateArgs),
    /// Print the completions for a shell, or write the man pages
    Completions(completions::CompletionsArgs),

    /// Add a task and print its id
    Add(task::create::CreateArgs),
    /// Have an agent split a goal into tasks for you to approve
    Plan(plan::PlanArgs),
    /// List the open tasks in queue order
    List(task::list::ListArgs),
    /// Show, edit, close and import tasks
    #[command(subcommand)]
    Task(task::Command),
    /// Explain a task's state and what you can do next
    Why(TaskQuery),

    /// Start workers in a tmux session to work through the queue
    Tmux(tmux::TmuxArgs),
    /// Run one worker in this terminal
    Worker(worker::WorkerArgs),
    /// Run one task now in its own window; you review the result
    Start(start::StartArgs),
    /// Stop a task and keep its work, or delete a plan or an agent's draft
    Cancel(TaskIds),
    /// Run a failed or blocked task again
    Retry(retry::RetryArgs),
    /// Release a task claimed with crank-claim, or take over a teammate's
    Release(release::ReleaseArgs),
    /// Answer a task's question, or ask for changes
    Answer(answer::AnswerArgs),
    /// Type a message into a running agent
    Nudge(nudge::NudgeArgs),
    /// Stop starting new tasks; running ones continue
    Pause,
    /// Start tasks again after a pause, a usage limit or a failing base branch
    Resume,
    /// Stop the workers after their current task
    Stop(stop::StopArgs),

    /// Report that the task is complete
    Done(done::DoneArgs),
    /// Ask a question and end this session; a new one continues with the answer
    AskForHelp(ask_for_help::AskForHelpArgs),
    /// Report progress, or that the task is blocked, paused or failed
    Report(report::ReportArgs),

    /// Show what is running and what needs you
    Status(status::StatusArgs),
    /// Health check: are workers running, and does anything need you?
    Tend(Format),
    /// Print the event log, one event per line
    Events(events::EventsArgs),
    /// Print the output of a task's latest run
    Logs(logs::LogsArgs),
    /// Wait until tasks are closed, or until an alert is pending
    Wait(wait::WaitArgs),
    /// Open the dashboard
    Dash(dash::DashArgs),
    /// Summarize what has landed and what needs you
    Digest(digest::DigestArgs),
    /// Show the pending alerts of all repositories, and act on them
    Alerts(alerts::AlertsArgs),

    /// Read finished work, comment on it, and land it
    Review(review::ReviewArgs),
    /// Open a shell or run a command in a task's worktree
    Shell(shell::ShellArgs),
    /// Show a task's changes, or the tasks of a plan
    Diff(diff::DiffArgs),
    /// Merge a task that needs review, or approve a plan
    Land(land::LandArgs),
    /// Show which unfinished tasks will conflict, and in which files
    Forecast(Format),
    /// Revert a task's commit
    Undo(TaskIds),
    /// Remove leftover worktrees and old logs, without losing work
    Clean(clean::CleanArgs),

    /// Poll an outside system, and send its events to you or to a task
    #[command(subcommand)]
    Watch(watch::Command),
    /// Do the periodic work now: recovery, reminders, landings and polls
    Tick(tick::TickArgs),

    /// Write and start a runbook for an agent that supervises an agent loop
    #[command(subcommand)]
    Supervisor(supervisor::Command),

    #[command(hide = true)]
    Launch { file: PathBuf },
    #[command(hide = true)]
    Runner(runner::RunnerArgs),
    #[command(hide = true, subcommand)]
    Plugin(plugin::Command),
}

impl Command {
    /// Whether it only reports, looks or files a draft. A new command is closed to agents until it is listed here.
    fn is_open_to_agents(&self) -> bool {
        use Command::*;
        match self {
            Done(_) | AskForHelp(_) | Report(_) => true,
            // These two change only an agent's own drafts.
            Add(_) | Cancel(_) => true,
            List(_) | Why(_) | Status(_) | Tend(_) | Events(_) | Logs(_) | Wait(_) | Digest(_)
            | Forecast(_) | Diff(_) | Completions(_) => true,
            // tmux runs these two for the user, with whatever environment its server has.
            Launch { .. } | Plugin(_) => true,
            // It acts on no repository of this machine.
            Runner(_) => true,
            Task(command) => matches!(
                command,
                task::Command::Create(_)
                    | task::Command::List(_)
                    | task::Command::Show(_)
                    | task::Command::Graph(_)
            ),
            Watch(command) => command.only_looks(),
            Alerts(args) => !args.watch,
            Doctor(args) => !args.try_commands,
            Tmux(args) => args.dry_run,
            Clean(args) => args.dry_run,
            Migrate(args) => args.dry_run,
            _ => false,
        }
    }
}

/// Returns the config, or reports its error and returns the defaults.
/// Read-only commands must work while the config is broken, because that is when they are needed most.
pub fn config_or_defaults(project: &Project) -> Config {
    project
        .config()
        .inspect_err(|error| console::say(&format!("crank: {}", error::describe(error))))
        .unwrap_or_default()
}

pub fn crank() -> Result<()> {
    if hook::run_if_asked() || completions::answer_shell()? {
        return Ok(());
    }
    let Cli { repo, command } = tips::parse(help::crank);
    if !command.is_open_to_agents() {
        powers::refuse_agent(&repo)?;
    }
    let project = || repo.project();
    match command {
        Command::Init(args) => init::run(&repo, args),
        Command::Demo(args) => demo::run(args),
        Command::Doctor(args) => doctor::run(&repo, args),
        Command::Migrate(args) => migrate::run(&project()?, args),
        Command::Completions(args) => completions::run(args),
        Command::Add(args) => task::run(&repo, task::Command::Create(args)),
        Command::Plan(args) => plan::run(&project()?, args),
        Command::List(args) => task::run(&repo, task::Command::List(args)),
        Command::Task(command) => task::run(&repo, command),
        Command::Why(args) => why::run(&project()?, args),
        Command::Tmux(args) => tmux::run(&project()?, args),
        Command::Worker(args) => worker::run(&project()?, args),
        Command::Start(args) => start::run(&project()?, args),
        Command::Cancel(tasks) => cancel::run(&repo, &tasks),
        Command::Retry(args) => retry::run(&project()?, args),
        Command::Release(args) => release::run(&project()?, args),
        Command::Answer(args) => answer::run(&project()?, args),
        Command::Nudge(args) => nudge::run(&project()?, args),
        Command::Pause => pause::run(&project()?),
        Command::Resume => resume::run(&project()?),
        Command::Stop(args) => stop::run(&project()?, args),
        Command::Done(args) => done::run(&repo, args),
        Command::AskForHelp(args) => ask_for_help::run(&repo, args),
        Command::Report(args) => report::run(&repo, args),
        Command::Status(args) => status::run(&project()?, args),
        Command::Tend(args) => tend::run(&project()?, args),
        Command::Events(args) => events::run(&project()?, args),
        Command::Logs(args) => logs::run(&project()?, args),
        Command::Wait(args) => wait::run(&project()?, args),
        Command::Dash(args) => dash::run(&repo, args),
        Command::Digest(args) => digest::run(&project()?, args),
        Command::Forecast(format) => forecast::run(&project()?, format),
        Command::Alerts(args) => alerts::run(args),
        Command::Review(args) => review::run(&project()?, args),
        Command::Shell(args) => shell::run(&project()?, args),
        Command::Diff(args) => diff::run(&project()?, args),
        Command::Land(args) => land::run(&project()?, args),
        Command::Undo(tasks) => tasks.each(&project()?, undo::run),
        Command::Clean(args) => clean::run(&project()?, args),
        Command::Watch(command) => watch::run(&project()?, command),
        Command::Tick(args) => tick::run(&project()?, args),
        Command::Supervisor(command) => supervisor::run(&project()?, command),
        Command::Plugin(command) => plugin::run(&repo, command),
        Command::Runner(args) => runner::run(args),
        Command::Launch { file } => Launch::become_program(&file),
    }
}
