//! What to do about an attempt that is alive and has not reported: a pure function of what is seen.

use std::time::Duration;

use crate::config::Limits;
use crate::run::agent_event::Dialog;

/// Some dialogs close by themselves at once, and a user's own hook may prolong a turn.
const SETTLE: Duration = Duration::from_secs(1);
/// Giving up on a dialog needs more certainty than an alert does.
const DIALOG_TIMEOUT: Duration = Duration::from_secs(3);
/// For this long after a key, the user is taken to be at the pane.
const PRESENCE: Duration = Duration::from_secs(30);

/// Why an agent does not go on by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stall {
    Dialog(Dialog),
    /// Most likely a dialog that crank does not know.
    NoStart,
    LoggedOut {
        said: String,
    },
    TurnEnded {
        said: String,
    },
}

impl Stall {
    pub fn describe(&self, agent: &str) -> String {
        let quoting = |what: &str, said: &str| match said {
            "" => format!("{agent} {what}"),
            said => format!("{agent} {what}: {said}"),
        };
        match self {
            Stall::Dialog(Dialog::Trust) => format!("{agent} asks whether to trust this repository"),
            Stall::Dialog(Dialog::Login) => format!("{agent} asks you to log in"),
            Stall::Dialog(Dialog::Permission(subject)) => quoting("asks for permission", subject),
            Stall::Dialog(Dialog::Question) => format!("{agent} asks a question"),
            Stall::NoStart => format!("{agent} has not taken its prompt, and may be waiting at a dialog"),
            Stall::LoggedOut { said } => quoting("needs you to log in", said),
            Stall::TurnEnded { said } => quoting("has ended its turn without a report", said),
        }
    }

    /// Whether the next task would meet it too.
    pub fn meets_every_task(&self) -> bool {
        matches!(
            self,
            Stall::Dialog(Dialog::Trust | Dialog::Login) | Stall::NoStart | Stall::LoggedOut { .. }
        )
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct AttemptFacts<'a> {
    pub is_agent: bool,
    pub is_unattended: bool,
    /// Without one, nobody can answer a dialog.
    pub has_keyboard: bool,
    /// With how long it has lasted.
    pub holdup: Option<(&'a Stall, Duration)>,
    /// How long the attempt has run, less the time at dialogs.
    pub worked: Duration,
    pub silence: Duration,
    pub since_last_key: Option<Duration>,
    /// Nobody, neither the user nor crank, is in the middle of a message to it.
    pub may_type: bool,
    pub nudges: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Act {
    Nothing,
    /// Show that it waits for a person, who is at its pane already.
    Show,
    Alert,
    Nudge,
    /// No person can come, or none has.
    Park,
    EndUnreported,
    EndWedged,
    EndOutOfTime,
}

pub fn decide(facts: &AttemptFacts, limits: &Limits) -> Act {
    let is_present = facts.since_last_key.is_some_and(|since| since < PRESENCE.min(limits.fresh.0));
    let call = if is_present { Act::Show } else { Act::Alert };
    let is_late = |time: Duration| facts.is_unattended && time > limits.attempt.0;
    match facts.holdup {
        Some((_, lasted)) if lasted < SETTLE => return Act::Nothing,
        Some((Stall::TurnEnded { .. }, _)) if !facts.is_unattended => return call,
        Some((Stall::TurnEnded { .. }, _)) if facts.may_type && !is_present && !is_late(facts.worked) => {
            return if facts.nudges < limits.max_nudges { Act::Nudge } else { Act::EndUnreported };
        }
        Some((Stall::TurnEnded { .. }, _)) | None => {}
        Some((holdup, lasted)) => {
            let patience = if *holdup == Stall::NoStart { limits.wedge.0 } else { DIALOG_TIMEOUT };
            let is_hopeless = is_late(lasted) || (!facts.has_keyboard && lasted > patience);
            return if is_hopeless { Act::Park } else { call };
        }
    }
    // A supervised agent may be waiting for its user, and a command may be quiet by nature.
    if facts.is_unattended && facts.is_agent && facts.silence > limits.wedge.0 {
        return Act::EndWedged;
    }
    if is_late(facts.worked) { Act::EndOutOfTime } else { Act::Nothing }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decide_table() {
        let [moment, minute, hour, day] = [0, 60, 3600, 86400].map(Duration::from_secs);
        let (trust, ended) = (Stall::Dialog(Dialog::Trust), Stall::TurnEnded { said: String::new() });
        let alone = AttemptFacts {
            is_agent: true,
            is_unattended: true,
            has_keyboard: true,
            may_type: true,
            ..AttemptFacts::default()
        };
        let attended = AttemptFacts { is_unattended: false, ..alone };
        let headless = AttemptFacts { has_keyboard: false, ..alone };
        let (at_dialog, at_end) = (Some((&trust, minute)), Some((&ended, minute)));
        let rows = [
            (alone, Act::Nothing),
            (AttemptFacts { silence: hour, ..alone }, Act::EndWedged),
            (AttemptFacts { silence: hour, is_agent: false, ..alone }, Act::Nothing),
            (AttemptFacts { worked: day, ..alone }, Act::EndOutOfTime),
            (AttemptFacts { silence: day, worked: day, ..attended }, Act::Nothing),
            // A dialog comes before silence, and is never a restart.
            (AttemptFacts { holdup: Some((&trust, moment)), ..alone }, Act::Nothing),
            (AttemptFacts { holdup: at_dialog, silence: hour, ..alone }, Act::Alert),
            (AttemptFacts { holdup: at_dialog, since_last_key: Some(moment), ..alone }, Act::Show),
            (AttemptFacts { holdup: Some((&trust, day)), ..alone }, Act::Park),
            (AttemptFacts { holdup: Some((&trust, day)), ..attended }, Act::Alert),
            (AttemptFacts { holdup: at_dialog, ..headless }, Act::Park),
            (AttemptFacts { holdup: Some((&Stall::NoStart, minute)), ..headless }, Act::Alert),
            (AttemptFacts { holdup: Some((&Stall::NoStart, hour)), ..headless }, Act::Park),
            (AttemptFacts { holdup: at_end, ..alone }, Act::Nudge),
            (AttemptFacts { holdup: at_end, nudges: 2, ..alone }, Act::EndUnreported),
            (AttemptFacts { holdup: at_end, worked: day, ..alone }, Act::EndOutOfTime),
            (AttemptFacts { holdup: at_end, silence: day, ..attended }, Act::Alert),
            // Never over the user.
            (AttemptFacts { holdup: at_end, since_last_key: Some(moment), ..alone }, Act::Nothing),
            (AttemptFacts { holdup: at_end, may_type: false, ..alone }, Act::Nothing),
            (AttemptFacts { holdup: at_end, may_type: false, silence: hour, ..alone }, Act::EndWedged),
        ];
        for (facts, expected) in rows {
            assert_eq!(decide(&facts, &Limits::default()), expected, "{facts:?}");
        }
    }
}
