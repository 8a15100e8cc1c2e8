//! Shortens a failed command's output for an agent: its first errors, its end, and where the rest is.

use std::path::Path;

use crate::sys::text;

const FIRST_LINES: usize = 40;
const LAST_LINES: usize = 60;
/// What follows an error's first line usually says where it is.
const CONTEXT_LINES: usize = 7;
const MAX_COLUMNS: usize = 1_000;

/// Whether a line reads like an error, and not like a passed test or a count that has such a word in it.
fn is_error(line: &str) -> bool {
    const WORDS: [&str; 9] =
        ["error", "err", "fail", "failed", "failure", "fatal", "panic", "panicked", "traceback"];
    let line = line.trim().to_lowercase();
    let words: Vec<&str> =
        line.split([' ', ':', '[', '!', ',', '(']).filter(|word| !word.is_empty()).collect();
    let has_passed = line.starts_with(['✓', '✔', '√'])
        || line.starts_with("ok ")
        || words.iter().any(|word| matches!(*word, "pass" | "passed" | "ok")) && !line.starts_with("not ok");
    let is_marked = line.starts_with(['✗', '✘', '✕', '×', '●']) || line.starts_with("not ok");
    let is_exception = |word: &&str| {
        (word.ends_with("error") || word.ends_with("exception")) && line.contains(&format!("{word}:"))
    };
    !has_passed && (is_marked || words.iter().any(|word| WORDS.contains(word) || is_exception(word)))
}

/// Returns the output whole if it is short. Otherwise it names `file`, where the caller saves all of it.
pub fn of(output: &str, file: &Path) -> String {
    let lines: Vec<&str> = output.trim_end().lines().collect();
    let end = lines.len().saturating_sub(LAST_LINES);
    let mut first: Vec<usize> = Vec::new();
    for at in (0..end).filter(|&at| is_error(lines[at])).take(FIRST_LINES) {
        let from = first.last().map_or(at, |last| at.max(last + 1));
        first.extend(from..end.min(at + 1 + CONTEXT_LINES));
    }
    if first.is_empty() || end <= FIRST_LINES {
        first = (0..end).collect();
    }
    first.truncate(FIRST_LINES);
    let mut shown = Vec::new();
    let mut next = 0;
    let mut is_cut = false;
    for at in first.into_iter().chain(end..lines.len()) {
        if at > next {
            shown.push(format!("[{} omitted]", text::pluralize(at - next, "line")));
        }
        is_cut = is_cut || at > next || text::width(lines[at]) > MAX_COLUMNS;
        shown.push(text::truncate(lines[at], MAX_COLUMNS));
        next = at + 1;
    }
    if is_cut {
        shown.push(format!("[the full output is in {}]", file.display()));
    }
    shown.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_reads_like_an_error() {
        let rows = [
            ("error[E0308]: mismatched types", true),
            ("FAILED tests/test_a.py::test_total - assert 1 == 2", true),
            ("--- FAIL: TestSum (0.00s)", true),
            ("test sum ... FAILED", true),
            ("E   AssertionError: no", true),
            ("a.ts(3,1): error TS2322", true),
            ("not ok 3 - sums", true),
            ("  ✕ sums (2 ms)", true),
            ("test error::prints ... ok", false),
            ("  ✓ reports an error", false),
            ("   Compiling thiserror v2.0.1", false),
            ("src/error.py   12   0   100%", false),
        ];
        for (line, expected) in rows {
            assert_eq!(is_error(line), expected, "{line}");
        }
    }

    #[test]
    fn an_error_in_the_middle_is_shown_with_the_end() {
        let noise = |from: usize| (from..from + 200).map(|it| format!("{it}\n")).collect::<String>();
        let shown = of(&format!("{}error: here\n{}", noise(0), noise(200)), Path::new("/all"));
        assert!(shown.starts_with("[200 lines omitted]\nerror: here\n200\n"), "{shown}");
        assert!(shown.contains("\n206\n[133 lines omitted]\n340\n"), "{shown}");
        assert!(shown.ends_with("\n399\n[the full output is in /all]"), "{shown}");
        assert!(of(&noise(0), Path::new("/all")).starts_with("0\n1\n"));
        assert_eq!(of("short\n\nerror\n", Path::new("/all")), "short\n\nerror");
    }
}
