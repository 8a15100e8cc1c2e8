//! What a tracker is told about a task: its verb, and nothing about liveness or repairs.

use crate::queue::{Board, OpenRun, Ownership, Phase};
use crate::run::{Outcome, Run, RunStatus, Verb};
use crate::store::{Store, inbox::Inbox};
use crate::sys::text;

const MARK_START: &str = "<!-- crank:";
const MAX_NOTE_CHARS: usize = 10_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StatusUpdate {
    /// `None` removes crank's label.
    pub verb: Option<Verb>,
    /// Identifies the update. It ends the comment, so that a posted comment can be found again.
    pub mark: String,
    headline: &'static str,
    note: Option<String>,
    /// The task is closed or has failed. Until then its item stays open, whatever the verb.
    pub is_final: bool,
    pub awaits_reply: bool,
}

/// Returns whether crank wrote this comment. The author cannot tell, since gh may use the user's account.
pub fn is_own_comment(text: &str) -> bool {
    text.trim_end().lines().next_back().is_some_and(|last| last.starts_with(MARK_START))
}

impl StatusUpdate {
    /// Creates an update. `occasion` distinguishes two updates with the same words.
    fn new(verb: Option<Verb>, headline: &'static str, occasion: &str) -> StatusUpdate {
        let digest = text::sha256_hex(format!("{verb:?} {headline} {occasion}").as_bytes());
        let mark = format!("{MARK_START}{} -->", &digest[..16]);
        StatusUpdate { verb, mark, headline, note: None, is_final: false, awaits_reply: false }
    }

    /// Returns the task's status, or `None` if there is nothing new, as during a repair or before any run.
    /// Only the present verb is shown, so one that came and went between two polls never reaches the tracker.
    pub fn of(board: &Board, id: &str) -> Option<StatusUpdate> {
        if let Some(open) = board.runs.of(id) {
            return StatusUpdate::of_run(open);
        }
        let store = &board.project.store;
        let last = board.history(id).last_run.and_then(|run| store.finished_run(&run).ok()?);
        let last = last.as_ref();
        let occasion = last.map_or(id, |run| run.id.as_str());
        let (verb, headline, note) = match (board.phase(id), last.and_then(Run::outcome)) {
            (Some(Phase::Closed), Some(Outcome::Closed)) => {
                (Verb::Done, "Done.", last?.note().map(str::to_owned))
            }
            (Some(Phase::Closed), _) => (Verb::Done, "Closed.", None),
            (Some(Phase::Failed), Some(Outcome::Failed)) => {
                (Verb::Failed, "This has failed.", own_reason(store, last?))
            }
            (Some(Phase::Failed), Some(Outcome::Cancelled)) => (Verb::Failed, "This was cancelled.", None),
            (Some(Phase::Failed | Phase::Invalid), _) => return None,
            _ => return last.is_some().then(|| StatusUpdate::new(None, "", occasion)),
        };
        Some(StatusUpdate { note, is_final: true, ..StatusUpdate::new(Some(verb), headline, occasion) })
    }

    fn of_run(OpenRun { run, ownership, .. }: &OpenRun) -> Option<StatusUpdate> {
        if run.repair().is_some() || run.outcome().is_some() || run.is_committed() {
            return None;
        }
        // Count answers and not attempts, so that a restart is not an update.
        let occasion = format!("{} {}", run.id, run.answers.len());
        let with_note = |verb, headline, occasion: &str| StatusUpdate {
            note: run.note().map(str::to_owned),
            ..StatusUpdate::new(Some(verb), headline, occasion)
        };
        Some(match (run.status(), run.verb()) {
            (RunStatus::AtGate(..), _) => with_note(Verb::Done, "Done, and waiting to be merged.", &occasion),
            (RunStatus::NeedsAnswer(_), verb) => {
                let (verb, headline) = match verb {
                    Some(Verb::NeedsDecision) => (Verb::NeedsDecision, "A decision is needed."),
                    Some(Verb::Paused) => (Verb::Paused, "This is paused."),
                    _ => (Verb::Blocked, "This is blocked."),
                };
                // A watch wakes a run with no answer, and what it asks then is a new question.
                let occasion = format!("{occasion} {}", run.attempts.len());
                StatusUpdate { awaits_reply: true, ..with_note(verb, headline, &occasion) }
            }
            (_, Some(Verb::Paused)) if *ownership == Ownership::Queued => StatusUpdate::new(
                Some(Verb::Paused),
                "This is paused, and will continue automatically.",
                &occasion,
            ),
            // It is being checked or landed, which may yet fail.
            (_, Some(verb)) if verb.ends_attempt() => return None,
            _ => StatusUpdate::new(Some(Verb::Working), "Work on this has begun.", run.id.as_str()),
        })
    }

    pub fn comment(&self) -> String {
        let mut comment = format!("**crank:** {}", self.headline);
        if let Some(note) = &self.note {
            let note: String = text::sanitize(note.trim()).chars().take(MAX_NOTE_CHARS).collect();
            // A code block keeps an agent's words from mentioning anyone or embedding anything.
            comment += &format!("\n\n    {}", note.replace('\n', "\n    "));
        }
        if self.awaits_reply {
            comment += "\n\nThe next reply from someone with write access is the answer.";
        }
        format!("{comment}\n\n{}", self.mark)
    }
}

/// Returns the agent's own reason for failing. crank's reasons mention restarts and quote programs' output.
fn own_reason(store: &Store, run: &Run) -> Option<String> {
    Inbox::of(store, run).final_report().ok()?.filter(|report| report.verb == Verb::Failed)?.note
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
        let parked = json!({ "gate": gate, "reason": "", "alerted": 0 });
        update(Ownership::Parked, json!({ "verb": "done", "hold": parked }))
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
