//! Opens a tmux window with an agent that is told to follow a runbook.

use anyhow::Result;

use super::locate::{self, Folder, RUNBOOK};
use crate::agent::{self, Request, SessionMode};
use crate::error::failure;
use crate::project::Project;
use crate::store::LockName;
use crate::sys::tmux::launch::{Launch, Session};
use crate::sys::tmux::{self, Pane, Tmux};
use crate::sys::{env, files, text};

/// Runs its arguments with the `PATH` in `$1`, and then a shell, so that the report stays on the screen.
const THEN_A_SHELL: &str =
    r#"PATH=$1; shift; trap : INT; "$@"; echo "The supervisor has ended, with exit code $?."; exec "$0""#;

/// Returns the supervisor's whole prompt.
pub fn instruction(folder: &Folder) -> String {
    format!("Read {} and follow it.", folder.relative(RUNBOOK))
}

fn require_runbook(folder: &Folder) -> Result<()> {
    let has_runbook = |folder: &Folder| folder.path(RUNBOOK).is_file();
    if has_runbook(folder) {
        return Ok(());
    }
    let what = if folder.name == locate::FLEET { "--fleet".to_owned() } else { text::quoted(&folder.name) };
    let mut hint = format!("write it with `crank supervisor init {what}`");
    let others = locate::folders(&folder.top, has_runbook)?;
    if !others.is_empty() {
        hint = format!("there are runbooks for {}; or {hint}", others.join(", "));
    }
    Err(failure(format!("there is no {}", folder.relative(RUNBOOK)), hint))
}

/// Opens the window beside the caller's if that is in tmux, else in the repository's own session.
pub fn open(project: &Project, folder: &Folder, agent: Option<&str>) -> Result<Pane> {
    require_runbook(folder)?;
    tmux::require()?;
    let agent = agent::choose(&project.config()?, &project.home, agent)?;
    let prompt = instruction(folder);
    let prompt_file =
        project.private_dir()?.join("supervisors").join(text::safe_name(&folder.name)).join("prompt.md");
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
    Launch::new(&folder.top, argv).open(&Tmux::default(), &session, &format!("supervisor {}", folder.name))
}
