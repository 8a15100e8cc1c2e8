//! Summarizes the alerts for the tmux status line and for other status bars.

use serde_json::json;

use super::{Alert, Kind};
use crate::sys::text;
use crate::words;
use crate::words::State;

words! {
    /// A program that shows the count.
    #[derive(Default)]
    Bar, "format" {
        #[default]
        Tmux = "tmux",
        Swiftbar = "swiftbar",
        Waybar = "waybar",
    }
}

const FLAG: char = '⚑';
const MOST_URGENT_FIRST: [Kind; 5] =
    [Kind::NeedsHelp, Kind::Blocked, Kind::Failed, Kind::Completed, Kind::Notice];
/// How many alerts a bar's menu or tooltip names.
const MENU_LENGTH: usize = 20;

/// Returns a summary such as `2 questions, 1 landed`. It has no user text, so it is safe in a tmux format.
pub fn counts(alerts: &[Alert]) -> String {
    let mut counts = State::tally(&Vec::from_iter(alerts.iter().filter_map(Alert::reported_state)));
    let others = |kind| alerts.iter().filter(|it| it.kind == kind && it.reported_state().is_none()).count();
    let (done, notices) = (others(Kind::Completed), others(Kind::Notice));
    counts.extend((done > 0).then(|| format!("{done} done")));
    counts.extend((notices > 0).then(|| text::pluralize(notices, "notice")));
    counts.join(", ")
}

/// Lists the alerts. Each line starts with the kind, so SwiftBar cannot take it for a separator or submenu.
fn menu(alerts: &[Alert]) -> String {
    let entry = |alert: &Alert| format!("{}: {}", alert.label(), text::truncate(alert.heading(), 60));
    alerts.iter().take(MENU_LENGTH).map(entry).collect::<Vec<_>>().join("\n")
}

impl Bar {
    /// Returns the complete output for this status bar.
    pub fn show(self, alerts: &[Alert]) -> String {
        let badge = || if alerts.is_empty() { String::new() } else { format!("{FLAG} {}", alerts.len()) };
        match self {
            Bar::Tmux | Bar::Swiftbar if alerts.is_empty() => String::new(),
            Bar::Tmux => format!("{FLAG} {}\n", counts(alerts)),
            // SwiftBar reads what follows a `|` as settings, which can include a command to run.
            Bar::Swiftbar => format!("{}\n---\n{}\n", badge(), menu(alerts).replace('|', "¦")),
            Bar::Waybar => {
                let is_pending = |kind: &Kind| alerts.iter().any(|alert| alert.kind == *kind);
                let class = MOST_URGENT_FIRST.into_iter().find(is_pending).map_or("none", Kind::word);
                // The tooltip is Pango markup.
                let tooltip = menu(alerts).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                let json =
                    json!({ "text": badge(), "tooltip": tooltip, "class": class, "count": alerts.len() });
                format!("{json}\n")
            }
        }
    }
}
