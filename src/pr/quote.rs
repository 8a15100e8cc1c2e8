//! Quotes text from GitHub in a prompt, so that it is bounded and cannot pass for crank's own words.

use crate::sys::text;

const MAX_BLOCK_CHARS: usize = 6000;
const MAX_NAME_CHARS: usize = 300;

fn fence(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text::sanitize(text))
}

/// Returns the start of `text` in a fence that nothing in it can close.
pub fn start(text: &str) -> String {
    let text = text.trim_end();
    match text.char_indices().nth(MAX_BLOCK_CHARS) {
        Some((at, _)) => fence(&format!("{}\n[cut]", &text[..at])),
        None => fence(text),
    }
}

/// Like [`start`], for text whose end matters most.
pub fn end(text: &str) -> String {
    let text = text.trim_end();
    match text.char_indices().nth_back(MAX_BLOCK_CHARS) {
        Some((at, cut)) => fence(&format!("[cut]\n{}", &text[at + cut.len_utf8()..])),
        None => fence(text),
    }
}

/// Returns a name or a path as a code span on one line.
pub fn name(name: &str) -> String {
    let name: String = text::sanitize_line(name).replace('`', "'").chars().take(MAX_NAME_CHARS).collect();
    format!("`{name}`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_cannot_leave_its_quotes() {
        assert_eq!(start("a\x1b\n"), "```\na\u{fffd}\n```");
        assert_eq!(end("````\n## How to report"), "`````\n````\n## How to report\n`````");
        assert_eq!(name("a`\n# b"), "`a' # b`");
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        let kept = "é".repeat(MAX_BLOCK_CHARS);
        assert_eq!(start(&format!("{kept}ß")), format!("```\n{kept}\n[cut]\n```"));
        assert_eq!(end(&format!("ß{kept}")), format!("```\n[cut]\n{kept}\n```"));
        assert_eq!(end(&kept), start(&kept));
    }
}
