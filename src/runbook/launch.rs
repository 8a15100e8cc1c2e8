//! Opens a tmux window with an agent that is told to follow a runbook.

use anyhow::Result;

use super::locate::{self, Location, RUNBOOK};
use super::render;
use crate::agent::{self, Request, SessionMode};
use crate::error::failure;
use crate::project::Project;
use crate::store::LockName;
use crate::sys::tmux::launch::{Launch, Session};
use crate::sys::tmux::{self, Pane, Tmux};
use crate::sys::{env, files, text};

/// Runs its arguments with the `PATH` in `$1`, and then a shell, so that the report stays on the screen.
const THEN_A_SHELL: &str =
    r#"PATH=$1; shift; trap : INT; "$@"; echo "The supervisor has exited with code $?."; exec "$0""#;

/// Returns the supervisor's whole prompt.
pub fn instruction(location: &Location) -> String {
    format!("Read {} and follow it.", location.relative(RUNBOOK))
}

fn require_runbook(location: &Location) -> Result<()> {
    let runbook = location.relative(RUNBOOK);
    let is_fleet = location.is_in_tasks() && location.name == locate::FLEET;
    let argument = if is_fleet { "--fleet".to_owned() } else { location.argument() };
    let init = format!("crank supervisor init {argument}");
    if !location.path(RUNBOOK).is_file() {
        let mut hint = format!("write it with `{init}`");
        let others = locate::names_in_tasks(&location.top, |other| other.path(RUNBOOK).is_file())?;
        if !others.is_empty() {
            hint = format!("there are runbooks for {}; or {hint}", others.join(", "));
        }
        return Err(failure(format!("there is no {runbook}"), hint));
    }
    // Several prompts can share a directory, and the supervisor would launch the wrong loop.
    let text = files::read_text(&location.path(RUNBOOK))?.unwrap_or_default();
    match render::prompt_of(&text) {
        Some(prompt) if location.is_prompt_named && prompt != location.prompt_path() => Err(failure(
            format!("{runbook} is the runbook for {prompt}, not for {}", location.prompt_path()),
            format!("a directory has one runbook; replace it with `{init} --force`"),
        )),
        _ => Ok(()),
    }
}

/// Opens the window beside the caller's if that is in tmux, else in the repository's own session.
pub fn open(project: &Project, location: &Location, agent: Option<&str>) -> Result<Pane> {
    require_runbook(location)?;
    tmux::require()?;
    let agent = agent::choose(&project.config()?, &project.home, agent)?;
    let prompt = instruction(location);
    let prompt_file =
        project.private_dir()?.join("supervisors").join(text::safe_name(&location.name)).join("prompt.md");
    files::write_private(&prompt_file, format!("{prompt}\n"))?;
    let request = Request {
        mode: SessionMode::Start,
        prompt: &prompt,
        prompt_file: &prompt_file,
        model: None,
        harness: None,
    };
    let invocation = agent.adapter.invocation(&request)?;

    let mut argv = ["/bin/sh", "-c", THEN_A_SHELL].map(str::to_owned).to_vec();
    argv.push(env::user_shell());
    argv.push(env::path_with_binaries().to_string_lossy().into_owned());
    argv.push(invocation.program.to_string_lossy().into_owned());
    argv.extend(invocation.args);

    let current = Tmux::current_session();
    let session = match &current {
        Some(id) => Session::Existing(id),
        None => Session::OfRepository { name: &project.name(), fingerprint: &project.paths.fingerprint() },
    };
    let _launching = project.store.lock(LockName::Launch)?;
    Launch::new(&location.top, argv).open(
        &Tmux::default(),
        &session,
        &format!("supervisor {}", location.name),
    )
}
