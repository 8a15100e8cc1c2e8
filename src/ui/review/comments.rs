//! Ties comments to lines: it follows a line that has moved, reads a reviewer's notes, and words the answer.

use super::patch::{File, Line};
use crate::store::reviews::{Comment, QuotedLine, Spot};
use crate::sys::text;

/// A minified line would fill the answer.
const QUOTED_COLUMNS: usize = 200;

fn lines_of<'f>(files: &'f [File], path: &'f str) -> impl Iterator<Item = &'f Line> {
    files.iter().filter(move |file| file.path == path).flat_map(|file| &file.lines)
}

/// Returns whether these files show the spot.
pub fn is_in(files: &[File], spot: &Spot) -> bool {
    match &spot.line {
        Some(quoted) => lines_of(files, &spot.path).any(|line| line.is(quoted)),
        None => files.iter().any(|file| file.path == spot.path),
    }
}

/// Moves the spot to the nearest line with its code. A blank line or a lone bracket could be any other, so it stays.
pub fn follow(files: &[File], spot: &mut Spot) {
    let Some(quoted) = spot.line.as_mut().filter(|it| it.code.contains(char::is_alphanumeric)) else {
        return;
    };
    let places = lines_of(files, &spot.path).filter(|line| line.text == quoted.code).filter_map(Line::place);
    let numbers = places.filter(|(_, is_removed)| *is_removed == quoted.is_removed).map(|(number, _)| number);
    quoted.number = numbers.min_by_key(|number| number.abs_diff(quoted.number)).unwrap_or(quoted.number);
}

/// Returns `path:line`, and says if the line is a removed one.
pub fn label(spot: &Spot) -> String {
    let path = text::sanitize_line(&spot.path);
    match spot.line {
        Some(QuotedLine { number, is_removed: true, .. }) => format!("{path}:{number} (a removed line)"),
        Some(QuotedLine { number, .. }) => format!("{path}:{number}"),
        None => path.into_owned(),
    }
}

/// Returns the spot's code, as a quotation.
pub fn quote(spot: &Spot) -> Option<String> {
    let code = spot.line.as_ref()?.code.trim();
    Some(format!("> {}", text::truncate(code, QUOTED_COLUMNS)).trim_end().to_owned())
}

/// Words the comments as one answer: the general one first, and then the others by path and line.
pub fn answer(comments: &[Comment], is_current: impl Fn(&Spot) -> bool) -> String {
    let mut sorted: Vec<&Comment> = comments.iter().collect();
    sorted.sort_by_key(|it| {
        it.spot.as_ref().map(|spot| (&spot.path, spot.line.as_ref().map(|line| line.number)))
    });
    let paragraph = |comment: &Comment| {
        let Some(spot) = &comment.spot else { return comment.text.clone() };
        let remark = if is_current(spot) { "" } else { " (it has changed since this comment)" };
        let quote = quote(spot).map(|quote| format!("\n{quote}")).unwrap_or_default();
        format!("{}{remark}: {}{quote}", label(spot), comment.text)
    };
    sorted.into_iter().map(paragraph).collect::<Vec<_>>().join("\n\n")
}

/// Reads one note of the form `path:line: text`, allowing for a list marker, backticks, a column or a range.
fn parse_note(note: &str, file: &File) -> Option<Comment> {
    let start = note.trim_start_matches(['-', '*', '`', ' ']);
    let rest =
        [note, start, start.trim_start_matches("./")].iter().find_map(|it| it.strip_prefix(&file.path))?;
    let rest = rest.strip_prefix(':')?;
    let number: usize = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    let words = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "-:`*".contains(c)).trim();
    let line = file.lines.iter().find(|line| line.place() == Some((number, false))).and_then(Line::quoted);
    // The diff may not show that line, so the note goes to the file.
    let text = if line.is_some() { words.to_owned() } else { format!("line {number}: {words}") };
    Some(Comment { spot: Some(Spot { path: file.path.clone(), line }), text })
}

/// Splits a reviewer's notes into those that name a line of one of `files`, and the rest.
pub fn of_reviewer(notes: &str, files: &[&File]) -> (Vec<Comment>, String) {
    let mut comments = Vec::new();
    let mut rest = Vec::new();
    for note in notes.lines() {
        match files.iter().find_map(|file| parse_note(note, file)) {
            Some(comment) => comments.push(comment),
            None => rest.push(note),
        }
    }
    (comments, rest.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::review::patch;

    fn files() -> Vec<File> {
        patch::parse("diff --git a b.rs a b.rs\n@@ -7,2 +7,4 @@\n-old\n+new\n+}\n+new\n same")
    }

    fn spot(number: usize, is_removed: bool, code: &str) -> Spot {
        Spot { path: "a b.rs".into(), line: Some(QuotedLine { number, is_removed, code: code.into() }) }
    }

    #[test]
    fn a_comment_follows_its_line() {
        for (number, is_removed, code, moved) in [
            (1, false, "new", 7),
            (30, false, "new", 9),
            (1, true, "old", 7),
            (1, false, "old", 1),
            (1, false, "}", 1),
        ] {
            let mut followed = spot(number, is_removed, code);
            follow(&files(), &mut followed);
            assert_eq!(followed, spot(moved, is_removed, code));
        }
    }

    #[test]
    fn a_reviewers_notes_go_to_their_lines() {
        let notes =
            "a b.rs:7: one\n- `./a b.rs:10-12`: 2 of them\na b.rs:99: far\nc.rs:1: other\nIn general.";
        let (comments, rest) = of_reviewer(notes, &[&files()[0]]);
        let expected = "a b.rs: line 99: far\n\na b.rs:7: one\n> new\n\na b.rs:10: 2 of them\n> same";
        assert_eq!(answer(&comments, |_| true), expected);
        assert_eq!(rest, "c.rs:1: other\nIn general.");
    }

    #[test]
    fn the_answer_quotes_each_line_and_loses_none() {
        let spots = [Some(spot(9, false, "\tgone\x1b[2J\r")), Some(spot(7, true, "old")), None];
        let comments = spots.map(|spot| Comment { spot, text: "Why?".into() });
        assert_eq!(
            answer(&comments, |spot| is_in(&files(), spot)),
            "Why?\n\na b.rs:7 (a removed line): Why?\n> old\n\n\
             a b.rs:9 (it has changed since this comment): Why?\n> gone\u{fffd}[2J"
        );
    }
}
