//! A landing that a teammate's has overtaken.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::land::queued;
use crate::remote::Remote;
use crate::run::trailers;
use crate::runner::RunContext;

const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// Whether the remote's base has landed other work since the commit `start`.
pub fn has_landings_since(ctx: &RunContext, start: &str) -> Result<bool> {
    let base = &ctx.worktree()?.base;
    let range = ["-1", &ctx.project.base_ref(base), "--not", start];
    Ok(ctx.project.is_shared(base) && !ctx.repo_git().log_grep(&[trailers::RUN], &range)?.is_empty())
}

/// Returns the longest pause before another try. The first loss is usually chance, and costs none.
fn longest_pause(earlier_losses: usize) -> Duration {
    let doubled = |times: usize| FIRST_PAUSE.saturating_mul(1 << times.min(16)).min(LONGEST_PAUSE);
    earlier_losses.checked_sub(1).map_or(Duration::ZERO, doubled)
}

/// Has the first entry of the merge queue checked again, if a teammate has landed on the commit `onto` before it.
pub fn yield_to_teammates(ctx: &mut RunContext, onto: &str) -> Result<()> {
    if !has_landings_since(ctx, onto)? {
        return Ok(());
    }
    ctx.info("a teammate landed first; merging again");
    let run = ctx.run.id.clone();
    let losses = queued::with_queue(ctx, |queue| queue.entry(&run).map(|entry| entry.overtaken))?.flatten();
    // Clones that all try again at once would all check again, and only one of them would land.
    let pause = longest_pause(losses.unwrap_or_default()).mul_f64(fastrand::f64());
    let started = Instant::now();
    while let Some(left) = pause.checked_sub(started.elapsed()) {
        ctx.wait(left)?;
    }
    if !pause.is_zero() {
        Remote::refresh(ctx.project)?;
    }
    queued::with_queue(ctx, |queue| queue.may_land(&run).then(|| queue.overtake(true))).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pause_doubles_up_to_a_limit() {
        assert_eq!([0, 1, 2, 4, 5, 99].map(|losses| longest_pause(losses).as_secs()), [0, 2, 4, 16, 30, 30]);
    }
}
