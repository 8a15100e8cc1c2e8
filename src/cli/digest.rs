//! `crank digest`: summarizes recent work as text, Markdown or JSON.

use std::time::Duration;

use anyhow::Result;

use super::{Format, config_or_defaults};
use crate::project::Project;
use crate::queue::Board;
use crate::report::digest::{self, Landing, OpenTask};
use crate::report::{evidence::Summary, throughput::Hotspot, why::Suggestion};
use crate::sys::clock::{self, Time};
use crate::sys::console::{self, Style};
use crate::sys::{git, text};
use crate::words::Group;

/// The most lines shown of a note or a check's output, so that the digest stays short.
const LINES_SHOWN: usize = 8;
const WAITING_SHOWN: usize = 10;
const CONFLICTS_SHOWN: usize = 3;

#[derive(clap::Args, Debug)]
pub struct DigestArgs {
    /// How far back to look for landed work
    #[arg(long, value_name = "DUR", default_value = "12h", value_parser = clock::parse_duration)]
    since: Duration,
    /// Print Markdown
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    format: Format,
}

/// A part of the digest. The text and the Markdown are both rendered from it.
struct Section {
    heading: String,
    style: Style,
    entries: Vec<Entry>,
}

#[derive(Default)]
struct Entry {
    id: Option<String>,
    title: String,
    details: Vec<String>,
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

fn evidence_lines(evidence: &Summary, reasons: &[String]) -> Vec<String> {
    evidence.lines_beside(reasons).iter().flat_map(|line| abridged(&line.text)).collect()
}

fn landed_entry(landing: Landing) -> Entry {
    let worked = clock::brief(Duration::from_secs(landing.seconds));
    let by = if landing.agents.is_empty() {
        String::new()
    } else {
        format!(" by {}", landing.agents.join(" and "))
    };
    let commit = landing.commit.as_deref().map_or("no commit", git::short);
    let details = [
        Some(format!("{commit} on {}", landing.time.local("%a %H:%M"))),
        landing.diff.map(|size| format!("{size} in {}", text::pluralize(size.files, "file"))),
        (landing.attempts > 0)
            .then(|| format!("{}{by} in {worked}", text::pluralize(landing.attempts, "attempt"))),
        landing.tokens.map(|tokens| format!("{tokens} tokens")),
        landing.undone.then(|| "undone".to_owned()),
        landing.reopened.then(|| "since reopened".to_owned()),
    ];
    let mut details = vec![details.into_iter().flatten().collect::<Vec<_>>().join(", ")];
    details.extend(evidence_lines(&landing.evidence, &[]));
    details.extend(abridged(&landing.note.unwrap_or_default()));
    Entry { id: Some(landing.task_id), title: landing.title, details, next: landing.next }
}

fn open_entry(open: OpenTask) -> Entry {
    let details = open
        .reasons
        .iter()
        .flat_map(|reason| abridged(reason))
        .chain(evidence_lines(&open.evidence, &open.reasons))
        .collect();
    Entry {
        id: Some(open.task_id),
        title: format!("[{}] {}", open.state, open.title),
        details,
        next: open.next,
    }
}

fn hint_entry(title: String, command: &str, does: &'static str) -> Entry {
    Entry { title, next: vec![Suggestion { command: format!("crank {command}"), does }], ..Entry::default() }
}

impl Section {
    fn counted(name: &str, style: Style, entries: Vec<Entry>) -> Section {
        Section { heading: format!("{name} ({})", entries.len()), style, entries }
    }
}

fn sections(mut digest: digest::Digest) -> Vec<Section> {
    digest.landed.sort_by_cached_key(|landing| !landing.evidence.is_doubtful());
    let lists = [digest.needs_person, digest.failed, digest.running, digest.waiting];
    let mut tasks = Vec::from_iter(lists.into_iter().flatten());
    let mut take = |group: Group| tasks.extract_if(.., |task| task.group == group).map(open_entry).collect();
    let mut waiting = Section::counted(Group::Waiting.word(), Style::Bold, take(Group::Waiting));
    if let Some(more @ 1..) = waiting.entries.len().checked_sub(WAITING_SHOWN) {
        waiting.entries.truncate(WAITING_SHOWN);
        waiting.entries.push(hint_entry(format!("and {more} more"), "task graph", "see the dependencies"));
    }
    let mut sections = vec![
        Section::counted("Landed", Style::Good, digest.landed.into_iter().map(landed_entry).collect()),
        Section::counted(Group::NeedsYou.word(), Style::Warn, take(Group::NeedsYou)),
        Section::counted("Filed by agents", Style::Warn, digest.drafts.into_iter().map(open_entry).collect()),
        Section::counted(Group::Running.word(), Style::Busy, take(Group::Running)),
        Section::counted(Group::Queued.word(), Style::Bold, take(Group::Queued)),
        waiting,
        Section::counted("Failed for teammates", Style::Bold, take(Group::OnHold)),
        Section::counted("Cancelled", Style::Bold, take(Group::Finished)),
    ];
    sections.retain(|section| !section.entries.is_empty());
    if !digest.ready.is_empty() {
        let heading = format!("Ready ({})", digest.ready.len());
        let entry =
            hint_entry(text::abbreviate_list(&digest.ready), "task list --ready", "see them in order");
        sections.push(Section { heading, style: Style::Bold, entries: vec![entry] });
    }
    if let Some(reason) = digest.paused {
        let entries = vec![hint_entry(reason, "resume", "resume the queue")];
        sections.push(Section { heading: "The queue is paused".to_owned(), style: Style::Warn, entries });
    }
    if let Some(red) = digest.red_base {
        let mut details = abridged(&red);
        let entry = hint_entry(details.remove(0), "tick", "check the base branch again now");
        let entries = vec![Entry { details, ..entry }];
        sections.insert(
            0,
            Section { heading: "No new tasks are being started".to_owned(), style: Style::Bad, entries },
        );
    }
    let line = |title: String, details: Vec<String>| Entry { title, details, ..Entry::default() };
    let mut entries = Vec::from_iter(digest.time.map(|time| line(time.to_string(), Vec::new())));
    if digest.flakes > 0 {
        let checks = text::pluralize(digest.flakes as usize, "flaky check");
        entries.push(line(format!("{checks} failed and then passed on a rerun"), Vec::new()));
    }
    for Hotspot { path, tasks, cure } in digest.conflicts.into_iter().take(CONFLICTS_SHOWN) {
        entries.push(line(
            format!("{path} keeps causing conflicts: {tasks} tasks needed a repair there"),
            vec![cure],
        ));
    }
    if !entries.is_empty() {
        sections.push(Section { heading: "Where the time went".to_owned(), style: Style::Bold, entries });
    }
    let usage = digest.usage.map(|usage| usage.to_string());
    let entries =
        Vec::from_iter(usage.into_iter().chain(digest.over_budget).map(|title| line(title, Vec::new())));
    if !entries.is_empty() {
        sections.push(Section { heading: "Agent usage".to_owned(), style: Style::Bold, entries });
    }
    sections
}

fn as_text(opening: &str, sections: &[Section], colour: bool) -> String {
    let paint = |style: Style, words: &str| style.apply(&text::sanitize_line(words), colour);
    let mut lines = vec![paint(Style::Plain, opening)];
    for section in sections {
        lines.extend([String::new(), paint(section.style, &section.heading)]);
        for entry in &section.entries {
            let id = entry.id.as_ref().map(|id| paint(Style::Bold, id) + "  ").unwrap_or_default();
            lines.push(format!("  {id}{}", text::sanitize_line(&entry.title)));
            lines.extend(entry.details.iter().map(|fact| format!("    {}", text::sanitize_line(fact))));
            let widest = entry.next.iter().map(|next| next.command.chars().count()).max().unwrap_or(0);
            for next in &entry.next {
                let comment = paint(Style::Dim, &format!("# {}", next.does));
                lines.push(format!("    $ {:widest$}  {comment}", text::sanitize_line(&next.command)));
            }
        }
    }
    lines.join("\n") + "\n"
}

/// Escapes text, so that an agent's words cannot become a link, an image or HTML where they are pasted.
fn escape_markdown(words: &str) -> String {
    let mut escaped = String::new();
    for c in text::sanitize_line(words.trim()).chars() {
        if "\\`*_[]<>#|~&!$".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

fn code_span(words: &str) -> String {
    let fence = "`".repeat(words.matches('`').count() + 1);
    let gap = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{gap}{}{gap}{fence}", text::sanitize_line(words))
}

fn as_markdown(opening: &str, sections: &[Section]) -> String {
    let mut lines = vec![format!("# {}", escape_markdown(opening))];
    for section in sections {
        lines.push(format!("\n## {}\n", section.heading));
        for entry in &section.entries {
            let id = entry.id.as_ref().map(|id| format!("**{}** ", escape_markdown(id))).unwrap_or_default();
            lines.push(format!("- {id}{}", escape_markdown(&entry.title)));
            lines.extend(entry.details.iter().map(|fact| format!("  - {}", escape_markdown(fact))));
            for next in &entry.next {
                lines.push(format!("  - {}: {}", code_span(&next.command), next.does));
            }
        }
    }
    lines.join("\n") + "\n"
}

pub fn run(project: &Project, args: DigestArgs) -> Result<()> {
    let since = Time::now().minus(args.since);
    let digest = digest::digest(&Board::load(project)?, &config_or_defaults(project), since)?;
    if args.format.json {
        return console::print_json(&digest);
    }
    let period = humantime::format_duration(args.since);
    let opening =
        format!("{}, in the last {period}: {}", project.name(), digest.headline("nothing needs you"));
    if args.markdown {
        return console::write(as_markdown(&opening, &sections(digest)));
    }
    console::write(as_text(&opening, &sections(digest), console::wants_colour(&std::io::stdout())))
}
