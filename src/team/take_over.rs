//! `crank release`: gives a claim back, or takes over a teammate's.

use anyhow::Result;

use super::{poll, settle};
use crate::error::refused;
use crate::project::Project;
use crate::queue::{Runs, shell_claim};
use crate::remote::Remote;
use crate::store::shared::ClaimState;
use crate::sys::{console, text};

pub fn release(project: &Project, id: &str, is_forced: bool) -> Result<()> {
    poll::catch_up(project);
    let has_run = Runs::load(project)?.has(id);
    let claim = project.store.shared().and_then(|shared| shared.claim(id).cloned());
    let claim = claim.filter(|claim| !(claim.is_ours && has_run));
    let remote = if claim.is_some() { Remote::open(project)? } else { None };
    let (Some(claim), Some(mut remote)) = (claim, remote) else {
        shell_claim::release(project, id)?;
        settle::settle(project);
        return Ok(());
    };
    let quoted = text::quoted(id);
    if claim.is_ours && claim.state == ClaimState::Closed {
        let hint = format!("run `crank task reopen {quoted}` to make it ready for everyone");
        Err(refused(format!("cannot release {id}: it is closed"), hint))
    } else if claim.is_ours {
        remote.release(id)
    } else if !is_forced {
        let hint = format!("run `crank release {quoted} --force` to take it over");
        Err(refused(format!("cannot release {id}: {claim}"), hint))
    } else if remote.replace(id, &claim, ClaimState::Taken, "")? {
        console::say(&format!(
            "{id} is yours now, and {} can no longer land it; run `crank release {quoted}` to free it for \
             everyone",
            claim.owner
        ));
        Ok(())
    } else {
        Err(refused(
            format!("the claim on {id} has just changed"),
            format!("run `crank why {quoted}` to see who has it"),
        ))
    }
}
