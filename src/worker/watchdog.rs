//! Decides what to do about a live attempt that has not reported. This is a pure function of observations.

use std::{process::ExitStatus, time::Duration};

use crate::config::Limits;
use crate::run::agent_event::Dialog;
use crate::store::flags::UsageLimit;

/// A shorter stall is ignored: some dialogs close by themselves, and a user's own hook may prolong a turn.
const MIN_STALL: Duration = Duration::from_secs(1);
/// Giving up on a dialog needs more certainty than an alert does.
const DIALOG_TIMEOUT: Duration = Duration::from_secs(3);
/// The user counts as present at the pane for this long after a key.
const PRESENCE_TIMEOUT: Duration = Duration::from_secs(30);
/// An agent that has retried for this long is restarted, in case the fault is its own.
const MAX_RETRYING: Duration = Duration::from_mins(30);

/// Why an agent makes no progress.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stall {
    Dialog(Dialog),
    /// Most likely a dialog that crank does not know.
    NoStart,
    /// This and `TurnEnded` hold the agent's last message.
    LoggedOut(String),
    TurnEnded(String),
    /// Its requests fail, and it tries them again by itself.
    Retrying,
    /// It has given up on them.
    Down,
}

impl Stall {
    pub fn describe(&self, agent: &str) -> String {
        let quoting = |what: &str, said: &str| match said {
            "" => format!("{agent} {what}"),
            said => format!("{agent} {what}: {said}"),
        };
        match self {
            Stall::Dialog(Dialog::Trust) => format!("{agent} is asking whether to trust this repository"),
            Stall::Dialog(Dialog::Login) => format!("{agent} is asking you to log in"),
            Stall::Dialog(Dialog::Permission(subject)) => quoting("is asking for permission", subject),
            Stall::Dialog(Dialog::Question) => format!("{agent} is asking a question"),
            Stall::Dialog(Dialog::Model) => format!("{agent} is asking whether to switch to another model"),
            Stall::NoStart => format!("{agent} has not accepted its prompt, and may be waiting at a dialog"),
            Stall::LoggedOut(said) => quoting("needs you to log in", said),
            Stall::TurnEnded(said) => quoting("has ended its turn without a report", said),
            Stall::Retrying | Stall::Down => format!("{agent} is down"),
        }
    }

    /// Returns whether the next task would stall in the same way.
    pub fn affects_every_task(&self) -> bool {
        matches!(
            self,
            Stall::Dialog(Dialog::Trust | Dialog::Login | Dialog::Model)
                | Stall::NoStart
                | Stall::LoggedOut(_)
        )
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct AttemptFacts<'a> {
    pub is_agent: bool,
    pub is_unattended: bool,
    /// Without a keyboard, nobody can answer a dialog.
    pub has_keyboard: bool,
    /// The stall, and how long it has lasted.
    pub stall: Option<(&'a Stall, Duration)>,
    /// How long the attempt has run, less the time at dialogs and in outages.
    pub worked: Duration,
    pub silence: Duration,
    pub since_last_key: Option<Duration>,
    /// Neither the user nor crank is in the middle of typing a message to it.
    pub may_type: bool,
    pub nudges: u32,
    /// Another agent would take the task, if this one were stopped for an outage.
    pub has_fallback: bool,
}

/// Why an attempt ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    Reported,
    Exited(ExitStatus),
    Hung,
    OutOfTime,
    Limited,
    /// Its agent is down to `reserve`.
    Reserved(UsageLimit),
    /// Its task has used up `task_tokens`, as this says.
    OverBudget(String),
    Down,
    /// Its turn has ended, and no nudges are left.
    Unreported(Stall),
    /// Nobody can answer it, or nobody has.
    Stalled(Stall),
    /// The user has answered the same question in another pane.
    TrustedMeanwhile,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    Nothing,
    /// Show that it is waiting, with no alert, since the user is at its pane.
    Show,
    Alert,
    Nudge,
    /// Keep other tasks from the agent, and leave it to its own retries.
    RecordOutage,
    End(End),
}

pub fn decide(facts: &AttemptFacts, limits: &Limits) -> Action {
    let is_present = facts.since_last_key.is_some_and(|since| since < PRESENCE_TIMEOUT.min(limits.fresh.0));
    let notify = if is_present { Action::Show } else { Action::Alert };
    let is_late = |time: Duration| facts.is_unattended && time > limits.attempt.0;
    match facts.stall {
        Some((_, lasted)) if lasted < MIN_STALL => return Action::Nothing,
        Some((Stall::Down, _)) => return if is_present { Action::Nothing } else { Action::End(End::Down) },
        Some((Stall::Retrying, lasted)) if lasted < limits.fresh.0 => return Action::Nothing,
        Some((Stall::Retrying, lasted)) => {
            let must_stop = !is_present && (facts.has_fallback || lasted > MAX_RETRYING);
            return if must_stop { Action::End(End::Down) } else { Action::RecordOutage };
        }
        Some((Stall::TurnEnded(_), _)) if !facts.is_unattended => return notify,
        Some((stall @ Stall::TurnEnded(_), _)) if facts.may_type && !is_present && !is_late(facts.worked) => {
            let has_nudges = facts.nudges < limits.max_nudges;
            return if has_nudges { Action::Nudge } else { Action::End(End::Unreported(stall.clone())) };
        }
        Some((Stall::TurnEnded(_), _)) | None => {}
        Some((stall, lasted)) => {
            let timeout = if *stall == Stall::NoStart { limits.wedge.0 } else { DIALOG_TIMEOUT };
            let must_give_up = is_late(lasted) || (!facts.has_keyboard && lasted > timeout);
            return if must_give_up { Action::End(End::Stalled(stall.clone())) } else { notify };
        }
    }
    // A supervised agent may be waiting for its user, and a command may be quiet by nature.
    if facts.is_unattended && facts.is_agent && facts.silence > limits.wedge.0 {
        return Action::End(End::Hung);
    }
    if is_late(facts.worked) { Action::End(End::OutOfTime) } else { Action::Nothing }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decide_table() {
        let [moment, minute, hour, day] = [0, 60, 3600, 86400].map(Duration::from_secs);
        let trust = Stall::Dialog(Dialog::Trust);
        let ended = Stall::TurnEnded(String::new());
        let stalled = |stall: &Stall| Action::End(End::Stalled(stall.clone()));
        let alone = AttemptFacts {
            is_agent: true,
            is_unattended: true,
            has_keyboard: true,
            may_type: true,
            ..AttemptFacts::default()
        };
        let attended = AttemptFacts { is_unattended: false, ..alone };
        let headless = AttemptFacts { has_keyboard: false, ..alone };
        let at_dialog = Some((&trust, minute));
        let at_end = Some((&ended, minute));
        let down = Some((&Stall::Down, minute));
        let retrying = |lasted| Some((&Stall::Retrying, lasted));
        let rows = [
            (alone, Action::Nothing),
            (AttemptFacts { silence: hour, ..alone }, Action::End(End::Hung)),
            (AttemptFacts { silence: hour, is_agent: false, ..alone }, Action::Nothing),
            (AttemptFacts { worked: day, ..alone }, Action::End(End::OutOfTime)),
            (AttemptFacts { silence: day, worked: day, ..attended }, Action::Nothing),
            // A dialog comes before silence, and is never a restart.
            (AttemptFacts { stall: Some((&trust, moment)), ..alone }, Action::Nothing),
            (AttemptFacts { stall: at_dialog, silence: hour, ..alone }, Action::Alert),
            (AttemptFacts { stall: at_dialog, since_last_key: Some(moment), ..alone }, Action::Show),
            (AttemptFacts { stall: Some((&trust, day)), ..alone }, stalled(&trust)),
            (AttemptFacts { stall: Some((&trust, day)), ..attended }, Action::Alert),
            (AttemptFacts { stall: at_dialog, ..headless }, stalled(&trust)),
            (AttemptFacts { stall: Some((&Stall::NoStart, minute)), ..headless }, Action::Alert),
            (AttemptFacts { stall: Some((&Stall::NoStart, hour)), ..headless }, stalled(&Stall::NoStart)),
            (AttemptFacts { stall: at_end, ..alone }, Action::Nudge),
            (AttemptFacts { stall: at_end, nudges: 2, ..alone }, Action::End(End::Unreported(ended.clone()))),
            (AttemptFacts { stall: at_end, worked: day, ..alone }, Action::End(End::OutOfTime)),
            (AttemptFacts { stall: at_end, silence: day, ..attended }, Action::Alert),
            // An outage is never a nudge, a hang or the end of its time.
            (AttemptFacts { stall: down, worked: day, ..alone }, Action::End(End::Down)),
            (AttemptFacts { stall: down, since_last_key: Some(moment), ..attended }, Action::Nothing),
            (AttemptFacts { stall: retrying(minute), silence: day, worked: day, ..alone }, Action::Nothing),
            (AttemptFacts { stall: retrying(20 * minute), silence: day, ..headless }, Action::RecordOutage),
            (AttemptFacts { stall: retrying(hour), ..alone }, Action::End(End::Down)),
            (AttemptFacts { stall: retrying(minute), has_fallback: true, ..alone }, Action::Nothing),
            (
                AttemptFacts { stall: retrying(3 * minute), has_fallback: true, ..alone },
                Action::End(End::Down),
            ),
            // A nudge never interrupts the user.
            (AttemptFacts { stall: at_end, since_last_key: Some(moment), ..alone }, Action::Nothing),
            (AttemptFacts { stall: at_end, may_type: false, ..alone }, Action::Nothing),
            (AttemptFacts { stall: at_end, may_type: false, silence: hour, ..alone }, Action::End(End::Hung)),
        ];
        for (facts, expected) in rows {
            assert_eq!(decide(&facts, &Limits::default()), expected, "{facts:?}");
        }
    }
}
