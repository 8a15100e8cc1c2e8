//! How things look. Only the terminal's own colours are used, and no background, so light and dark both
//! work. No meaning rests on colour alone.

use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};

use crate::alert::Kind;
use crate::queue::Phase;
pub use crate::sys::console::Style as Tone;
use crate::sys::{console, text};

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

/// The row under the cursor. Its spans should be [`Tone::Plain`], or their colours become backgrounds.
pub fn selected() -> Style {
    Style::new().reversed()
}

pub fn of_phase(phase: Phase) -> Tone {
    match phase {
        Phase::Ready => Tone::Good,
        Phase::Active | Phase::Queued => Tone::Busy,
        Phase::Review | Phase::NeedsHuman => Tone::Warn,
        Phase::Failed | Phase::Invalid => Tone::Bad,
        Phase::Waiting | Phase::Held | Phase::Closed | Phase::Cancelled => Tone::Dim,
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

/// Anyone's text, made safe.
pub fn span(words: &str, tone: Tone) -> Span<'static> {
    Span::styled(text::sanitize_line(words).into_owned(), style(tone))
}

/// Anyone's text, made safe, and cut or padded to `width`.
pub fn cell(words: &str, width: usize, tone: Tone) -> Span<'static> {
    let words = text::truncate(words, width);
    let padding = " ".repeat(width.saturating_sub(text::width(&words)));
    Span::styled(words + &padding, style(tone))
}

/// Anyone's text, made safe, in as many lines of `width` as it takes.
pub fn wrapped(words: &str, width: u16, tone: Tone) -> Vec<Line<'static>> {
    let (safe, style) = (text::sanitize(words).replace('\t', "    "), style(tone));
    let lines = textwrap::wrap(&safe, usize::from(width.max(2)));
    lines.into_iter().map(|line| Line::styled(line.into_owned(), style)).collect()
}

pub fn rule(width: u16) -> Line<'static> {
    Line::styled("─".repeat(width.into()), style(Tone::Dim))
}

/// Keys and what they do, for the bottom line.
pub fn hints(keys: &[(&str, &str)]) -> Line<'static> {
    let hint = |(key, does): &(&str, &str)| [span(key, Tone::Busy).bold(), Span::raw(format!(" {does}  "))];
    keys.iter().flat_map(hint).collect()
}
