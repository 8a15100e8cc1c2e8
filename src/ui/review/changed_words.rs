//! Finds the words in which a changed line differs from the line that it replaces.

use std::ops::Range;

use similar::{Algorithm, DiffTag};
use unicode_width::UnicodeWidthChar;

/// Comparing more words than this could hold up a key, so all between the first and the last difference is marked.
const MAX_WORDS: usize = 400;

/// Splits into names and numbers, runs of white space, and single other characters.
fn words(line: &str) -> Vec<&str> {
    // Chinese and Japanese have no spaces between words.
    let is_letter = |c: char| c == '_' || (c.is_alphanumeric() && c.width() != Some(2));
    let mut words = Vec::new();
    let mut rest = line;
    while let Some(first) = rest.chars().next() {
        let is_same_word =
            |c: char| (is_letter(first) && is_letter(c)) || (first.is_whitespace() && c.is_whitespace());
        let length = rest.find(|c| !is_same_word(c)).unwrap_or(rest.len()).max(first.len_utf8());
        words.push(&rest[..length]);
        rest = &rest[length..];
    }
    words
}

/// Returns the ranges of `own` that `other` lacks.
fn differing(own: &[&str], other: &[&str]) -> Vec<Range<usize>> {
    let start = own.iter().zip(other).take_while(|(one, two)| one == two).count();
    let (own, other) = (&own[start..], &other[start..]);
    let tail = own.iter().rev().zip(other.iter().rev()).take_while(|(one, two)| one == two).count();
    let (own, other) = (&own[..own.len() - tail], &other[..other.len() - tail]);
    let mut ranges = Vec::new();
    if own.len() + other.len() > MAX_WORDS {
        ranges.push(0..own.len());
    } else {
        let steps = similar::capture_diff_slices(Algorithm::Myers, own, other);
        ranges.extend(steps.iter().filter(|step| step.tag() != DiffTag::Equal).map(|step| step.old_range()));
    }
    ranges.retain(|range| !range.is_empty());
    ranges.into_iter().map(|range| start + range.start..start + range.end).collect()
}

/// Returns the bytes of `line` that differ from the most similar of `counterparts`.
/// A line that resembles none of them is new as a whole, and gets no marks.
pub fn find<'t>(line: &str, counterparts: impl Iterator<Item = &'t str>) -> Vec<Range<usize>> {
    let own = words(line);
    let mut offsets = vec![0];
    offsets.extend(own.iter().scan(0, |end, word| {
        *end += word.len();
        Some(*end)
    }));
    // Shared indentation makes no two lines alike.
    let weight = |text: &str| text.bytes().filter(|byte| !byte.is_ascii_whitespace()).count();
    let compare = |other: &str| {
        let ranges = differing(&own, &words(other));
        let ranges: Vec<_> =
            ranges.into_iter().map(|range| offsets[range.start]..offsets[range.end]).collect();
        let shared = weight(line) - ranges.iter().map(|range| weight(&line[range.clone()])).sum::<usize>();
        let percent = (200 * shared).checked_div(weight(line) + weight(other)).unwrap_or(100);
        (percent, ranges)
    };
    let best =
        counterparts.map(compare).filter(|(percent, _)| *percent >= 40).max_by_key(|(percent, _)| *percent);
    best.map(|(_, ranges)| ranges).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_words_that_differ_are_marked() {
        let cases: [(&str, &[&str], &[&str]); 7] = [
            ("let tries = 5; // max", &["let tries = 3; // min"], &["5", "max"]),
            ("send(file, retry)", &["close()", "send(file)", "x"], &[", retry"]),
            ("send(file)", &["send(file, retry)"], &[]),
            ("    all new", &["    nothing shared"], &[]),
            ("\tsame\r", &["    same"], &["\t", "\r"]),
            ("検索を速く", &["検索を遅く"], &["速"]),
            ("alone", &[], &[]),
        ];
        for (line, counterparts, marked) in cases {
            let ranges = super::find(line, counterparts.iter().copied());
            assert_eq!(ranges.into_iter().map(|range| &line[range]).collect::<Vec<_>>(), marked, "{line}");
        }
    }
}
