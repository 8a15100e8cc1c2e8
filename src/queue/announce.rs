//! The alerts and events that tell of a run being parked or finished.
//!
//! A run continues even if its alert cannot be written, since its status still tells the truth.

use crate::alert::{self, Alert, Alerts, Call, Cause};
use crate::project::Project;
use crate::run::{Gate, Outcome, Run, RunStatus, Verb};
use crate::store::events::Kind;
use crate::words::Supervision;

pub(super) fn parked(project: &Project, run: &Run) {
    match run.status() {
        RunStatus::NeedsAnswer(parked) => {
            project.store.log_event(Kind::NeedsHelp, Some(run), Some(&parked.reason))
        }
        RunStatus::AtGate(gate, parked) => gated(project, run, gate, &parked.reason),
        _ => {}
    }
    remind(project, run);
}

pub fn gated(project: &Project, run: &Run, gate: &Gate, reason: &str) {
    project.store.log_event(Kind::Gated, Some(run), Some(&format!("{gate}: {reason}")));
}

pub(super) fn remind(project: &Project, run: &Run) {
    let Some(parked) = run.parked() else { return };
    let kind = match (&parked.gate, run.verb()) {
        (Some(Gate::WaitingApproval), _) => alert::Kind::Completed,
        (Some(Gate::RebaseFailed), _) => alert::Kind::Failed,
        (None, Some(Verb::NeedsDecision)) => alert::Kind::NeedsHelp,
        _ => alert::Kind::Blocked,
    };
    raise_alert(project, run, kind, &parked.reason);
}

pub(super) fn finished(project: &Project, run: &Run, outcome: Outcome) {
    let log_event = |kind, note| project.store.log_event(kind, Some(run), note);
    match outcome {
        Outcome::Failed | Outcome::Cancelled => log_event(Kind::TaskFailed, run.note()),
        Outcome::Released => log_event(Kind::Released, None),
        Outcome::Closed if run.is_from_shell() => log_event(Kind::TaskCompleted, run.note()),
        Outcome::Closed | Outcome::Superseded => {}
    }
    match outcome {
        Outcome::Failed => {
            raise_alert(project, run, alert::Kind::Failed, run.note().unwrap_or("it gave no reason"))
        }
        // Whoever picked the task wants to hear of it, unless they landed it themselves.
        Outcome::Closed if is_attended(run) && !run.is_approved() => {
            let message = format!("Landed. {}", run.note().unwrap_or_default());
            raise_alert(project, run, alert::Kind::Completed, message.trim_end());
        }
        _ => clear_alert(project, run),
    }
}

fn is_attended(run: &Run) -> bool {
    run.mode == Supervision::Supervised && !run.is_from_shell()
}

pub fn raise_alert(project: &Project, run: &Run, kind: alert::Kind, message: &str) {
    let mut alert = Alert::new(Some(&project.home), Cause::Task(&run.task_id), kind, &run.title, message);
    alert.state = Some(run.state());
    if run.parked().is_some() || run.outcome() == Some(Outcome::Failed) {
        alert.run = Some(run.id.clone()).filter(|_| run.outcome() != Some(Outcome::Closed));
    }
    if let Some(pane) = &run.pane {
        alert = alert.in_pane(pane, &run.window_name());
    }
    let call = if is_attended(run) { Call::Popup } else { Call::Quiet };
    if let Err(error) = Alerts::open().and_then(|alerts| alerts.raise(&alert, call)) {
        project.store.log_line(&run.id, &format!("could not write the alert: {error:#}"));
    }
}

pub fn clear_alert(project: &Project, run: &Run) {
    if let Err(error) = project.clear_alert(Cause::Task(&run.task_id)) {
        project.store.log_line(&run.id, &format!("could not clear the alert: {error:#}"));
    }
}
