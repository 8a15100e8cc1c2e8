//! Reads a change from git, as files with numbered lines.

use std::ops::Range;

use anyhow::Result;

use crate::store::reviews::QuotedLine;
use crate::sys::git::Git;
use crate::worktree::diff::Change;

/// In a long run of changed lines, a line is compared with those up to this far from its own place.
const PAIRING_DISTANCE: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The `@@` line that begins a hunk.
    Hunk,
    Same {
        old: usize,
        new: usize,
    },
    Removed {
        old: usize,
    },
    Added {
        new: usize,
    },
    /// git's remark that the line above has no line break.
    NoNewline,
}

#[derive(Clone, Debug)]
pub struct Line {
    pub kind: Kind,
    pub text: String,
    /// The lines of the other side of which this one may be an edit.
    pub counterparts: Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct File {
    pub path: String,
    /// What its lines do not show, such as `binary` or `renamed from a`.
    pub remarks: Vec<String>,
    pub lines: Vec<Line>,
    pub added: usize,
    pub removed: usize,
    /// Its highest line number.
    pub last_number: usize,
}

impl Line {
    /// Returns its number and whether it is removed, unless it is no line of the file.
    pub fn place(&self) -> Option<(usize, bool)> {
        match self.kind {
            Kind::Same { new, .. } | Kind::Added { new } => Some((new, false)),
            Kind::Removed { old } => Some((old, true)),
            Kind::Hunk | Kind::NoNewline => None,
        }
    }

    pub fn quoted(&self) -> Option<QuotedLine> {
        self.place().map(|(number, is_removed)| QuotedLine { number, is_removed, code: self.text.clone() })
    }

    pub fn is(&self, quoted: &QuotedLine) -> bool {
        self.place() == Some((quoted.number, quoted.is_removed)) && self.text == quoted.code
    }
}

pub fn read(git: &Git, change: &Change) -> Result<Vec<File>> {
    let command = ["diff-tree", "-p", "-M", "--no-prefix", "--no-ext-diff", "--no-textconv"];
    let rest = ["--submodule=short", "--ignore-submodules=none", &change.from, &change.to, "--"];
    Ok(parse(&git.run(&[&command[..], &rest].concat())?))
}

/// Parses a patch whose paths have no prefix.
pub fn parse(patch: &str) -> Vec<File> {
    let mut files: Vec<File> = Vec::new();
    let mut next_numbers = (0, 0);
    // Not `lines`, which would drop a carriage return.
    for line in patch.split_terminator('\n') {
        match (line.strip_prefix("diff --git "), files.last_mut()) {
            // The path is given twice, unless a `rename to` follows.
            (Some(paths), _) => {
                let path = unquote(paths.get(..paths.len() / 2).unwrap_or(paths));
                files.push(File { path, ..File::default() });
            }
            (None, Some(file)) if file.lines.is_empty() && !line.starts_with("@@") => file.read_header(line),
            (None, Some(file)) => file.read_line(line, &mut next_numbers),
            (None, None) => {}
        }
    }
    files.iter_mut().for_each(File::pair_lines);
    files
}

/// Undoes git's quoting of an unusual path.
fn unquote(path: &str) -> String {
    let Some(inner) = path.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return path.to_owned();
    };
    let mut rest = inner.bytes();
    let mut bytes = Vec::new();
    while let Some(byte) = rest.next() {
        bytes.push(match (byte == b'\\').then(|| rest.next()).flatten() {
            None => byte,
            Some(first @ b'0'..=b'3') => {
                rest.by_ref().take(2).fold(first & 7, |sum, digit| (sum << 3) | (digit & 7))
            }
            // These letters stand for the codes from 7 on.
            Some(letter) => b"abtnvfr".iter().position(|&it| it == letter).map_or(letter, |at| 7 + at as u8),
        });
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn kind_of_mode(mode: &str) -> &'static str {
    match mode {
        "100755" => "executable",
        "120000" => "symbolic link",
        "160000" => "submodule",
        _ => "file",
    }
}

impl File {
    fn read_header(&mut self, line: &str) {
        let mode = line.rsplit(' ').next().unwrap_or_default();
        let remark = match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["rename", "to", path] => return self.path = unquote(path),
            ["rename", "from", path] => format!("renamed from {}", unquote(path)),
            ["new", "file", _] => format!("new {}", kind_of_mode(mode)),
            ["deleted", "file", _] => format!("deleted {}", kind_of_mode(mode)),
            ["new", "mode", "100755"] => "now executable".to_owned(),
            ["new", "mode", _] => "no longer executable".to_owned(),
            ["index", _, "120000" | "160000"] => kind_of_mode(mode).to_owned(),
            ["Binary", ..] => "binary, not shown".to_owned(),
            _ => return,
        };
        self.remarks.push(remark);
    }

    fn read_line(&mut self, line: &str, (old, new): &mut (usize, usize)) {
        let take = |number: &mut usize| std::mem::replace(number, *number + 1);
        let kind = match line.as_bytes().first() {
            Some(b'@') => {
                let start = |at| line.split(' ').nth(at)?.get(1..)?.split(',').next()?.parse().ok();
                (*old, *new) = (start(1).unwrap_or(0), start(2).unwrap_or(0));
                Kind::Hunk
            }
            Some(b'\\') => Kind::NoNewline,
            Some(b'-') => Kind::Removed { old: take(old) },
            Some(b'+') => Kind::Added { new: take(new) },
            _ => Kind::Same { old: take(old), new: take(new) },
        };
        self.added += usize::from(matches!(kind, Kind::Added { .. }));
        self.removed += usize::from(matches!(kind, Kind::Removed { .. }));
        self.last_number = (*old).max(*new).saturating_sub(1);
        let text = if kind == Kind::Hunk { line } else { line.get(1..).unwrap_or_default() };
        self.lines.push(Line { kind, text: text.to_owned(), counterparts: 0..0 });
    }

    /// Gives the lines of each removed run their counterparts in the added run that follows, and the other way round.
    fn pair_lines(&mut self) {
        let mut at = 0;
        while at < self.lines.len() {
            let run = |start: usize, belongs: fn(Kind) -> bool| {
                start..start + self.lines[start..].iter().take_while(|line| belongs(line.kind)).count()
            };
            let removed = run(at, |kind| matches!(kind, Kind::Removed { .. }));
            let remark = run(removed.end, |kind| kind == Kind::NoNewline);
            let added = run(remark.end, |kind| matches!(kind, Kind::Added { .. }));
            let distance = if removed.len() == added.len() { 0 } else { PAIRING_DISTANCE };
            for (own, other) in [(&removed, &added), (&added, &removed)] {
                for (place, line) in self.lines[own.clone()].iter_mut().enumerate() {
                    let within = |place: usize| (other.start + place).min(other.end);
                    line.counterparts = within(place.saturating_sub(distance))..within(place + distance + 1);
                }
            }
            at = added.end.max(at + 1);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn quoted_paths_are_read_back() {
        for (quoted, path) in [
            ("a b", "a b"),
            (r#""say \"hi\"\\""#, r#"say "hi"\"#),
            (r#""\346\244\234\tx\n""#, "検\tx\n"),
            (r#""\377""#, "\u{fffd}"),
        ] {
            assert_eq!(super::unquote(quoted), path);
        }
    }
}
