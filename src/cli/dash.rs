//! `dash`.

use anyhow::Result;
use clap::Args;

use super::RepoArg;
use crate::error::usage;
use crate::sys::git::paths::RepoPaths;
use crate::ui;

#[derive(Args, Debug)]
pub struct Dash {
    /// Begin with all repositories that have unfinished runs or alerts
    #[arg(long)]
    all: bool,
}

impl Dash {
    pub fn run(self, place: &RepoArg) -> Result<()> {
        if !ui::screen::is_available() {
            let hint = "`crank status`, `crank tend` and `crank digest` print the same facts, also as JSON";
            return Err(usage("the dashboard needs a terminal", hint));
        }
        let is_outside = place.dir().is_dir() && RepoPaths::around(place.dir()).is_err();
        ui::dash::run((!is_outside).then(|| place.project()).transpose()?, self.all)
    }
}
