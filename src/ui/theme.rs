//! Styles and shared pieces of the screens. They use only the terminal's own colours and no background,
//! so light and dark themes both work. No meaning depends on colour alone.

use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Padding};
use ratatui::{Frame, layout::Constraint, layout::Rect};

use crate::alert::Kind;
pub use crate::sys::console::Style as Tone;
use crate::sys::{console, text};
use crate::words::{Group, State};

pub fn style(tone: Tone) -> Style {
    let coloured = |colour| if console::colour_allowed() { Style::new().fg(colour) } else { Style::new() };
    match tone {
        Tone::Plain => Style::new(),
        Tone::Bold => Style::new().bold(),
        Tone::Dim => Style::new().dim(),
        Tone::Bad => coloured(Color::Red),
        Tone::Good => coloured(Color::Green),
        // Thin yellow is hard to read on white.
        Tone::Warn => coloured(Color::Yellow).bold(),
        Tone::Busy => coloured(Color::Cyan),
    }
}

/// Returns the cursor row's style. Its spans should be [`Tone::Plain`], or their colours become backgrounds.
pub fn selected() -> Style {
    Style::new().reversed()
}

pub fn of_state(state: State) -> Tone {
    match (state, state.group()) {
        (State::Failed | State::Invalid | State::Hung, _) => Tone::Bad,
        (State::Unknown, _) | (_, Group::NeedsYou) => Tone::Warn,
        (_, Group::Running | Group::Queued) => Tone::Busy,
        (_, Group::Ready) => Tone::Good,
        (_, Group::Waiting | Group::OnHold | Group::Finished) => Tone::Dim,
    }
}

pub fn of_kind(kind: Kind) -> Tone {
    match kind {
        Kind::Completed => Tone::Good,
        Kind::NeedsHelp | Kind::Blocked => Tone::Warn,
        Kind::Failed => Tone::Bad,
        Kind::Notice => Tone::Busy,
    }
}

/// Sanitizes and styles untrusted text.
pub fn span(words: &str, tone: Tone) -> Span<'static> {
    Span::styled(text::sanitize_line(words).into_owned(), style(tone))
}

/// Sanitizes untrusted text, and truncates or pads it to `width`.
pub fn cell(words: &str, width: usize, tone: Tone) -> Span<'static> {
    let words = text::truncate(words, width);
    let padding = " ".repeat(width.saturating_sub(text::width(&words)));
    Span::styled(words + &padding, style(tone))
}

/// Sanitizes untrusted text, and wraps it to `width`.
pub fn wrapped(words: &str, width: u16, tone: Tone) -> Vec<Line<'static>> {
    let safe = text::sanitize(words).replace('\t', "    ");
    let style = style(tone);
    let lines = textwrap::wrap(&safe, usize::from(width.max(2)));
    lines.into_iter().map(|line| Line::styled(line.into_owned(), style)).collect()
}

pub fn rule(width: u16) -> Line<'static> {
    Line::styled("─".repeat(width.into()), style(Tone::Dim))
}

/// Formats keys and what they do, for the bottom line.
pub fn hints(keys: &[(&str, &str)]) -> Line<'static> {
    let hint = |(key, does): &(&str, &str)| [span(key, Tone::Busy).bold(), Span::raw(format!(" {does}  "))];
    keys.iter().flat_map(hint).collect()
}

/// Like [`hints`], with as many of the first `keys` as fit before those that are always shown.
pub fn hints_within(width: u16, mut keys: Vec<(&str, &str)>, always: &[(&str, &str)]) -> Line<'static> {
    loop {
        let line = hints(&[&keys[..], always].concat());
        if line.width() <= usize::from(width) + 2 || keys.pop().is_none() {
            return line;
        }
    }
}

/// Draws one line in the middle of an area that has nothing else to show.
pub fn draw_placeholder(frame: &mut Frame, area: Rect, words: &str) {
    frame.render_widget(Line::from(words).centered(), area.centered_vertically(Constraint::Length(1)));
}

/// Returns the border of a preview that is beside its list.
pub fn left_edge() -> Block<'static> {
    Block::new().borders(Borders::LEFT).border_style(style(Tone::Dim)).padding(Padding::left(1))
}
