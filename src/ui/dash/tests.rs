//! The screens, drawn from a made-up fleet.

use std::sync::Arc;

use crossterm::event::KeyCode;
use insta::assert_snapshot;
use ratatui::{buffer::Buffer, style::Color};

use super::loader::{Fleet, Repo};
use super::preview::{Content, Preview, View};
use super::row::{Row, RowKey};
use super::state::{Dash, Mode};
use super::{diffstat::ChangeSummary, view};
use crate::queue::Phase;
use crate::report::tend::Verdict;
use crate::run::{Run, TokenUsage};
use crate::sys::clock::Time;
use crate::sys::git::DiffStat;
use crate::ui::{pager::Pager, screen::Input, tests, theme::Tone};
use crate::words::State;

fn key(id: &str) -> RowKey {
    RowKey { repo: if id == "post" { "/src/blog" } else { "/src/shop" }.into(), id: id.into() }
}

fn fleet() -> Fleet {
    let rows = [
        ("port", Phase::NeedsHuman, State::Blocked, 12, "Serve the metrics"),
        ("k3fa", Phase::Review, State::NeedsReview, 125, "Retry failed uploads"),
        ("検索", Phase::Active, State::Working, 4, "検索を速くする 🚀 and then some more words"),
        ("m7qe", Phase::Active, State::Checking, 0, "Clear \x1b[2J the\nscreen"),
        ("docs", Phase::Ready, State::Ready, 3000, "Write the manual"),
        ("ship", Phase::Waiting, State::Waiting, 3000, "Release"),
        ("api", Phase::Closed, State::Landed, 300, "Add the API"),
    ];
    let row = |(id, phase, state, minutes, title): (&str, Phase, State, i64, &str)| {
        let has_run = !matches!(phase, Phase::Ready | Phase::Waiting);
        let tokens = TokenUsage { input: 1000 * minutes as u64, output: 900, ..TokenUsage::default() };
        Row {
            key: key(id),
            group: state.group(),
            phase: Some(phase),
            title: title.into(),
            state: state.word(),
            tone: crate::ui::theme::of_state(state),
            since: Some(Time(Time::now().0 - minutes * 60_000)),
            attempt: usize::from(has_run),
            agent: "claude".into(),
            tokens: has_run.then_some(tokens),
            note: if phase == Phase::Waiting { "after docs".into() } else { String::new() },
            run: has_run.then(|| Arc::new(Run::default())),
            ..Row::default()
        }
    };
    let shop =
        Repo { name: "shop".into(), verdict: Some(Verdict::NeedsAttention), workers: 2, problem: None };
    Fleet { repos: vec![shop], rows: rows.into_iter().map(row).collect(), elsewhere: 0 }
}

/// Returns the dashboard after these keys have been typed.
fn after(keys: &str) -> Dash {
    let mut dash = Dash { has_here: true, ..Dash::default() };
    dash.take_fleet(fleet());
    for (id, rival) in [("k3fa", "m7qe"), ("m7qe", "k3fa")] {
        let mut summary = ChangeSummary {
            size: Some(DiffStat { files: 2, added: 84, removed: 9 }),
            ..ChangeSummary::default()
        };
        summary.add_conflict(rival, &["src/upload.rs".into()]);
        dash.summaries.insert(key(id), summary);
    }
    let words = vec![("Serve the metrics".into(), Tone::Bold), ("Which port?".into(), Tone::Busy)];
    dash.take_preview(Preview {
        key: key("port"),
        view: View::Text,
        content: Content::Text(Pager::new(words)),
    });
    keys.chars().for_each(|key| dash.handle(&Input::Key(KeyCode::Char(key).into())));
    dash
}

fn buffer(dash: &mut Dash, columns: u16, rows: u16) -> Buffer {
    tests::draw(columns, rows, |frame| view::draw(frame, dash))
}

fn screen(dash: &mut Dash, columns: u16, rows: u16) -> String {
    tests::text_of(&buffer(dash, columns, rows))
}

#[test]
fn at_80_by_24() {
    assert_snapshot!(screen(&mut after(""), 80, 24));
}

#[test]
fn wide_with_a_pane_beside_the_list() {
    let mut dash = after("jjj");
    let pane = (1..=30).map(|line| format!("line {line} \x1b]0;title\x07{}\n", "長".repeat(line))).collect();
    dash.take_preview(Preview { key: key("m7qe"), view: View::Pane, content: Content::Screen(pane) });
    assert_snapshot!(screen(&mut dash, 150, 16));
}

#[test]
fn small_and_scrolled() {
    assert_snapshot!(screen(&mut after("jjj"), 50, 9));
}

#[test]
fn a_diff_on_the_whole_screen() {
    let mut dash = after("jz");
    let diff = Content::Text(Pager::of_diff(Vec::new(), "diff --git a/x b/x\n@@ -1 +1 @@\n-old\n+new"));
    dash.take_preview(Preview { key: key("k3fa"), view: View::Diff, content: diff });
    assert_snapshot!(screen(&mut dash, 80, 10));
}

#[test]
fn an_answer_is_written_under_its_question() {
    assert_snapshot!(screen(&mut after("aUse port 81"), 80, 10));
}

#[test]
fn help() {
    assert_snapshot!(screen(&mut after("?"), 80, 24));
}

#[test]
fn all_repositories() {
    let mut dash = after("A");
    let mut fleet = fleet();
    let problem =
        Some("tasks are waiting, but no worker is starting them; run crank tmux --mode unsupervised".into());
    fleet.repos.push(Repo { name: "blog".into(), verdict: Some(Verdict::WorkersDown), workers: 0, problem });
    fleet.rows.insert(5, Row { key: key("post"), ..fleet.rows[4].clone() });
    dash.take_fleet(fleet);
    assert_snapshot!(screen(&mut dash, 80, 24));
}

#[test]
fn a_confirmation_stays_with_its_task_while_the_list_moves() {
    let mut dash = after("jl");
    let mut fleet = fleet();
    fleet.rows.remove(1);
    dash.take_fleet(fleet);
    assert!(screen(&mut dash, 80, 24).contains("Land k3fa?"));
    dash.handle(&Input::Key(KeyCode::Char('n').into()));
    assert!(matches!(dash.mode, Mode::List) && dash.jobs.is_empty());
}

#[test]
fn the_cursor_follows_its_task() {
    let mut dash = after("jj");
    let mut fleet = fleet();
    fleet.rows.remove(0);
    dash.take_fleet(fleet);
    assert_eq!(dash.chosen().unwrap().key.id, "検索");
}

#[test]
fn a_key_that_does_not_apply_says_why() {
    assert_eq!(after("l").note.unwrap().0, "cannot land port in the state `blocked`");
}

#[test]
fn no_size_breaks_any_mode() {
    for keys in ["", "G", "jz", "jl", "aword", "?"] {
        let mut dash = after(keys);
        for (columns, rows) in
            (0..12).chain([133]).flat_map(|columns| (0..14).map(move |rows| (columns, rows)))
        {
            assert_eq!(buffer(&mut dash, columns, rows).area.area(), u32::from(columns * rows));
        }
    }
}

/// A background, or a fixed black or white, would be unreadable on one theme or the other.
#[test]
fn only_colours_that_suit_light_and_dark_are_used() {
    for cell in buffer(&mut after(""), 150, 24).content {
        assert_eq!(cell.bg, Color::Reset);
        assert!(matches!(cell.fg, Color::Reset | Color::Red | Color::Green | Color::Yellow | Color::Cyan));
    }
}
