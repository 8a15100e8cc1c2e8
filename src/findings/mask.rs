//! Blanks out comments and the insides of strings, so that patterns see only code. Offsets do not move.

/// How one kind of string or block comment is written.
pub struct Span {
    pub open: &'static str,
    pub close: &'static str,
    pub has_escapes: bool,
    pub spans_lines: bool,
}

pub struct Syntax {
    pub line_comment: &'static str,
    /// Starts a comment that the compiler obeys.
    pub directive: Option<&'static str>,
    pub block_comment: Option<Span>,
    /// A longer opener comes before its own prefix.
    pub strings: &'static [Span],
    pub has_regex_literals: bool,
    pub has_heredocs: bool,
}

pub const fn one_line(quote: &'static str) -> Span {
    Span { open: quote, close: quote, has_escapes: true, spans_lines: false }
}

pub const fn long(quote: &'static str) -> Span {
    Span { spans_lines: true, ..one_line(quote) }
}

pub const fn raw(open: &'static str, close: &'static str) -> Span {
    Span { open, close, has_escapes: false, spans_lines: true }
}

/// The search for a heredoc's end may read all the rest, so it may fail only this often.
const MAX_FALSE_HEREDOCS: usize = 100;

impl Span {
    /// Returns where its closer starts, if it opens at `at`. One that is left open on its line is no span.
    fn close_from(&self, bytes: &[u8], at: usize) -> Option<usize> {
        if bytes[at] != self.open.as_bytes()[0] || !bytes[at..].starts_with(self.open.as_bytes()) {
            return None;
        }
        let mut end = at + self.open.len();
        while end < bytes.len() && !bytes[end..].starts_with(self.close.as_bytes()) {
            if bytes[end] == b'\n' && !self.spans_lines {
                return None;
            }
            end += if self.has_escapes && bytes[end] == b'\\' { 2 } else { 1 };
        }
        Some(end.min(bytes.len()))
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn line_end(bytes: &[u8], at: usize) -> usize {
    bytes[at..].iter().position(|&byte| byte == b'\n').map_or(bytes.len(), |length| at + length)
}

fn heredoc_tag(rest: &[u8]) -> Option<&[u8]> {
    let rest = rest.strip_prefix(b"<<")?;
    let tag = &rest[rest.iter().position(|byte| !b"-~ '\"\\".contains(byte))?..];
    let tag = &tag[..tag.iter().take_while(|&&byte| is_word(byte) || byte == b'!').count()];
    // Ruby appends to a list with `list << item`.
    let is_append = rest.starts_with(b" ") && tag.first()?.is_ascii_lowercase();
    (!tag.is_empty() && !is_append).then_some(tag)
}

fn heredoc_end(bytes: &[u8], mut at: usize, tag: &[u8]) -> Option<usize> {
    while at < bytes.len() {
        let end = line_end(bytes, at + 1);
        if bytes[at..end].trim_ascii() == tag {
            return Some(end);
        }
        at = end;
    }
    None
}

impl Syntax {
    /// Returns where the comment that starts at `at` ends.
    fn comment_end(&self, bytes: &[u8], at: usize) -> Option<usize> {
        // In a shell `$#` and `a#b` start no comment.
        let is_glued =
            bytes[at] == b'#' && self.has_heredocs && at > 0 && !bytes[at - 1].is_ascii_whitespace();
        let starts = |text: &str| bytes[at..].starts_with(text.as_bytes());
        if starts(self.line_comment) && !is_glued && !self.directive.is_some_and(starts) {
            return Some(line_end(bytes, at));
        }
        let block = self.block_comment.as_ref()?;
        Some(bytes.len().min(block.close_from(bytes, at)? + block.close.len()))
    }

    /// Returns the string that starts at `at`, and where its closer starts. `last` is the code before it.
    fn string_at(&self, bytes: &[u8], at: usize, last: u8) -> Option<(&Span, usize)> {
        const REGEX: Span = one_line("/");
        let regex = (self.has_regex_literals && b"(,=:[!&|?{;~".contains(&last)).then_some(&REGEX);
        self.strings.iter().chain(regex).find_map(|span| Some((span, span.close_from(bytes, at)?)))
    }

    pub fn mask(&self, text: &str) -> String {
        let bytes = text.as_bytes();
        let mut masked = bytes.to_vec();
        let mut blank = |from: usize, to: usize| {
            masked[from..to].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        };
        let mut heredoc = None;
        let mut false_heredocs = 0;
        let mut last = b';';
        let mut at = 0;
        while let Some(&byte) = bytes.get(at) {
            // Only Rust's `r"` starts with a letter.
            if byte == b' ' || (is_word(byte) && byte != b'r') {
                at += 1;
            } else if let Some(tag) = heredoc.take_if(|_| byte == b'\n') {
                let end = heredoc_end(bytes, at, tag);
                false_heredocs += usize::from(end.is_none());
                blank(at, end.unwrap_or(at));
                at = end.unwrap_or(at);
            } else if let Some(end) = self.comment_end(bytes, at) {
                blank(at, end);
                at = end;
                continue;
            } else if let Some((span, end)) = self.string_at(bytes, at, last) {
                blank(at + span.open.len(), end);
                at = end + span.close.len();
            } else {
                if self.has_heredocs && false_heredocs < MAX_FALSE_HEREDOCS {
                    heredoc = heredoc.or(heredoc_tag(&bytes[at..]));
                }
                at += if byte == b'\\' { 2 } else { 1 };
            }
            if !byte.is_ascii_whitespace() {
                last = byte;
            }
        }
        String::from_utf8_lossy(&masked).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use crate::findings::languages;

    #[test]
    fn only_code_is_left() {
        let rows = [
            ("a.py", "a('no') # no\n'''\nno\n''' + yes"),
            ("a.js", "a(/no'`/, `\nno`) /* no */ / yes // no"),
            ("a.rs", "fn a<'a>() { ('\"', r#\"no\"no\"#, r\"no\\\", yes) }"),
            ("a.go", "//go:build yes\n// no\nvar a = `no\\`"),
            ("A.java", "a(\"\"\"\nno\n\"\"\", '\"', yes, \"no\")"),
            ("a.rb", "=begin\nno\n=end\na(<<~TEXT)\n  no\n  TEXT\nb << C\nyes"),
            ("a.bats", "a <<!\nno'no\n!\nb <<end\nno\nend\nyes"),
            ("a.rb", "list << item\nyes\nitem"),
            ("a.sh", "cat <<'END'\nno\nEND\necho $# \\' yes 'é\nno' # no"),
        ];
        for (path, text) in rows {
            let masked = languages::of(path).unwrap().syntax.mask(text);
            assert!(masked.contains("yes") && !masked.contains("no"), "{path}: {masked}");
        }
    }

    proptest::proptest! {
        #[test]
        fn offsets_do_not_move(text in r#"([é\\"'`/*#<\n r=(]|<<A|\nA\n){0,40}"#) {
            for language in &languages::LANGUAGES {
                assert_eq!(language.syntax.mask(&text).len(), text.len());
            }
        }
    }
}
