//! Rewrites frontmatter that only a YAML parser can read, such as a flow mapping, with one key on each line.

use super::frontmatter::Fenced;
use super::{Document, values, yaml};
use crate::sys::encoding;

/// Returns the whole text with its frontmatter rewritten, if that is needed and is a valid YAML mapping.
pub fn rewrite(text: &str) -> Option<String> {
    let fenced = Fenced::find(text).ok()?.filter(Fenced::needs_yaml)?;
    let source = fenced.lines.iter().flat_map(|&(_, line)| [line, "\n"]).collect::<String>();
    let fields = yaml::fields(&source)?;
    // The parser drops comments, so they move to the top.
    let comments = fenced.lines.iter().map(|(_, line)| values::split_comment(line).1.trim());
    let comments = comments.filter(|comment| !comment.is_empty()).map(str::to_owned);
    let end = encoding::line_end(text);
    let lines: Vec<&str> = encoding::lines(text).collect();
    let first = fenced.closing - fenced.lines.len();
    let inside: String = comments.chain(fields).map(|line| line + end).collect();
    Some([lines[..first].concat(), inside, lines[fenced.closing..].concat()].concat())
}

impl Document {
    /// Makes the frontmatter editable by lines. It leaves ordinary frontmatter as it is.
    pub(super) fn use_block_style(&mut self) {
        if let Some(text) = rewrite(&self.text) {
            self.text = text;
        }
    }
}
