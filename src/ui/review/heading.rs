//! Builds the text above the diff: why the work waits, the evidence, the task, the note and the commit message.

use anyhow::Result;

use crate::project::Project;
use crate::queue::{Board, task_copy};
use crate::report::{evidence::Summary, plan::Outline};
use crate::run::{Gate, Outcome, Run, RunStatus};
use crate::sys::git::{self, Git};
use crate::task::Document;
use crate::ui::theme::Tone;
use crate::words::State;
use crate::worktree::message;

pub type Paragraph = (String, Tone);

/// Returns why the run waits or has failed, with a title.
fn reason(run: &Run) -> Option<(String, &str)> {
    match run.status() {
        // The other lines repeat the notes of the agent and the reviewer.
        RunStatus::AtGate(Gate::WaitingApproval, parked) => {
            Some(("Reasons for review".to_owned(), parked.reason.lines().next()?))
        }
        RunStatus::AtGate(_, parked) => Some(("Why it has not landed".to_owned(), &parked.reason)),
        RunStatus::NeedsAnswer(parked) if run.state() == State::Question => {
            Some(("Question".to_owned(), &parked.reason))
        }
        RunStatus::NeedsAnswer(parked) => {
            Some((format!("Why it {}", run.state().predicate()), &parked.reason))
        }
        RunStatus::Finished(Outcome::Closed) => None,
        RunStatus::Finished(_) => Some(("Why it stopped".to_owned(), run.note()?)),
        _ => None,
    }
}

fn commit_message(git: &Git, run: &Run) -> Result<String> {
    match run.landed_commit().filter(|commit| git::is_id(commit)) {
        Some(commit) => git.run(&["log", "-1", "--no-show-signature", "--format=%B", commit, "--"]),
        None => Ok(message::candidates(git, run)?.swap_remove(0).text()),
    }
}

/// Builds the heading. `evidence` lacks those of the reviewer's notes that are shown at their lines.
pub fn build(project: &Project, git: &Git, run: &Run, evidence: &Summary) -> Vec<Paragraph> {
    let mut heading = Vec::new();
    let mut section = |title: &str, mut paragraphs: Vec<Paragraph>| {
        paragraphs.retain(|(text, _)| !text.trim().is_empty());
        if !paragraphs.is_empty() {
            heading.push((title.to_owned(), Tone::Bold));
            heading.extend(paragraphs);
            heading.push((String::new(), Tone::Plain));
        }
    };
    let plain = |text: &str| vec![(text.trim().to_owned(), Tone::Plain)];

    let (title, reason) = reason(run).unwrap_or_else(|| ("Evidence".to_owned(), ""));
    let lines = evidence.lines_beside(&[reason.to_owned()]).into_iter();
    // The screen has its own list of files.
    let lines = lines.filter(|line| !line.text.starts_with("files: "));
    let lines = lines.map(|line| (line.text, if line.is_doubtful { Tone::Warn } else { Tone::Plain }));
    section(&title, [(reason.to_owned(), Tone::Warn)].into_iter().chain(lines).collect());

    let document = task_copy::read(project, run).ok().and_then(|bytes| Document::decode(&bytes).ok());
    section("Task", [plain(&run.title), plain(&document.map(|it| it.body()).unwrap_or_default())].concat());
    section("Last answer", plain(run.answers.last().map_or("", |answer| &answer.text)));
    section("The agent's note", plain(run.work_note().filter(|note| *note != reason).unwrap_or_default()));
    if run.is_plan {
        let outline =
            Board::load(project).ok().and_then(|board| Some(Outline::of(&board, &run.task_id)?.overview()));
        section("The plan", plain(&outline.unwrap_or_default().join("\n")));
    } else {
        section(
            "Commit message",
            plain(&commit_message(git, run).unwrap_or_else(|_| message::plain(run).text())),
        );
    }
    heading
}
