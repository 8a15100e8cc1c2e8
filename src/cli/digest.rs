//! `digest`, as text, Markdown or JSON.

use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::{Format, status::config_or_defaults};
use crate::project::Project;
use crate::queue::Board;
use crate::report::digest::{self, Landing, Open};
use crate::report::why::Suggestion;
use crate::sys::clock::{self, Time};
use crate::sys::console::{self, Style};
use crate::sys::{git, text};

/// Of a note, or a check's output: a digest is read at a glance.
const LINES_SHOWN: usize = 8;
const WAITING_SHOWN: usize = 10;

#[derive(Args, Debug)]
pub struct Digest {
    /// How far back to look for landed work
    #[arg(long, value_name = "DUR", default_value = "12h", value_parser = clock::parse_duration)]
    since: Duration,
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    format: Format,
}

/// What both forms say, in the same words.
struct Section {
    heading: String,
    style: Style,
    items: Vec<Item>,
}

#[derive(Default)]
struct Item {
    id: Option<String>,
    title: String,
    facts: Vec<String>,
    next: Vec<Suggestion>,
}

fn abridged(words: &str) -> Vec<String> {
    let mut lines: Vec<String> =
        words.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect();
    if lines.len() > LINES_SHOWN {
        // The first line says what happened, and the last ones of an output say why.
        lines.splice(1..lines.len() + 2 - LINES_SHOWN, ["…".to_owned()]);
    }
    lines
}

fn landed_item(landing: Landing) -> Item {
    let worked = clock::brief(Duration::from_secs(landing.seconds));
    let by = landing.agent.map(|agent| format!(" by {agent}")).unwrap_or_default();
    let commit = landing.commit.as_deref().map_or("no commit", git::short);
    let facts = [
        Some(format!("{commit} on {}", landing.time.local("%a %H:%M"))),
        landing.diff.map(|size| format!("{size} in {}", text::pluralize(size.files, "file"))),
        (landing.attempts > 0)
            .then(|| format!("{}{by} in {worked}", text::pluralize(landing.attempts, "attempt"))),
        landing.tokens.map(|tokens| format!("{tokens} tokens")),
        landing.undone.then(|| "undone".to_owned()),
        landing.reopened.then(|| "since reopened".to_owned()),
    ];
    let mut facts = vec![facts.into_iter().flatten().collect::<Vec<_>>().join(", ")];
    facts.extend(abridged(&landing.note.unwrap_or_default()));
    Item { id: Some(landing.task_id), title: landing.title, facts, next: landing.next }
}

fn open_item(open: Open) -> Item {
    let facts = open.reasons.iter().flat_map(|reason| abridged(reason)).collect();
    Item { id: Some(open.task_id), title: open.title, facts, next: open.next }
}

fn remark(title: String, command: &str, does: &'static str) -> Item {
    Item { title, next: vec![Suggestion { command: format!("crank {command}"), does }], ..Item::default() }
}

fn sections(digest: digest::Digest) -> Vec<Section> {
    let section = |name, style, items: Vec<Item>| Section {
        heading: format!("{name} ({})", items.len()),
        style,
        items,
    };
    let open =
        |name, style, tasks: Vec<Open>| section(name, style, tasks.into_iter().map(open_item).collect());
    let mut waiting = open("Waiting", Style::Bold, digest.waiting);
    if let Some(more @ 1..) = waiting.items.len().checked_sub(WAITING_SHOWN) {
        waiting.items.truncate(WAITING_SHOWN);
        waiting.items.push(remark(format!("and {more} more"), "task graph", "see what waits for what"));
    }
    let ready = (!digest.ready.is_empty())
        .then(|| remark(text::abbreviate_list(&digest.ready), "task list --ready", "see them in order"));
    let paused = digest.paused.map(|reason| remark(reason, "resume", "go on claiming"));
    let mut sections = vec![
        section("Landed", Style::Good, digest.landed.into_iter().map(landed_item).collect()),
        open("Failed", Style::Bad, digest.failed),
        open("Needs you", Style::Warn, digest.needs_person),
        open("Running", Style::Busy, digest.running),
        waiting,
        Section {
            heading: format!("Ready ({})", digest.ready.len()),
            style: Style::Bold,
            items: Vec::from_iter(ready),
        },
        Section {
            heading: "Claiming is paused".to_owned(),
            style: Style::Warn,
            items: Vec::from_iter(paused),
        },
    ];
    sections.retain(|section| !section.items.is_empty());
    sections
}

fn as_text(opening: &str, sections: &[Section], colour: bool) -> String {
    let paint = |style: Style, words: &str| style.apply(&text::sanitize_line(words), colour);
    let mut lines = vec![paint(Style::Plain, opening)];
    for section in sections {
        lines.extend([String::new(), paint(section.style, &section.heading)]);
        for item in &section.items {
            let id = item.id.as_ref().map(|id| paint(Style::Bold, id) + "  ").unwrap_or_default();
            lines.push(format!("  {id}{}", text::sanitize_line(&item.title)));
            lines.extend(item.facts.iter().map(|fact| format!("    {}", text::sanitize_line(fact))));
            let widest = item.next.iter().map(|way| way.command.chars().count()).max().unwrap_or(0);
            let way_out = |way: &Suggestion| {
                format!(
                    "    $ {:widest$}  {}",
                    text::sanitize_line(&way.command),
                    paint(Style::Dim, &format!("# {}", way.does))
                )
            };
            lines.extend(item.next.iter().map(way_out));
        }
    }
    lines.join("\n") + "\n"
}

/// What an agent wrote must not become a link, an image or HTML wherever the digest is pasted.
fn prose(words: &str) -> String {
    let escaped = |c: char| "\\`*_[]<>#|~&!$".contains(c).then_some('\\').into_iter().chain([c]);
    text::sanitize_line(words.trim()).chars().flat_map(escaped).collect()
}

fn code(words: &str) -> String {
    let fence = "`".repeat(words.matches('`').count() + 1);
    let gap = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{gap}{}{gap}{fence}", text::sanitize_line(words))
}

fn as_markdown(opening: &str, sections: &[Section]) -> String {
    let mut lines = vec![format!("# {}", prose(opening))];
    for section in sections {
        lines.push(format!("\n## {}\n", section.heading));
        for item in &section.items {
            let id = item.id.as_ref().map(|id| format!("**{}** ", prose(id))).unwrap_or_default();
            lines.push(format!("- {id}{}", prose(&item.title)));
            lines.extend(item.facts.iter().map(|fact| format!("  - {}", prose(fact))));
            lines.extend(item.next.iter().map(|way| format!("  - {}: {}", code(&way.command), way.does)));
        }
    }
    lines.join("\n") + "\n"
}

impl Digest {
    pub fn run(self, project: &Project) -> Result<()> {
        let since = Time((Time::now().0 - self.since.as_millis() as i64).max(0));
        let digest = digest::digest(&Board::load(project)?, &config_or_defaults(project), since)?;
        if self.format.json {
            return console::print_json(&digest);
        }
        let opening = format!(
            "{} since {}: {} landed, {} failed, {} for you",
            project.name(),
            since.local("%a %F %H:%M"),
            digest.landed.len(),
            digest.failed.len(),
            digest.needs_person.len()
        );
        console::write(match self.markdown {
            true => as_markdown(&opening, &sections(digest)),
            false => as_text(&opening, &sections(digest), console::wants_colour(&std::io::stdout())),
        })
    }
}
