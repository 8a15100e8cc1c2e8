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

/// Turns a folder of Markdown tasks into checked, merged work by coding agents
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
    /// Create .crank/ and its config in this checkout
    Init(init::InitArgs),
    /// Watch three workers build a small program in a throwaway repository
    Demo(demo::DemoArgs),
    /// Check git, tmux, the agents, the config and the tasks; exit 1 if any fails
    Doctor(doctor::DoctorArgs),
    /// Rewrite the old key `autopilot` as `supervision` in every task file
    Migrate(migrate::MigrateArgs),
    /// Print the completions for a shell, or write the man pages
    Completions(completions::CompletionsArgs),

    /// Write a new task, and print its id
    Add(task::create::CreateArgs),
    /// Have an agent turn a goal into tasks, which you then approve
    Plan(plan::PlanArgs),
    /// List the tasks that are not closed or cancelled, in queue order
    List(task::list::ListArgs),
    /// Create, list and change tasks
    #[command(subcommand)]
    Task(task::Command),
    /// Say why a task is where it is, and what can be done
    Why(TaskQuery),

    /// Keep N workers running in this repository's tmux session
    Tmux(tmux::TmuxArgs),
    /// Be a worker, in this terminal
    Worker(worker::WorkerArgs),
    /// Run one task now, supervised, in a window of its own
    Start(start::StartArgs),
    /// End a task's run and keep its work, or drop a plan or an agent's draft
    Cancel(TaskIds),
    /// Run a task again that has failed or needs a person
    Retry(retry::RetryArgs),
    /// Give back a task that was claimed with crank-claim, or take over a teammate's
    Release(release::ReleaseArgs),
    /// Answer a task's question, or ask for changes, and let it go on
    Answer(answer::AnswerArgs),
    /// Type a message into a running agent, unless someone is typing there
    Nudge(nudge::NudgeArgs),
    /// Stop claiming tasks; those that are running go on
    Pause,
    /// Go on claiming tasks, after a pause, a usage limit or a base branch that fails the check
    Resume,
    /// End this repository's workers after their current task
    Stop(stop::StopArgs),

    /// Report that the task is complete
    Done(done::DoneArgs),
    /// Ask a person a question, and wait for the answer
    AskForHelp(ask_for_help::AskForHelpArgs),
    /// Report how the task is going
    Report(report::ReportArgs),

    /// Show each run's state and liveness
    Status(status::StatusArgs),
    /// Give one verdict on the whole repository, with the evidence and what to do
    Tend(Format),
    /// Print what has happened, one event a line
    Events(events::EventsArgs),
    /// Print the output of a task's latest run
    Logs(logs::LogsArgs),
    /// Wait until tasks are closed, or until an alert or a watch's event stands
    Wait(wait::WaitArgs),
    /// See and steer the whole fleet on one screen
    Dash(dash::DashArgs),
    /// Review what has landed, what failed or waits, and what to do next
    Digest(digest::DigestArgs),
    /// Show the alerts of all repositories, and act on them
    Alerts(alerts::AlertsArgs),

    /// Read finished work, comment on its lines, and land it
    Review(review::ReviewArgs),
    /// Open a shell, or run a command, in a task's worktree
    Shell(shell::ShellArgs),
    /// Show what a task has changed, or the tasks of a plan
    Diff(diff::DiffArgs),
    /// Land a task that waits for review, or open the tasks of a plan
    Land(land::LandArgs),
    /// Name the unfinished runs that will conflict, and the files
    Forecast(Format),
    /// Revert what a task has landed, and leave the task for a person
    Undo(TaskIds),
    /// Remove leftover worktrees and old logs, where that loses nothing
    Clean(clean::CleanArgs),

    /// Poll something outside, and hand its events to a person or a task
    #[command(subcommand)]
    Watch(watch::Command),
    /// Do the periodic work now: recovery, reminders, landings and polls
    Tick(tick::TickArgs),

    /// Write a runbook for an agent that watches a loop of agents, and start it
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
