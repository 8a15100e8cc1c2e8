//! Submits one pasted message to an agent, and checks that it arrives.

use std::time::Duration;

use super::observer::AgentObserver;
use crate::agent::Turn;
use crate::queue::nudge::{Delivery, ReplyFile};
use crate::sys::process::Job;

/// Agents treat an Enter that closely follows a paste as part of it.
const ENTER_DELAY: Duration = Duration::from_millis(800);
const CONFIRM_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_ENTERS: u32 = 3;
/// The user counts as typing for this long after a key.
const TYPING_TIMEOUT: Duration = Duration::from_secs(2);

pub struct NudgeInput {
    /// `None` for a message of the worker's own.
    reply_file: Option<ReplyFile>,
    prompts_before: u32,
    keys_before: u64,
    was_mid_turn: bool,
    enters: u32,
    /// When to press Enter next.
    pub due: Duration,
}

/// Returns why nothing may be typed now, if there is a reason.
pub fn blocker(job: &Job, observer: &AgentObserver) -> Option<&'static str> {
    let is_mid_turn = matches!(observer.progress.turn, Turn::Running { .. });
    if !job.takes_input() {
        Some("its worker has no terminal, so the agent cannot receive input")
    } else if job.draft() > 0 || job.since_last_key().is_some_and(|since| since < TYPING_TIMEOUT) {
        Some("someone is typing in its pane")
    } else if observer.is_at_dialog() || (is_mid_turn && observer.may_show_dialog) {
        Some("a dialog is open in its pane, which only you may answer")
    } else if observer.has_hooks && observer.progress.turn == Turn::NotStarted {
        Some("the agent has not started yet")
    } else {
        None
    }
}

impl NudgeInput {
    /// Starts to track a message that was just pasted.
    pub fn new(job: &Job, observer: &AgentObserver, reply_file: Option<ReplyFile>, now: Duration) -> Self {
        NudgeInput {
            reply_file,
            prompts_before: observer.progress.prompts,
            keys_before: job.key_count(),
            was_mid_turn: matches!(observer.progress.turn, Turn::Running { .. }),
            enters: 0,
            due: now + ENTER_DELAY,
        }
    }

    pub fn reply(&self, delivery: &Delivery) {
        if let Some(file) = &self.reply_file {
            file.reply(delivery);
        }
    }

    /// Returns what is known of the delivery so far.
    pub fn outcome(&self, observer: &AgentObserver) -> Delivery {
        let unconfirmed = |why: &str| Delivery::Unconfirmed(why.to_owned());
        match self.enters {
            0 => Delivery::Failed("the message was typed, but not sent".to_owned()),
            _ if observer.progress.prompts > self.prompts_before => Delivery::Confirmed,
            _ if !observer.has_hooks => unconfirmed("this agent has no hooks"),
            _ if self.was_mid_turn => unconfirmed("the agent is in the middle of a turn"),
            _ => Delivery::Failed("the message was typed, but the agent has not accepted it".to_owned()),
        }
    }

    /// Presses Enter when that is due. Returns the outcome once there is nothing more to do.
    pub fn advance(&mut self, job: &Job, observer: &AgentObserver, now: Duration) -> Option<Delivery> {
        let outcome = self.outcome(observer);
        if outcome != Delivery::Confirmed && now < self.due {
            return None;
        }
        // An Enter would now answer the dialog, or send the user's half-written words.
        let is_blocked = job.key_count() > self.keys_before || blocker(job, observer).is_some();
        if outcome == Delivery::Confirmed || is_blocked || self.enters == MAX_ENTERS {
            return Some(outcome);
        }
        job.press_enter();
        self.enters += 1;
        self.due = now + CONFIRM_TIMEOUT;
        if observer.has_hooks { None } else { Some(self.outcome(observer)) }
    }
}
