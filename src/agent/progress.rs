//! An agent's state in one attempt, built from its hooks and transcripts.

use std::{collections::HashMap, path::PathBuf, time::Duration};

use super::{Adapter, Launcher, built_in, entry, meter::Meter};
use crate::run::Run;
use crate::run::agent_event::{AgentEvent, Dialog, Hook};
use crate::store::Store;
use crate::store::inbox::{Inbox, InboxEntry, Message};
use crate::sys::clock::Time;
use crate::sys::json_lines::{self, Line, Lines};

/// Between two retries an agent may show no sign of them for this long.
const RETRY_GAP: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Turn {
    /// It has not yet accepted its prompt.
    #[default]
    NotStarted,
    Running {
        open_tools: u32,
    },
    Ended {
        said: String,
        in_background: bool,
    },
    LoggedOut {
        said: String,
    },
    /// It has given up on a failing request.
    Down,
}

/// Requests that fail for a reason outside the agent, one after another.
#[derive(Clone, Debug)]
pub struct FailingRequests {
    pub error: String,
    pub since: Time,
    /// With no further sign by this time, the agent has stopped retrying.
    retries_until: Time,
}

#[derive(Debug, Default)]
pub struct Progress {
    pub turn: Turn,
    /// How many messages it has accepted.
    pub prompts: u32,
    pub dialog: Option<Dialog>,
    /// Something may have closed the dialog. No hook reports that reliably.
    pub dialog_may_be_closed: bool,
    /// Set only once the conversation has a message. Before that there is nothing to resume.
    pub conversation: Option<String>,
    pub is_limited: bool,
    pub resets_at: Option<Time>,
    pub failing: Option<FailingRequests>,
    /// Grows with each reply of the model, and with each tool call that one has asked for.
    pub replies: u32,
    pub meter: Meter,
    /// The offset up to which each transcript has been read.
    transcripts: HashMap<PathBuf, u64>,
}

/// Validates a conversation id, which comes from a file that the agent can write and goes into argv.
pub fn is_conversation_id(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.len() <= 128 && text.chars().all(is_plain)
}

impl Progress {
    /// Rebuilds that of the run's last attempt from its files, for one whose worker has not seen it to its end.
    pub fn replay(store: &Store, run: &Run) -> Option<Progress> {
        let attempt = run.attempts.last()?;
        let adapter = built_in(attempt.agent.as_deref()?, Launcher::default())?;
        let mut progress = Progress::default();
        let apply = |entry: InboxEntry| {
            if let Message::Hook(hook) = entry.message {
                progress.apply_hook(hook);
            }
            Ok(true)
        };
        json_lines::for_each(Inbox::of(store, run).path(), &mut 0, apply).ok()?;
        progress.read_transcripts(&*adapter, attempt.started);
        Some(progress)
    }

    pub fn apply_hook(&mut self, hook: Hook) {
        if hook.event == AgentEvent::Prompted {
            self.conversation =
                hook.conversation.filter(|id| is_conversation_id(id)).or(self.conversation.take());
        }
        if let Some(path) = hook.transcript {
            self.transcripts.entry(path).or_default();
        }
        self.apply(hook.event);
    }

    /// Reads new transcript lines. A resumed transcript begins with lines from before `started`: skip them.
    pub fn read_transcripts(&mut self, adapter: &dyn Adapter, started: Time) {
        let mut events = Vec::new();
        for (path, offset) in &mut self.transcripts {
            let Ok(mut lines) = Lines::open(path, *offset) else { continue };
            while let Ok(Some(line)) = lines.read() {
                let Line::Json(line) = line else { continue };
                let is_new = entry::time_of(&line) >= Some(started);
                for event in adapter.read_transcript(&line) {
                    match event {
                        event if is_new => events.push(event),
                        AgentEvent::Used { reply, .. } => self.meter.add_earlier_reply(reply),
                        _ => {}
                    }
                }
            }
            *offset = lines.offset;
        }
        for event in events {
            self.apply(event);
        }
    }

    pub fn apply(&mut self, event: AgentEvent) {
        let open_tools = if let Turn::Running { open_tools } = self.turn { open_tools } else { 0 };
        match event {
            AgentEvent::Alive => {}
            AgentEvent::Prompted => {
                self.prompts += 1;
                self.set_turn(Turn::Running { open_tools });
            }
            AgentEvent::ToolStarted => {
                self.turn = Turn::Running { open_tools: open_tools + 1 };
                self.count_reply();
            }
            AgentEvent::ToolEnded => {
                // A command in the background can end after its turn has.
                if let Turn::Running { open_tools } = &mut self.turn {
                    *open_tools = open_tools.saturating_sub(1);
                }
                self.dialog_may_be_closed = true;
            }
            AgentEvent::TurnEnded { .. } if matches!(self.turn, Turn::LoggedOut { .. } | Turn::Down) => {}
            AgentEvent::TurnEnded { said, in_background } => {
                self.set_turn(Turn::Ended { said, in_background })
            }
            AgentEvent::LoggedOut { said } => self.set_turn(Turn::LoggedOut { said }),
            // This is a reminder of the open dialog, with less detail.
            AgentEvent::DialogOpened(Dialog::Permission(subject))
                if subject.is_empty() && self.dialog.is_some() => {}
            AgentEvent::DialogOpened(dialog) => {
                self.dialog = Some(dialog);
                self.dialog_may_be_closed = false;
            }
            AgentEvent::DialogClosed => self.dialog = None,
            AgentEvent::Down { error } => {
                self.count_failure(error, Time::now());
                self.set_turn(Turn::Down);
            }
            AgentEvent::Retrying { error, at } => self.count_failure(error, at.unwrap_or_else(Time::now)),
            AgentEvent::Limited { until } => {
                self.is_limited = true;
                self.resets_at = self.resets_at.or(until);
            }
            AgentEvent::ResetsAt(time) => self.resets_at = Some(time),
            AgentEvent::Totals { cost, windows } => self.meter.add_totals(cost, windows),
            AgentEvent::Used { reply, tokens, cost } => {
                if self.meter.add_reply(reply, tokens, cost) {
                    self.count_reply();
                }
            }
        }
    }

    fn count_reply(&mut self) {
        self.replies += 1;
        // A transcript can be read after the hook for a later error.
        if self.turn != Turn::Down {
            self.failing = None;
        }
    }

    fn count_failure(&mut self, error: String, next_try: Time) {
        let earlier = self.failing.take().filter(|failing| failing.retries_until > Time::now());
        let since = earlier.map_or_else(Time::now, |failing| failing.since);
        self.failing = Some(FailingRequests { error, since, retries_until: next_try.plus(RETRY_GAP) });
    }

    pub fn is_retrying(&self) -> bool {
        matches!(self.turn, Turn::NotStarted | Turn::Running { .. })
            && self.failing.as_ref().is_some_and(|failing| failing.retries_until > Time::now())
    }

    /// Moves on to a new state of the turn, which closes any dialog.
    fn set_turn(&mut self, turn: Turn) {
        self.turn = turn;
        self.dialog = None;
    }

    /// Returns whether one of the agent's commands may be running.
    pub fn has_open_tool(&self) -> bool {
        matches!(self.turn, Turn::Running { open_tools: 1.. } | Turn::Ended { in_background: true, .. })
    }
}

#[cfg(test)]
mod tests {
    use super::AgentEvent::{Prompted, ToolEnded, ToolStarted};
    use super::*;
    use crate::run::TokenUsage;

    fn after(events: impl IntoIterator<Item = AgentEvent>) -> Progress {
        let mut progress = Progress::default();
        for event in events {
            progress.apply(event);
        }
        progress
    }

    fn ended() -> AgentEvent {
        AgentEvent::TurnEnded { said: String::new(), in_background: false }
    }

    #[test]
    fn a_tool_is_open_until_it_or_its_turn_ends() {
        assert!(after([ToolStarted, ToolStarted, ToolEnded]).has_open_tool());
        assert!(!after([ToolStarted, ToolEnded]).has_open_tool());
        assert!(!after([ToolStarted, ended(), Prompted]).has_open_tool());
        assert!(matches!(after([ended(), ToolEnded]).turn, Turn::Ended { .. }));
    }

    #[test]
    fn being_logged_out_lasts_until_the_next_message() {
        let out = || AgentEvent::LoggedOut { said: String::new() };
        assert!(matches!(after([out(), ended()]).turn, Turn::LoggedOut { .. }));
        assert!(matches!(after([out(), Prompted]).turn, Turn::Running { .. }));
    }

    #[test]
    fn requests_fail_until_the_model_replies() {
        let retrying = |at| AgentEvent::Retrying { error: "529".into(), at };
        let down = || AgentEvent::Down { error: "529".into() };
        let used = |output| AgentEvent::Used {
            reply: "r".into(),
            tokens: TokenUsage { output, ..TokenUsage::default() },
            cost: None,
        };
        // The events, and whether it is then retrying or down.
        let rows = [
            (vec![Prompted, retrying(None)], true, false),
            (vec![Prompted, retrying(None), used(0)], true, false),
            (vec![Prompted, used(1), retrying(None), used(1)], true, false),
            (vec![Prompted, retrying(None), used(1)], false, false),
            (vec![Prompted, retrying(None), ToolStarted, ToolEnded], false, false),
            (vec![Prompted, retrying(Some(Time(0)))], false, false),
            (vec![ToolStarted, retrying(None)], true, false),
            (vec![retrying(None), down(), ended(), used(1)], false, true),
            (vec![ended(), down()], false, true),
        ];
        for (events, is_retrying, is_down) in rows {
            let progress = after(events.clone());
            let found = (progress.is_retrying(), progress.turn == Turn::Down && progress.failing.is_some());
            assert_eq!(found, (is_retrying, is_down), "{events:?}");
        }
    }

    #[test]
    fn the_exact_reset_time_wins_in_either_order() {
        let rough = AgentEvent::Limited { until: Some(Time(2)) };
        let exact = AgentEvent::ResetsAt(Time(1));
        assert_eq!(after([rough.clone(), exact.clone()]).resets_at, Some(Time(1)));
        assert_eq!(after([exact.clone(), rough]).resets_at, Some(Time(1)));
        assert!(!after([exact]).is_limited);
    }

    #[test]
    fn only_a_plain_id_is_taken_for_a_conversation() {
        for (id, is_taken) in [("ses_A-1", true), ("--dangerously-skip-permissions", false), ("a b", false)] {
            let mut progress = Progress::default();
            let conversation = Some(id.into());
            progress.apply_hook(Hook { event: Prompted, conversation, transcript: None });
            assert_eq!(progress.conversation.is_some(), is_taken, "{id}");
        }
    }
}
