//! What to do about an attempt that is alive and has not reported: a pure function of what is seen.

use std::time::Duration;

use crate::{
    config::Limits,
    run::{
        Liveness,
        hook::Dialog,
        judge::{self, Evidence},
    },
    sys::process::Seen,
};

/// Some dialogs close by themselves at once, and a user's own hook may prolong a turn.
const SETTLE: Duration = Duration::from_secs(1);
/// Giving up on a dialog needs more certainty than an alert does.
const CERTAIN: Duration = Duration::from_secs(3);
/// For this long after a key, the user is taken to be at the pane.
const PRESENCE: Duration = Duration::from_secs(30);

/// Why an agent does not go on by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Holdup {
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

impl Holdup {
    pub fn describe(&self, agent: &str) -> String {
        let quoting = |what: &str, said: &str| match said {
            "" => format!("{agent} {what}"),
            said => format!("{agent} {what}: {said}"),
        };
        match self {
            Holdup::Dialog(Dialog::Trust) => format!("{agent} asks whether to trust this repository"),
            Holdup::Dialog(Dialog::Login) => format!("{agent} asks you to log in"),
            Holdup::Dialog(Dialog::Permission(subject)) => quoting("asks for permission", subject),
            Holdup::Dialog(Dialog::Question) => format!("{agent} asks a question"),
            Holdup::NoStart => format!("{agent} has not taken its prompt, and may be waiting at a dialog"),
            Holdup::LoggedOut { said } => quoting("needs you to log in", said),
            Holdup::TurnEnded { said } => quoting("has ended its turn without a report", said),
        }
    }

    /// Whether the next task would meet it too.
    pub fn meets_every_task(&self) -> bool {
        matches!(
            self,
            Holdup::Dialog(Dialog::Trust | Dialog::Login) | Holdup::NoStart | Holdup::LoggedOut { .. }
        )
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Facts<'a> {
    pub is_agent: bool,
    pub is_unattended: bool,
    /// Without one, nobody can answer a dialog.
    pub has_keyboard: bool,
    /// With how long it has lasted.
    pub holdup: Option<(&'a Holdup, Duration)>,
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

pub fn decide(facts: &Facts, limits: &Limits) -> Act {
    let is_present = facts.since_last_key.is_some_and(|since| since < PRESENCE.min(limits.fresh.0));
    let call = if is_present { Act::Show } else { Act::Alert };
    let is_late = |time: Duration| facts.is_unattended && time > limits.attempt.0;
    match facts.holdup {
        Some((_, lasted)) if lasted < SETTLE => return Act::Nothing,
        Some((Holdup::TurnEnded { .. }, _)) if !facts.is_unattended => return call,
        Some((Holdup::TurnEnded { .. }, _)) if facts.may_type && !is_present && !is_late(facts.worked) => {
            return if facts.nudges < limits.max_nudges { Act::Nudge } else { Act::EndUnreported };
        }
        Some((Holdup::TurnEnded { .. }, _)) | None => {}
        Some((holdup, lasted)) => {
            let patience = if *holdup == Holdup::NoStart { limits.wedge.0 } else { CERTAIN };
            let is_hopeless = is_late(lasted) || (!facts.has_keyboard && lasted > patience);
            return if is_hopeless { Act::Park } else { call };
        }
    }
    let evidence = Evidence { owned: true, last_verb: None, alive: Seen::Yes, silence: Some(facts.silence) };
    match judge::classify(&evidence, limits.wedge.0) {
        // A supervised agent may be waiting for its person, and a command may be quiet by nature.
        Liveness::Wedged if facts.is_unattended && facts.is_agent => Act::EndWedged,
        _ if is_late(facts.worked) => Act::EndOutOfTime,
        _ => Act::Nothing,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decide_table() {
        let [moment, minute, hour, day] = [0, 60, 3600, 86400].map(Duration::from_secs);
        let (trust, ended) = (Holdup::Dialog(Dialog::Trust), Holdup::TurnEnded { said: String::new() });
        let alone = Facts {
            is_agent: true,
            is_unattended: true,
            has_keyboard: true,
            may_type: true,
            ..Facts::default()
        };
        let attended = Facts { is_unattended: false, ..alone };
        let headless = Facts { has_keyboard: false, ..alone };
        let (at_dialog, at_end) = (Some((&trust, minute)), Some((&ended, minute)));
        let rows = [
            (alone, Act::Nothing),
            (Facts { silence: hour, ..alone }, Act::EndWedged),
            (Facts { silence: hour, is_agent: false, ..alone }, Act::Nothing),
            (Facts { worked: day, ..alone }, Act::EndOutOfTime),
            (Facts { silence: day, worked: day, ..attended }, Act::Nothing),
            // A dialog comes before silence, and is never a restart.
            (Facts { holdup: Some((&trust, moment)), ..alone }, Act::Nothing),
            (Facts { holdup: at_dialog, silence: hour, ..alone }, Act::Alert),
            (Facts { holdup: at_dialog, since_last_key: Some(moment), ..alone }, Act::Show),
            (Facts { holdup: Some((&trust, day)), ..alone }, Act::Park),
            (Facts { holdup: Some((&trust, day)), ..attended }, Act::Alert),
            (Facts { holdup: at_dialog, ..headless }, Act::Park),
            (Facts { holdup: Some((&Holdup::NoStart, minute)), ..headless }, Act::Alert),
            (Facts { holdup: Some((&Holdup::NoStart, hour)), ..headless }, Act::Park),
            (Facts { holdup: at_end, ..alone }, Act::Nudge),
            (Facts { holdup: at_end, nudges: 2, ..alone }, Act::EndUnreported),
            (Facts { holdup: at_end, worked: day, ..alone }, Act::EndOutOfTime),
            (Facts { holdup: at_end, silence: day, ..attended }, Act::Alert),
            // Never over the user.
            (Facts { holdup: at_end, since_last_key: Some(moment), ..alone }, Act::Nothing),
            (Facts { holdup: at_end, may_type: false, ..alone }, Act::Nothing),
            (Facts { holdup: at_end, may_type: false, silence: hour, ..alone }, Act::EndWedged),
        ];
        for (facts, expected) in rows {
            assert_eq!(decide(&facts, &Limits::default()), expected, "{facts:?}");
        }
    }
}
