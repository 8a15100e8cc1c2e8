//! `crank supervisor`: writes a runbook, scaffolds a loop, or starts a supervising agent.

use std::path::PathBuf;

use anyhow::Result;
use clap::Subcommand;

use crate::project::Project;
use crate::runbook::init::{Request, Written};
use crate::runbook::locate::{Folder, PROMPT, RUNBOOK};
use crate::runbook::{answers::Trigger, launch, scaffold};
use crate::sys::tmux::Tmux;
use crate::sys::tmux::launch::{find_session, session_name};
use crate::sys::{console, text};

const ANSWERS_EXAMPLE: &str = r#"A file of answers:

  golden_rule = "Keep the loop able to work; never do its work for it."
  stance = "harness-only"    # or escalate-only, autonomous
  budget = 3                 # optional
  out_of_scope = ["src/"]    # optional

  [[triggers]]               # one such table for each
  signal = "Three run-log entries in a row name the same task."
  response = "Tell the loop in PROMPT.md to set that task aside.""#;

#[derive(Subcommand, Debug)]
#[command(defer = true)]
pub enum Command {
    /// Write TASKS/NAME/SUPERVISOR.md after a short interview; nothing is started
    #[command(after_help = ANSWERS_EXAMPLE)]
    Init(InitArgs),
    /// Make TASKS/NAME/ a loop, with a prompt, a backlog and a run log
    NewLoop {
        /// The name of its folder
        name: String,
    },
    /// Open a tmux window with an agent that follows TASKS/NAME/SUPERVISOR.md
    Run {
        /// The runbook's folder in TASKS/
        name: String,
        /// Use this agent, not the config's
        #[arg(long, value_name = "NAME")]
        agent: Option<String>,
    },
}

#[derive(clap::Args, Debug)]
pub struct InitArgs {
    /// The loop's folder in TASKS/; needed only where there are several
    name: Option<String>,
    /// Take the answers from this TOML file, and ask nothing
    #[arg(long, value_name = "FILE")]
    answers: Option<PathBuf>,
    /// Replace a runbook that exists
    #[arg(long)]
    force: bool,
    /// Write it for this repository's crank workers, by default in TASKS/fleet/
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
        Command::NewLoop { name } => new_loop(&Folder::named(top, &name)?),
        Command::Run { name, agent } => {
            let pane = launch::open(project, &Folder::named(top, &name)?, agent.as_deref())?;
            let window = pane.format("#{session_name}:#{window_index}").unwrap_or(pane.id);
            let verb = if Tmux::current_session().is_some() { "select-window" } else { "attach" };
            console::say(&format!("the supervisor is in tmux window {window}"));
            let target = text::quoted(&window);
            console::say(&format!("to see it, and answer what it may ask: tmux {verb} -t {target}"));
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

fn print_summary(Written { folder, answers }: &Written) -> Result<()> {
    let mut lines = vec![
        format!("Wrote {}", folder.relative(RUNBOOK)),
        format!("Stance: {} ({})", answers.stance, answers.stance.summary()),
        format!("Budget: {}", text::pluralize(answers.budget.get() as usize, "intervention")),
        "Triggers:".to_owned(),
    ];
    lines.extend(answers.triggers.iter().map(Trigger::shown));
    lines.push("\nNothing has been started. Read the file and commit it. Then tell an agent:".to_owned());
    lines.push(format!("  {}", launch::instruction(folder)));
    lines.push(format!("or run:\n  crank supervisor run {}", text::quoted(&folder.name)));
    console::print(&lines.join("\n"))
}

fn new_loop(folder: &Folder) -> Result<()> {
    let made = scaffold::create(folder)?;
    console::print(&made.join("\n"))?;
    if made.contains(&folder.relative(PROMPT)) {
        console::say(&format!("list the work in {}, and fit {PROMPT} to it", scaffold::BACKLOG));
    }
    console::say(&format!("next: crank supervisor init {}", text::quoted(&folder.name)));
    Ok(())
}
