//! Which repository a worker's pane belongs to. It is kept in a server option, since a tmux hook
//! hears of a closed pane only after the pane's own options are gone.

use std::path::PathBuf;

use anyhow::Result;

use crate::project::Project;
use crate::queue::recover;
use crate::sys::tmux::{Pane, Tmux};

/// Followed by the pane's id.
const OPTION: &str = "@crank-pane-";

/// Removed when the worker exits normally, so one that remains is a dead worker's.
pub struct PaneRegistration(Pane);

impl PaneRegistration {
    pub fn register(pane: &Pane, project: &Project) -> Option<PaneRegistration> {
        let option = format!("{OPTION}{}", pane.id);
        pane.tmux().run(&["set-option", "-s", "--", &option, &project.home.to_string_lossy()]).ok()?;
        Some(PaneRegistration(pane.clone()))
    }
}

impl Drop for PaneRegistration {
    fn drop(&mut self) {
        unregister(&self.0.tmux(), &self.0.id);
    }
}

fn unregister(tmux: &Tmux, pane: &str) {
    let _ = tmux.run(&["set-option", "-su", &format!("{OPTION}{pane}")]);
}

/// The main checkout of the worker in this pane.
pub fn repository_of(tmux: &Tmux, pane: &str) -> Option<PathBuf> {
    let home = tmux.run(&["show-options", "-sqv", &format!("{OPTION}{pane}")]).ok()?;
    (!home.is_empty()).then(|| home.into())
}

/// Recovers the runs of each repository that has lost a worker's pane.
pub fn recover_closed(tmux: &Tmux) -> Result<()> {
    // The server has gone down with its last window.
    let Ok(options) = tmux.run(&["show-options", "-s"]) else { return Ok(()) };
    let mut panes: Vec<&str> =
        options.lines().filter_map(|line| line.strip_prefix(OPTION)?.split(' ').next()).collect();
    if !panes.is_empty() {
        let present = tmux.rows(&["list-panes", "-a"], ["pane_id", "pane_dead"])?;
        panes.retain(|pane| !present.iter().any(|[id, dead]| id == pane && dead == "0"));
    }
    for pane in panes {
        let Some(home) = repository_of(tmux, pane) else { continue };
        unregister(tmux, pane);
        recover::all(&Project::find(&home)?)?;
    }
    Ok(())
}
