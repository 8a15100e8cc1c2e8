//! `crank supervisor`: writes a runbook, scaffolds a loop, or starts a supervising agent.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use crate::project::Project;
use crate::runbook::facts::LoopFacts;
use crate::runbook::init::{Request, Written};
use crate::runbook::locate::{Location, PROMPT, RUNBOOK};
use crate::runbook::{answers::Trigger, launch, scaffold};
use crate::sys::tmux::Tmux;
use crate::sys::tmux::launch::{find_session, session_name};
use crate::sys::{console, text};

const ANSWERS_EXAMPLE: &str = r#"An answers file:

  golden_rule = "Keep the loop able to work; never do its work for it."
  stance = "harness-only"    # or escalate-only, autonomous
  budget = 3                 # optional
  out_of_scope = ["src/"]    # optional

  # These are optional, and replace what crank finds in the loop's files.
  launch = "./loop.sh 20"    # or: generate_launch = true
  max_iterations = 20        # 0 means no cap
  stop_tokens = ["ALL_DONE"]
  stop_files = ["STOP"]
  state_files = ["plan.md"]

  [[triggers]]               # one table for each trigger
  signal = "Three iterations in a row work on the same task."
  response = "Tell the loop in its prompt to set that task aside.""#;

#[derive(Subcommand, Debug)]
#[command(defer = true)]
pub enum Command {
    /// Ask a few questions, then write SUPERVISOR.md beside a loop's prompt
    #[command(after_help = ANSWERS_EXAMPLE)]
    Init(InitArgs),
    /// Create a loop in TASKS/NAME/, with a prompt, a backlog and a run log
    NewLoop {
        /// The name of the loop's directory
        name: String,
    },
    /// Open a tmux window with an agent that follows a loop's SUPERVISOR.md
    Run {
        /// The path of the loop's prompt or runbook, or the name of its directory in TASKS/
        #[arg(value_name = "PATH|NAME")]
        name: String,
        /// Use this agent instead of the configured one
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
    },
}

#[derive(clap::Args, Debug)]
pub struct InitArgs {
    /// The path of the loop's prompt, or the name of its directory in TASKS/ (default: the only loop there)
    #[arg(value_name = "PATH|NAME")]
    name: Option<String>,
    /// Read the answers from this TOML file instead of asking
    #[arg(long, value_name = "FILE")]
    answers: Option<PathBuf>,
    /// Replace an existing runbook
    #[arg(long)]
    force: bool,
    /// Write the runbook for this repository's crank workers, by default in TASKS/fleet/
    #[arg(long)]
    fleet: bool,
}

pub fn run(project: &Project, command: Command) -> Result<()> {
    // A loop works in the checkout where it is started, which may not be the main one.
    let top = match &project.paths.top {
        Some(top) if project.paths.has_worktree() => top,
        _ => &project.home,
    };
    match command {
        Command::Init(InitArgs { name, answers, force, fleet }) => {
            let config = &project.config()?;
            let request = Request { top, config, name: name.as_deref(), answers: answers.as_deref(), force };
            print_summary(&if fleet {
                request.for_fleet(&workers_session(project))?
            } else {
                request.for_loop()?
            })
        }
        Command::NewLoop { name } => new_loop(&Location::named(top, &name)?),
        Command::Run { name, agent } => {
            let pane = launch::open(project, &Location::find(top, &name)?, agent.as_deref())?;
            let window = pane.format("#{session_name}:#{window_index}").unwrap_or(pane.id);
            let verb = if Tmux::current_session().is_some() { "select-window" } else { "attach" };
            console::say(&format!("the supervisor is in tmux window {window}"));
            let target = text::quoted(&window);
            console::say(&format!("to watch it and answer its questions, run: tmux {verb} -t {target}"));
            Ok(())
        }
    }
}

fn workers_session(project: &Project) -> String {
    let tmux = Tmux::default();
    let running = find_session(&tmux, &project.paths.fingerprint()).ok().flatten();
    let name = running.and_then(|id| tmux.run(&["display-message", "-p", "-t", &id, "#{session_name}"]).ok());
    name.unwrap_or_else(|| session_name(&project.name()))
}

fn print_summary(Written { location, answers, facts }: &Written) -> Result<()> {
    let mut lines = vec![format!("Wrote {}", location.relative(RUNBOOK))];
    lines.extend(facts.iter().flat_map(LoopFacts::summary).map(|(label, value)| format!("{label}: {value}")));
    lines.extend([
        format!("Stance: {} ({})", answers.stance, answers.stance.summary()),
        format!("Budget: {}", text::pluralize(answers.budget.get() as usize, "intervention")),
        "Triggers:".to_owned(),
    ]);
    lines.extend(answers.triggers.iter().map(Trigger::shown));
    if facts.as_ref().is_some_and(LoopFacts::is_launch_unknown) {
        lines.push(
            "\nThe supervisor can watch this loop, but cannot start it. To change that, run this\n\
             again with --force and give the launch command (`launch` in an answers file)."
                .to_owned(),
        );
    }
    lines.push("\nNothing has been started. Read the file and commit it. Then tell an agent:".to_owned());
    lines.push(format!("  {}", launch::instruction(location)));
    lines.push(format!("or run:\n  crank supervisor run {}", location.argument()));
    console::print(&lines.join("\n"))
}

fn new_loop(location: &Location) -> Result<()> {
    let made = scaffold::create(location)?;
    console::print(&made.join("\n"))?;
    if made.contains(&location.relative(PROMPT)) {
        console::say(&format!("list the work in {}, and adapt {PROMPT} to it", scaffold::BACKLOG));
    }
    console::say(&format!("next: crank supervisor init {}", location.argument()));
    Ok(())
}
