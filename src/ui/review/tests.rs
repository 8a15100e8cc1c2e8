//! The screens, drawn from made-up work.

use crossterm::event::KeyCode;
use insta::assert_snapshot;
use ratatui::{buffer::Buffer, style::Color, style::Modifier};

use super::state::{Request, Review};
use super::work::{Since, Work};
use super::{comments, patch, tour::Tour, view};
use crate::queue::Phase;
use crate::store::reviews::Look;
use crate::ui::{action::Action, screen::Input, tests, theme::Tone};
use crate::words::State;

const UPLOAD: &str = "\
diff --git src/upload.rs src/upload.rs
index 1..2 100644
--- src/upload.rs
+++ src/upload.rs
@@ -8,4 +8,5 @@ impl Client {
 \tfn upload(&self) {
-\t\tlet tries = 1;
+\t\tlet tries = 3;
+\t\t// 失敗したアップロードは、少し待ってから三回までやり直す。それでも駄目なら諦める 🚀
 \t\tself.send(tries)
 \t}
@@ -98,2 +99,1 @@
--- a rule
 }
";

const ODD: &str = "\
diff --git old name.txt \"new \\\"name\\\".txt\"
similarity index 100%
rename from old name.txt
rename to \"new \\\"name\\\".txt\"
diff --git logo.png logo.png
new file mode 100644
Binary files /dev/null and logo.png differ
diff --git run.sh run.sh
old mode 100644
new mode 100755
@@ -1 +1,2 @@
-echo
\\ No newline at end of file
+echo\r
+\x1b[2J\x1b]0;title\x07 zero\u{200b}width \u{202e}reversed
diff --git lib lib
index 1..2 160000
@@ -1 +1 @@
-Subproject commit 1111
+Subproject commit 2222
";

fn work(patch: &str) -> Work {
    let whole = patch::parse(patch);
    let heading =
        [("Reasons for review", Tone::Bold), ("the reviewer objects", Tone::Warn), ("", Tone::Plain)];
    Work {
        id: "k3fa".into(),
        title: "Retry failed uploads".into(),
        phase: Phase::Review,
        state: State::NeedsReview,
        look: Look { from: "1".into(), to: "2".into(), round: String::new() },
        heading: heading.map(|(text, tone)| (text.to_owned(), tone)).into(),
        reviewer_notes: comments::of_reviewer("src/upload.rs:11: Wait between tries.", &[&whole[0]]).0,
        whole,
        since: Since::FirstLook,
        drafts: Vec::new(),
    }
}

/// Types the keys, with a line break for Enter. Returns the requests other than those to save a comment.
fn press(review: &mut Review, keys: &str) -> Vec<Request> {
    let mut others = Vec::new();
    for key in keys.chars() {
        buffer(review, 80, 24);
        let code = if key == '\n' { KeyCode::Enter } else { KeyCode::Char(key) };
        for request in review.handle(&Input::Key(code.into())).unwrap() {
            match request {
                Request::Save { old, new } => review.page.update(|sheet| {
                    sheet.work.drafts.retain(|draft| Some(draft) != old.as_ref());
                    sheet.work.drafts.extend(new);
                }),
                other => others.push(other),
            }
        }
    }
    others
}

fn after(work: Work, keys: &str) -> Review {
    let mut tour = Tour::new("k3fa", true);
    tour.ids.push("m7qe".into());
    let mut review = Review::new(work, tour);
    press(&mut review, keys);
    review
}

fn buffer(review: &mut Review, columns: u16, rows: u16) -> Buffer {
    tests::draw(columns, rows, |frame| view::draw(frame, review))
}

fn screen(review: &mut Review) -> String {
    tests::text_of(&buffer(review, 80, 24))
}

fn cursor_line(review: &mut Review) -> String {
    screen(review).lines().find(|line| line.starts_with("| >")).unwrap().to_owned()
}

#[test]
fn at_80_by_24() {
    assert_snapshot!(screen(&mut after(work(UPLOAD), "")));
}

#[test]
fn comments_stand_below_their_lines() {
    assert_snapshot!(screen(&mut after(work(UPLOAD), "/a rule\ncKeep this.\n/= 3\ncMake it a setting")));
}

#[test]
fn odd_files_and_characters() {
    assert_snapshot!(screen(&mut after(work(ODD), "G")));
}

#[test]
fn the_changes_since_the_last_look_keep_every_comment_in_view() {
    let since = patch::parse("diff --git a a\n@@ -1 +1 @@\n-wait(1)\n+wait(2)");
    let mut review = after(Work { since: Since::Changes(since), ..work(UPLOAD) }, "w/= 3\ncWhy?\nw");
    assert_snapshot!(screen(&mut review));
}

#[test]
fn help() {
    assert_snapshot!(screen(&mut after(work(UPLOAD), "?")));
}

#[test]
fn changed_words_and_the_cursor_need_no_colour() {
    let buffer = buffer(&mut after(work(UPLOAD), "]jjj"), 80, 24);
    let with = |modifier| -> String {
        buffer
            .content
            .iter()
            .filter(|cell| cell.modifier.contains(modifier))
            .map(|cell| cell.symbol())
            .collect()
    };
    assert_eq!(with(Modifier::UNDERLINED), "13");
    assert_eq!(with(Modifier::REVERSED), ">     9 ");
    assert!(buffer.content.iter().all(|cell| cell.bg == Color::Reset));
}

#[test]
fn keys_move_to_files_hunks_and_matches() {
    for (keys, line) in [
        ("}", "━━ src/upload.rs"),
        ("{", "━━ lib"),
        ("]]", "@@ -98,2"),
        ("}}}f", "   logo.png"),
        ("fj\n", "━━ new \"name\".txt"),
        ("/tries\nn", "tries = 3"),
        ("/tries\nN", "reviewer: Wait"),
        ("/諦める\n", "↪"),
    ] {
        assert!(cursor_line(&mut after(work(&[UPLOAD, ODD].concat()), keys)).contains(line), "{keys}");
    }
}

#[test]
fn a_line_taller_than_the_screen_scrolls_to_its_end() {
    let patch = format!("diff --git a a\n@@ -0,0 +1 @@\n+{} the end", "x".repeat(5000));
    assert!(screen(&mut after(work(&patch), "    ")).contains("the end"));
}

#[test]
fn a_comment_is_edited_and_deleted_and_a_reviewers_note_adopted() {
    let mut review = after(work(UPLOAD), "/= 3\ncOne\nc, two\n/self.send\ncGone\nx/between\nc\n");
    assert_eq!(press(&mut review, "aThanks.\n"), [Request::Run(Action::Answer)]);
    assert_eq!(
        comments::answer(&review.work().drafts, |_| true),
        "Thanks.\n\nsrc/upload.rs:9: One, two\n> let tries = 3;\n\n\
         src/upload.rs:11: Wait between tries.\n> self.send(tries)"
    );
}

#[test]
fn a_capital_makes_a_search_heed_case() {
    let mut review = after(work(UPLOAD), "/client\n/Tries");
    assert!(cursor_line(&mut review).contains("impl Client"));
    assert_eq!(
        review.handle(&Input::Key(KeyCode::Enter.into())).unwrap_err().to_string(),
        "no line contains `Tries`"
    );
}

#[test]
fn only_y_lands_and_a_landed_task_is_only_read() {
    assert_eq!(press(&mut after(work(UPLOAD), ""), "l\nnly"), [Request::Run(Action::Land)]);
    let mut review = after(Work { phase: Phase::Closed, state: State::Closed, ..work(UPLOAD) }, "");
    for key in "caslrt".chars() {
        let error = review.handle(&Input::Key(KeyCode::Char(key).into())).unwrap_err();
        assert!(error.to_string().ends_with("k3fa: it is closed"), "{error}");
    }
}

#[test]
fn no_size_breaks_any_mode() {
    for keys in ["", "G", "]cword\ncmore", "/word", "l", "?"] {
        let mut review = after(work(UPLOAD), keys);
        for (columns, rows) in (0..14).flat_map(|columns| (0..9).map(move |rows| (columns, rows))) {
            assert_eq!(buffer(&mut review, columns, rows).area.area(), u32::from(columns * rows));
        }
    }
}
