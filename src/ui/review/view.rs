//! Draws the review screen: the task, which part of its change is shown, the page, and the keys that apply.

use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin};
use ratatui::{Frame, text::Line, widgets::Paragraph};

use super::comments;
use super::sheet::Sheet;
use super::state::{Mode, Review, Writing};
use super::work::Since;
use crate::queue::Phase;
use crate::sys::text;
use crate::ui::theme::{self, Tone};
use crate::ui::{action::Action, prompt};
use crate::words::State;

const NOTE_LINES: usize = 3;

pub fn draw(frame: &mut Frame, review: &mut Review) {
    let area = frame.area().inner(Margin::new(1, 0));
    let header = if review.is_done { Vec::new() } else { header(review, area.width) };
    let notes = notes(review, area.width);
    let editor = match &review.mode {
        Mode::Search(editor) | Mode::Comment(Writing { editor, .. }) => Some(editor.clone()),
        _ => None,
    };
    let [top, body, rule, note_area, editor_area, keys] = Layout::vertical([
        Length(header.len() as u16),
        Fill(1),
        Length(1),
        Length(notes.len().min(NOTE_LINES) as u16),
        Length(editor.as_ref().map_or(0, |editor| editor.height(area))),
        Length(1),
    ])
    .areas(area);
    frame.render_widget(Paragraph::new(header), top);
    match &mut review.mode {
        _ if review.is_done => theme::draw_placeholder(frame, body, "Nothing else to review."),
        Mode::Help(help) => help.draw(frame, body),
        _ => review.page.draw(frame, body),
    }
    frame.render_widget(position(review, area.width), rule);
    frame.render_widget(Paragraph::new(notes), note_area);
    if let Some(editor) = editor.filter(|_| !editor_area.is_empty()) {
        editor.draw(frame, editor_area);
    }
    frame.render_widget(footer(review, area.width), keys);
}

/// Says how what is shown relates to the last look, if there has been one.
fn scope(sheet: &Sheet) -> Option<(&'static str, Tone)> {
    Some(match sheet.work.since {
        Since::FirstLook => return None,
        Since::Nothing => {
            ("Nothing has changed since your last review. This is the whole change.", Tone::Warn)
        }
        Since::Unknown => {
            ("git cannot compare this with your last review. This is the whole change.", Tone::Warn)
        }
        _ if sheet.is_partial() => {
            ("These are the changes since your last review. Press w to see all.", Tone::Warn)
        }
        _ => ("This is the whole change. Press w to see what is new since your last review.", Tone::Busy),
    })
}

fn header(review: &Review, width: u16) -> Vec<Line<'static>> {
    let work = review.work();
    let ids = &review.tour.ids;
    let place = ids.iter().position(|id| *id == work.id).filter(|_| ids.len() > 1);
    let details = [
        (!work.drafts.is_empty()).then(|| text::pluralize(work.drafts.len(), "comment")),
        (work.state != State::NeedsReview).then(|| work.state.to_string()),
        place.map(|at| format!("task {} of {}", at + 1, ids.len())),
    ];
    let details: String = details.into_iter().flatten().map(|detail| format!("  {detail}")).collect();
    let room = usize::from(width).saturating_sub(details.len());
    let title = theme::cell(&format!("{}  {}", work.id, work.title), room, Tone::Bold);
    let mut lines = vec![Line::from(vec![title, theme::span(&details, Tone::Plain)])];
    lines.extend(
        scope(review.page.sheet()).into_iter().flat_map(|(words, tone)| theme::wrapped(words, width, tone)),
    );
    lines.push(theme::rule(width));
    lines
}

/// Returns the rule below the page, with the cursor's file and how far down it is.
fn position(review: &Review, width: u16) -> Line<'static> {
    if review.is_done {
        return theme::rule(width);
    }
    let (sheet, cursor) = (review.page.sheet(), review.page.cursor());
    let mut words = format!(" {}% ", 100 * cursor / (sheet.rows.len() - 1).max(1));
    if let Some(file) = sheet.file_at(cursor) {
        words = format!(", file {} of {} {words}", file + 1, sheet.files().len());
        let room = usize::from(width).saturating_sub(words.len() + 5);
        words = format!(" {}{words}", text::truncate(&sheet.files()[file].path, room));
    }
    let rule = |columns| theme::span(&"─".repeat(columns), Tone::Dim);
    let before = usize::from(width).saturating_sub(text::width(&words) + 2);
    Line::from(vec![rule(before), words.into(), rule(2)])
}

/// Returns the editor's prompt, or else the latest message, or else how the commands are going.
fn notes(review: &Review, width: u16) -> Vec<Line<'static>> {
    let work = review.work();
    let notes = match (&review.mode, &review.note) {
        (Mode::Search(_), _) => vec![("Search for".to_owned(), Tone::Warn)],
        (Mode::Comment(Writing { sends: true, .. }), _) => {
            vec![(format!("Answer {}; your comments are sent too", work.id), Tone::Warn)]
        }
        (Mode::Comment(Writing { spot, .. }), _) => {
            let subject = spot.as_ref().map_or("the whole change".to_owned(), comments::label);
            vec![(format!("Comment on {subject}"), Tone::Warn)]
        }
        (_, Some(note)) => vec![note.clone()],
        _ => review.tour.problems().take(1).cloned().chain(review.tour.progress()).collect(),
    };
    notes.iter().flat_map(|(words, tone)| theme::wrapped(words, width, *tone)).collect()
}

fn footer(review: &Review, width: u16) -> Line<'static> {
    let work = review.work();
    let comments = text::pluralize(work.drafts.len(), "comment");
    match review.mode {
        _ if review.is_done => theme::hints(&[("q", "quit; landings continue")]),
        Mode::Help(_) => theme::hints(&[("q", "back")]),
        Mode::Search(_) => theme::hints(&[("enter", "find"), ("esc", "back")]),
        Mode::Comment(Writing { sends: false, .. }) => {
            theme::hints(&[("enter", "save"), ("alt-enter", "new line")])
        }
        Mode::Comment(_) => prompt::footer(Action::Answer, &work.id, width),
        Mode::Confirm(Action::Answer) => {
            prompt::yes_or_no(&format!("Send {comments} to {}?", work.id), width)
        }
        Mode::Confirm(Action::Land) if !work.drafts.is_empty() => {
            prompt::yes_or_no(&format!("Land {}, and drop {comments}?", work.id), width)
        }
        Mode::Confirm(action) => prompt::footer(action, &work.id, width),
        Mode::Reading => {
            let can_answer = Action::Answer.applies_to(work.phase);
            let keys = [
                (can_answer, ("c", "comment")),
                (can_answer && !work.drafts.is_empty(), ("s", "send")),
                (Action::Land.applies_to(work.phase), Action::Land.hint()),
                (review.tour.ids.len() > 1, (">", "skip")),
                (true, ("tab", "file")),
                (true, ("]", "hunk")),
                (true, ("/", "find")),
                (can_answer, ("t", "shell")),
                (work.phase == Phase::Active, ("R", "reload")),
            ];
            let offered = keys.into_iter().filter_map(|(applies, hint)| applies.then_some(hint));
            theme::hints_within(width, offered.collect(), &[("?", "help"), ("q", "close")])
        }
    }
}
