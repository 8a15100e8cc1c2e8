//! The doctor's look at the watches.

use super::{Findings, Health};
use crate::queue::{Board, Phase};
use crate::watch::{Owner, Watch, Watches};

fn fault(board: &Board, watch: &Watch) -> Option<String> {
    let lost_owner = || {
        let Owner::Task(id) = &watch.definition.owner else { return None };
        let state = match board.phase(id) {
            None => "does not exist",
            Some(Phase::Cancelled) => "is cancelled",
            Some(_) => return None,
        };
        Some(format!("its task {id} {state}; `crank watch rm {}` ends the watch", watch.name))
    };
    watch.progress.last_error().map(str::to_owned).or_else(lost_owner)
}

pub fn examine(findings: &mut Findings, board: &Board) {
    let watches = match Watches::load(board.project) {
        Ok(watches) => watches,
        Err(error) => return findings.judge("watches", Err(error)),
    };
    for watch in &watches.valid {
        match fault(board, watch) {
            Some(fault) => findings.add("watches", Health::Warn, format!("{}: {fault}", watch.name)),
            None => findings.add("watches", Health::Ok, &watch.name),
        }
    }
    for damaged in watches.damaged {
        findings.add("watches", Health::Fail, damaged.cause);
    }
}
