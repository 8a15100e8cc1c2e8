//! What a tracker is told about a task: its verb, and nothing of liveness or chores.

use crate::queue::{Board, OpenRun, Ownership, Phase};
use crate::run::{Outcome, Run, RunStatus, Verb};
use crate::store::{Store, inbox::Inbox};
use crate::sys::text;

const MARK_START: &str = "<!-- crank:";
const NOTE_CHARS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatusUpdate {
    /// `None` takes crank's label off.
    pub verb: Option<Verb>,
    /// The same for as long as there is nothing new to say. It ends the comment, by which that is found again.
    pub mark: String,
    headline: &'static str,
    note: Option<String>,
    /// The task is closed or has failed. Until then its item stays open, whatever the verb.
    pub is_final: bool,
    pub awaits_reply: bool,
}

/// Whether crank wrote this. gh's account may well be the very person's who answers.
pub fn is_own_comment(text: &str) -> bool {
    text.trim_end().lines().next_back().is_some_and(|last| last.starts_with(MARK_START))
}

impl StatusUpdate {
    /// `occasion` tells apart two pieces of news with the same words.
    fn new(verb: Option<Verb>, headline: &'static str, occasion: &str) -> StatusUpdate {
        let digest = text::sha256_hex(format!("{verb:?} {headline} {occasion}").as_bytes());
        let mark = format!("{MARK_START}{} -->", &digest[..16]);
        StatusUpdate { verb, mark, headline, note: None, is_final: false, awaits_reply: false }
    }

    /// `None` where nothing new can be said, as during a chore or before the first run.
    pub fn of(board: &Board, id: &str) -> Option<StatusUpdate> {
        if let Some(open) = board.runs.of(id) {
            return StatusUpdate::of_run(open);
        }
        let state = &board.project.store;
        let last = board.history(id).last_run.and_then(|run| state.finished_run(&run).ok()?);
        let outcome = last.as_ref().and_then(|run| run.outcome());
        let occasion = last.as_ref().map_or(id, |run| run.id.as_str());
        let over = |verb, headline, note| StatusUpdate {
            note,
            is_final: true,
            ..StatusUpdate::new(Some(verb), headline, occasion)
        };
        match (board.phase(id), outcome) {
            (Some(Phase::Closed), Some(Outcome::Closed)) => {
                Some(over(Verb::Done, "Done.", last.as_ref()?.note().map(str::to_owned)))
            }
            (Some(Phase::Closed), _) => Some(over(Verb::Done, "Closed.", None)),
            (Some(Phase::Failed), Some(Outcome::Failed)) => {
                Some(over(Verb::Failed, "This has failed.", own_reason(state, last.as_ref()?)))
            }
            (Some(Phase::Failed), Some(Outcome::Cancelled)) => {
                Some(over(Verb::Failed, "This was cancelled.", None))
            }
            (Some(Phase::Failed | Phase::Invalid), _) => None,
            _ => last.is_some().then(|| StatusUpdate::withdrawn(occasion)),
        }
    }

    fn withdrawn(occasion: &str) -> StatusUpdate {
        StatusUpdate::new(None, "", occasion)
    }

    fn of_run(OpenRun { run, ownership: tenure, .. }: &OpenRun) -> Option<StatusUpdate> {
        if run.repair().is_some() || run.outcome().is_some() || run.is_committed() {
            return None;
        }
        // By answers and not by attempts, so that a restart is no news.
        let occasion = format!("{} {}", run.id, run.answers.len());
        let said = |verb, headline, occasion: &str| StatusUpdate {
            note: run.note().map(str::to_owned),
            ..StatusUpdate::new(Some(verb), headline, occasion)
        };
        Some(match (run.status(), run.verb()) {
            (RunStatus::AtGate(..), _) => said(Verb::Done, "Done, and waiting to be merged.", &occasion),
            (RunStatus::NeedsAnswer(_), verb) => {
                let (verb, headline) = match verb {
                    Some(Verb::NeedsDecision) => (Verb::NeedsDecision, "A decision is needed."),
                    Some(Verb::Paused) => (Verb::Paused, "This is paused."),
                    _ => (Verb::Blocked, "This is blocked."),
                };
                // A watch wakes a run with no answer, and what it asks then is a new question.
                let occasion = format!("{occasion} {}", run.attempts.len());
                StatusUpdate { awaits_reply: true, ..said(verb, headline, &occasion) }
            }
            (_, Some(Verb::Paused)) if *tenure == Ownership::Queued => {
                StatusUpdate::new(Some(Verb::Paused), "This is paused, and goes on by itself.", &occasion)
            }
            // It is being checked or landed, which may yet fail.
            (_, Some(verb)) if verb.ends_attempt() => return None,
            _ => StatusUpdate::new(Some(Verb::Working), "Work on this has begun.", run.id.as_str()),
        })
    }

    pub fn comment(&self) -> String {
        // As a code block, so that an agent's words mention nobody and embed nothing.
        let quoted = |note: &String| {
            let note: String = text::sanitize(note.trim()).chars().take(NOTE_CHARS).collect();
            format!("\n\n    {}", note.replace('\n', "\n    "))
        };
        let note = self.note.as_ref().map(quoted).unwrap_or_default();
        let invitation = if self.awaits_reply {
            "\n\nThe next reply from someone with write access is the answer."
        } else {
            ""
        };
        format!("**crank:** {}{note}{invitation}\n\n{}", self.headline, self.mark)
    }
}

/// What the agent itself reported. crank's own reasons tell of restarts, and hold the output of programs.
fn own_reason(state: &Store, run: &Run) -> Option<String> {
    Inbox::of(state, run).final_report().ok()?.filter(|report| report.verb == Verb::Failed)?.note
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn update(ownership: Ownership, keys: Value) -> Option<StatusUpdate> {
        let mut run = serde_json::to_value(Run::default()).unwrap();
        run.as_object_mut().unwrap().extend(keys.as_object().cloned().unwrap());
        StatusUpdate::of_run(&OpenRun { run: serde_json::from_value(run).unwrap(), ownership, new_id: None })
    }

    fn at(gate: &str) -> Option<StatusUpdate> {
        update(
            Ownership::Parked,
            json!({ "verb": "done", "hold": { "gate": gate, "reason": "", "alerted": 0 } }),
        )
    }

    #[test]
    fn a_death_or_a_restart_is_no_update() {
        let working = update(Ownership::Owned, json!({}));
        assert_eq!(working.as_ref().unwrap().verb, Some(Verb::Working));
        for ownership in [Ownership::Orphaned, Ownership::Queued] {
            assert_eq!(update(ownership, json!({ "restarts": 1, "attempts": [{}, {}] })), working);
        }
    }

    #[test]
    fn a_repair_is_no_update() {
        assert_eq!(update(Ownership::Owned, json!({ "chores": [crate::run::Repair::default()] })), None);
        assert_eq!(at("rebase-failed"), at("waiting-approval"));
    }

    #[test]
    fn a_quoted_comment_is_not_cranks_own() {
        let comment = at("draft").unwrap().comment();
        assert!(is_own_comment(&comment));
        assert!(!is_own_comment(&format!("{comment}\n\nYes.")));
    }
}
