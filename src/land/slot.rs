//! The check slots, which bound how many checks run at once. The merge queue hands out its own.

use std::time::Duration;

use anyhow::Result;

use crate::queue::Merging;
use crate::runner::RunContext;
use crate::sys::process::ProcessId;

const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Returns whether this process has a slot now. If not, it stays in line only if it `waits`.
fn request(ctx: &mut RunContext, waits: bool) -> Result<bool> {
    if ctx.config.limits.check_slots == 0 {
        return Ok(true);
    }
    let process = ProcessId::current()?;
    ctx.wants_slot = true;
    Merging::update(ctx.project, |merging, _| {
        merging.set_limits(ctx.config);
        let has_slot = merging.request_slot(&process);
        if !has_slot && !waits {
            merging.free_slot(&process);
        }
        has_slot
    })
}

pub fn try_take(ctx: &mut RunContext) -> Result<bool> {
    request(ctx, false)
}

/// Waits for a slot, before any entry of the merge queue that has yet to get one.
pub fn take(ctx: &mut RunContext) -> Result<()> {
    if request(ctx, true)? {
        return Ok(());
    }
    ctx.info("waiting for one of the `check_slots`");
    while !request(ctx, true)? {
        ctx.wait(POLL_INTERVAL)?;
    }
    Ok(())
}

pub fn free(ctx: &mut RunContext) -> Result<()> {
    if std::mem::take(&mut ctx.wants_slot) {
        let process = ProcessId::current()?;
        Merging::update(ctx.project, |merging, _| merging.free_slot(&process))?;
    }
    Ok(())
}
