#![expect(clippy::disallowed_methods, reason = "these runs are not stored")]

use super::*;
use crate::run::{Next, WorkerKind};
use crate::sys::process::ProcessId;

/// Takes a run through `moves`, from a queued first attempt.
fn after(moves: &str) -> (Run, AlertAction) {
    let mut run = Run { step: Step::Start { reason: StartReason::First }, ..Run::default() };
    let mut alert = AlertAction::Keep;
    for name in moves.split(' ') {
        match next(name) {
            Next::Continue(transition) => run.apply(transition),
            Next::Release(release) => alert = run.apply_release(release),
        }
    }
    (run, alert)
}

fn protected(paths: &str) -> ReviewReason {
    ReviewReason::ProtectedFiles(paths.split(' ').map(str::to_owned).collect())
}

fn next(name: &str) -> Next {
    let process = ProcessId { pid: 1, started: 0, boot: String::new() };
    let text = name.to_owned();
    match name {
        "adopt" => Transition::Adopt(Owner::Worker { process, kind: WorkerKind::Loop }).into(),
        "claim" => Transition::Adopt(Owner::Shell).into(),
        "attempt" => Transition::BeginAttempt(Attempt::default()).into(),
        "die" => Transition::Restart(StartReason::Died).into(),
        "red" => Transition::CheckFailed("red\noutput".into()).into(),
        "green" => Transition::CheckPassed.into(),
        "defer" => Transition::DeferCheck { no_changes: false }.into(),
        "alone" => Transition::CheckBranch(None).into(),
        "gone" => Transition::DropRepair.into(),
        "approve" => Transition::Approve.into(),
        "tree1" | "tree2" => Transition::PinApproval(text).into(),
        "protected" => Release::Review(vec![protected("a b")]).into(),
        "move" => Transition::MoveBase { from: "a".into(), to: text, closed_in_commit: false }.into(),
        "stale" => Transition::Land.into(),
        "landed" => Transition::Landed(text).into(),
        "merged" => Transition::Merged(text).into(),
        "ask" => Release::Ask.into(),
        "answer" => Release::SendBack { reason: StartReason::Answered, note: None }.into(),
        "limit" => Release::WaitForLimit { note: text, until: Time(1) }.into(),
        "review" => Release::Review(vec![ReviewReason::ReviewMode]).into(),
        "conflict" => Release::Repair(Repair::default()).into(),
        "give-up" => Release::RepairFailed(text).into(),
        "dirty" | "hook" => Release::blocked_for_now(text).into(),
        "propose" => Release::Propose { tip: text.clone(), tree: "tree1".into(), reason: text }.into(),
        "restore" => Release::Restore.into(),
        "cancel" => Release::cancel().into(),
        verb => Transition::Report(Report::new(verb.parse().unwrap(), Some(format!("{verb}!")))).into(),
    }
}

#[test]
fn each_transition_leads_to_its_step_and_status() {
    // The moves, then the step, the status and the note.
    let rows = [
        ("adopt attempt", "running working -"),
        ("adopt attempt working", "start working working!"),
        ("adopt attempt done", "check checking done!"),
        ("adopt attempt failed", "fail working failed!"),
        ("adopt attempt paused ask", "park paused paused!"),
        ("adopt attempt blocked ask answer", "start queued -"),
        ("adopt attempt limit", "start queued limit"),
        ("adopt attempt cancel", "fail cancelled cancelled by request"),
        ("adopt attempt done red", "start working red"),
        ("adopt attempt done review", "land needs review done!"),
        ("adopt attempt done green move stale", "land landing done!"),
        ("adopt attempt done green move landed", "close landing done!"),
        ("adopt attempt done green propose adopt restore", "pull_request needs review done!"),
        ("adopt conflict adopt attempt", "running repairing -"),
        // A repair cannot ask, and gives the author's note back.
        ("adopt conflict adopt attempt blocked", "fail repairing blocked!"),
        ("adopt attempt done conflict adopt attempt failed give-up", "land blocked done!"),
        ("adopt attempt done conflict adopt attempt green", "land landing done!"),
        ("adopt attempt done defer", "land checking done!"),
        ("adopt attempt done defer green", "land landing done!"),
        ("adopt attempt done defer alone", "check checking done!"),
        ("adopt attempt done defer conflict adopt gone", "land checking done!"),
        // A repair that fails in the queue answers for that itself.
        ("adopt attempt done conflict adopt attempt done defer alone red", "start repairing red"),
        ("adopt conflict adopt merged", "close landing -"),
        ("claim working", "claimed working working!"),
        ("claim done", "close landing done!"),
    ];
    for (moves, expected) in rows {
        let (run, _) = after(moves);
        let step = serde_json::to_value(&run.step).unwrap()["name"].take();
        let found = format!("{} {} {}", step.as_str().unwrap(), run.state(), run.note().unwrap_or("-"));
        assert_eq!(found, expected, "{moves}");
        assert_eq!(run.attempts.iter().any(|attempt| attempt.ended.is_none()), run.step == Step::Running);
        assert_eq!(run.landed.is_some(), run.is_committed() && !run.from_shell, "{moves}");
    }
}

#[test]
fn failures_are_counted_until_the_run_is_sent_back() {
    for (moves, counts) in [("", (2, 1)), (" limit", (2, 1)), (" answer", (0, 0)), (" conflict", (0, 0))] {
        let (run, _) = after(&format!("adopt attempt red attempt die attempt red{moves}"));
        assert_eq!((run.check_failures, run.restarts), counts, "{moves}");
    }
}

#[test]
fn a_gate_raises_one_alert_for_one_cause() {
    let rows = [
        ("dirty", AlertAction::Raise),
        ("dirty adopt dirty", AlertAction::Keep),
        ("dirty adopt hook", AlertAction::Raise),
        ("review adopt review", AlertAction::Raise),
        ("review answer", AlertAction::Clear),
        ("propose", AlertAction::Clear),
    ];
    for (moves, expected) in rows {
        assert_eq!(after(moves).1, expected, "{moves}");
    }
}

#[test]
fn an_approval_covers_one_tree_and_the_listed_reasons() {
    // The moves, the protected files that the landing finds, and whether a person must look.
    let rows = [
        ("hook approve adopt tree1", "", false),
        ("hook approve adopt tree1", "a", true),
        ("review approve adopt tree1", "", false),
        ("review approve adopt tree1", "a", true),
        ("protected approve adopt tree1", "b", false),
        ("protected approve adopt tree1", "b c", true),
        ("protected approve adopt tree1 dirty adopt tree1", "a", false),
        ("protected approve adopt tree1 dirty adopt tree2", "", false),
        ("review approve adopt tree1 dirty adopt tree2", "", true),
        ("review approve adopt tree1 dirty approve adopt tree2", "", false),
        ("review approve adopt dirty adopt tree2", "", true),
        ("review approve adopt tree1 conflict adopt attempt green tree2", "", false),
        ("protected answer adopt attempt hook approve adopt tree1", "a", true),
        ("protected approve adopt tree1 dirty approve adopt tree1", "a", false),
        ("protected approve adopt tree1 dirty approve adopt tree2", "a", true),
        ("protected approve adopt tree1 conflict adopt tree2 attempt green", "a", true),
        ("protected approve adopt tree1 propose approve adopt tree1", "a", false),
        ("protected approve adopt tree1 propose approve adopt tree2", "a", true),
    ];
    for (moves, paths, expected) in rows {
        let found = if paths.is_empty() { Vec::new() } else { vec![protected(paths)] };
        assert_eq!(after(moves).0.needs_review(&found), expected, "{moves}: {paths}");
    }
}
