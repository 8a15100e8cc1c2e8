//! Whether a run is busy, hung or dead: pure decisions from observations, which `crank status` shows.

use std::time::Duration;

use super::{Liveness, ReportedState, Verb};
use crate::sys::process::Probe;

/// What the run is doing, from what it last said and how long ago it was last active.
pub fn reconcile(last_verb: Option<Verb>, silence: Option<Duration>, fresh: Duration) -> ReportedState {
    match last_verb {
        Some(verb) => ReportedState::Known(verb),
        None if silence.is_some_and(|silence| silence <= fresh) => ReportedState::Known(Verb::Working),
        None => ReportedState::Unknown,
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Evidence {
    pub owned: bool,
    pub last_verb: Option<Verb>,
    pub alive: Probe,
    /// `None` where no activity is on record.
    pub silence: Option<Duration>,
}

pub fn classify(evidence: &Evidence, wedge: Duration) -> Liveness {
    match *evidence {
        Evidence { last_verb: Some(verb), .. } if verb.is_terminal() => Liveness::Terminal,
        Evidence { owned: false, alive: Probe::No, .. } => Liveness::Unclaimed,
        // A process with no owner contradicts the record.
        Evidence { owned: false, .. } | Evidence { alive: Probe::Unknown, .. } => Liveness::Unknown,
        Evidence { alive: Probe::No, .. } => Liveness::Dead,
        Evidence { silence: None, .. } => Liveness::Unknown,
        Evidence { silence: Some(silence), .. } if silence > wedge => Liveness::Wedged,
        Evidence { silence: Some(_), .. } => Liveness::Busy,
    }
}

#[cfg(test)]
mod tests {
    use Verb::*;

    use super::*;

    const LIMIT: Duration = Duration::from_secs(10);
    const RECENT: Option<Duration> = Some(LIMIT);
    const LONG_AGO: Option<Duration> = Some(Duration::from_secs(11));

    #[test]
    fn reconcile_table() {
        let rows = [
            (Some(Done), RECENT, "done"),
            (Some(Failed), RECENT, "failed"),
            (Some(NeedsDecision), RECENT, "needs-decision"),
            (Some(Blocked), RECENT, "blocked"),
            (Some(Paused), RECENT, "paused"),
            (Some(Blocked), LONG_AGO, "blocked"),
            (Some(Working), RECENT, "working"),
            (Some(Working), LONG_AGO, "working"),
            (None, RECENT, "working"),
            (None, LONG_AGO, "unknown"),
            (None, None, "unknown"),
        ];
        for (verb, silence, expected) in rows {
            assert_eq!(reconcile(verb, silence, LIMIT).word(), expected, "{verb:?} {silence:?}");
        }
    }

    #[test]
    fn classify_table() {
        let rows = [
            (false, None, Probe::No, None, Liveness::Unclaimed),
            (false, Some(Paused), Probe::No, LONG_AGO, Liveness::Unclaimed),
            (true, None, Probe::Yes, RECENT, Liveness::Busy),
            (true, Some(Working), Probe::Yes, LONG_AGO, Liveness::Wedged),
            (true, Some(Working), Probe::No, RECENT, Liveness::Dead),
            (true, None, Probe::No, LONG_AGO, Liveness::Dead),
            // A terminal verb comes before death, silence and a failed probe.
            (true, Some(Done), Probe::No, RECENT, Liveness::Terminal),
            (true, Some(Failed), Probe::Yes, LONG_AGO, Liveness::Terminal),
            (false, Some(Done), Probe::Unknown, None, Liveness::Terminal),
            // A lack of evidence means `unknown`: neither fine, nor a reason to kill.
            (true, None, Probe::Unknown, LONG_AGO, Liveness::Unknown),
            (true, None, Probe::Yes, None, Liveness::Unknown),
            (false, None, Probe::Yes, RECENT, Liveness::Unknown),
        ];
        for (owned, last_verb, alive, silence, expected) in rows {
            let evidence = Evidence { owned, last_verb, alive, silence };
            assert_eq!(classify(&evidence, LIMIT), expected, "{evidence:?}");
        }
    }
}
