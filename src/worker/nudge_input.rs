//! Types one message at a time into an agent, and sees whether it arrives.

use std::time::Duration;

use super::observer::AgentObserver;
use crate::agent::Turn;
use crate::queue::nudge::{Delivery, ReplyFile};
use crate::sys::process::Job;

/// Agents take an Enter that closely follows a paste for a part of it.
const BEFORE_ENTER: Duration = Duration::from_millis(800);
const FOR_CONFIRMATION: Duration = Duration::from_secs(3);
const ENTERS: u32 = 3;
/// A pause between two keys is no longer than this.
const TYPING: Duration = Duration::from_secs(2);

pub struct NudgeInput {
    /// `None` for a message of the worker's own.
    pub ticket: Option<ReplyFile>,
    prompts_before: u32,
    answers_before: u64,
    was_mid_turn: bool,
    enters: u32,
    due: Duration,
}

/// Why nothing may be typed now, if that is so.
pub fn blocker(job: &Job, listener: &AgentObserver, at_dialog: bool) -> Option<&'static str> {
    let is_mid_turn = matches!(listener.progress.turn, Turn::Running { .. });
    if !job.takes_input() {
        Some("its worker has no terminal, so the agent takes no input")
    } else if job.draft() > 0 || job.since_last_key().is_some_and(|since| since < TYPING) {
        Some("someone is typing in its pane")
    } else if at_dialog || (is_mid_turn && listener.may_show_dialog) {
        Some("a dialog is open in its pane, which only a person may answer")
    } else if listener.has_hooks && listener.progress.turn == Turn::NotStarted {
        Some("the agent has not started yet")
    } else {
        None
    }
}

impl NudgeInput {
    pub fn begin(
        job: &Job,
        listener: &AgentObserver,
        text: &str,
        ticket: Option<ReplyFile>,
        now: Duration,
    ) -> NudgeInput {
        job.paste(text);
        NudgeInput {
            ticket,
            prompts_before: listener.progress.prompts,
            answers_before: job.key_count(),
            was_mid_turn: matches!(listener.progress.turn, Turn::Running { .. }),
            enters: 0,
            due: now + BEFORE_ENTER,
        }
    }

    pub fn due_in(&self, now: Duration) -> Duration {
        self.due.saturating_sub(now)
    }

    /// What can be said of the message now.
    pub fn outcome(&self, listener: &AgentObserver) -> Delivery {
        let unconfirmed = |why: &str| Delivery::Unconfirmed(why.to_owned());
        match self.enters {
            0 => Delivery::Failed("the message was typed, but not sent".to_owned()),
            _ if listener.progress.prompts > self.prompts_before => Delivery::Confirmed,
            _ if !listener.has_hooks => unconfirmed("this agent has no hooks"),
            _ if self.was_mid_turn => unconfirmed("the agent is in the middle of a turn"),
            _ => Delivery::Failed("the message was typed, but the agent has not taken it".to_owned()),
        }
    }

    /// `None` while there is more to do.
    pub fn advance(
        &mut self,
        job: &Job,
        listener: &AgentObserver,
        at_dialog: bool,
        now: Duration,
    ) -> Option<Delivery> {
        let outcome = self.outcome(listener);
        if outcome != Delivery::Confirmed && now < self.due {
            return None;
        }
        // An Enter would now answer the dialog, or send the user's half-written words.
        let is_barred = job.key_count() > self.answers_before || blocker(job, listener, at_dialog).is_some();
        if outcome == Delivery::Confirmed || is_barred || self.enters == ENTERS {
            return Some(outcome);
        }
        job.press_enter();
        (self.enters, self.due) = (self.enters + 1, now + FOR_CONFIRMATION);
        (!listener.has_hooks).then(|| self.outcome(listener))
    }
}
