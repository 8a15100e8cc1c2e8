//! What the picker asks below its list: the goal of a plan, or what to do while no start slot is free.

use crank::sys::text;
use crank::ui::picker::{Choice, WhenBusy};
use crank::ui::theme::{self, Tone};
use crank::ui::{PromptResult, editor::Editor, screen::Input};
use crossterm::event::KeyCode;
use ratatui::layout::{
    Constraint::{Fill, Length},
    Layout, Rect,
};
use ratatui::{Frame, text::Line, widgets::Paragraph};

pub enum Question {
    Goal(Editor),
    Busy { id: String, running: Vec<String> },
}

pub enum Reply {
    Pending,
    Back,
    Goal(String),
    Choice(Choice),
}

impl Question {
    pub fn handle(&mut self, input: &Input) -> Reply {
        match self {
            Question::Goal(editor) => match (editor.handle(input), editor.text().trim()) {
                (PromptResult::Cancelled, _) => Reply::Back,
                (PromptResult::Pending, _) | (_, "") => Reply::Pending,
                (PromptResult::Accepted, goal) => Reply::Goal(goal.to_owned()),
            },
            Question::Busy { .. } if input.is_cancel() => Reply::Back,
            Question::Busy { id, .. } => {
                let when_busy = match input.plain() {
                    Some(KeyCode::Enter) => WhenBusy::Queue,
                    Some(KeyCode::Char('a')) => WhenBusy::Parallel,
                    Some(KeyCode::Char('q')) => return Reply::Back,
                    _ => return Reply::Pending,
                };
                Reply::Choice(Choice { id: id.clone(), when_busy: Some(when_busy) })
            }
        }
    }

    fn words(&self, width: u16) -> Vec<Line<'static>> {
        let words = match self {
            Question::Goal(_) => {
                "What is the goal? An agent turns it into tasks, for you to approve.".to_owned()
            }
            Question::Busy { id, running } => {
                format!(
                    "{id} cannot start while {} is running, because all `start_slots` are in use.",
                    text::abbreviate_list(running)
                )
            }
        };
        theme::wrapped(&words, width, Tone::Warn)
    }

    pub fn height(&self, area: Rect) -> u16 {
        let editor = if let Question::Goal(editor) = self { editor.height(area) } else { 0 };
        self.words(area.width).len() as u16 + editor
    }

    pub fn draw(&self, frame: &mut Frame, area: Rect) {
        let words = self.words(area.width);
        let [above, below] = Layout::vertical([Length(words.len() as u16), Fill(1)]).areas(area);
        frame.render_widget(Paragraph::new(words), above);
        if let Question::Goal(editor) = self {
            editor.draw(frame, below);
        }
    }

    pub fn keys(&self) -> Line<'static> {
        theme::hints(match self {
            Question::Goal(_) => &[("enter", "plan"), ("alt-enter", "new line"), ("esc", "back")],
            Question::Busy { .. } => &[("enter", "queue it"), ("a", "run it alongside"), ("esc", "back")],
        })
    }
}
