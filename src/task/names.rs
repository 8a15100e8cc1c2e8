//! Decides which file names in `.crank/` are tasks.

use super::Problem;

pub const EXTENSION: &str = ".md";
const NOT_TASKS: [&str; 3] = ["README", "AGENTS", "CLAUDE"];
/// Common mistakes for the extension, matched in any case.
const NEAR_EXTENSIONS: [&str; 5] = [".md", ".markdown", ".mdown", ".md.txt", ".md "];

pub fn is_id(id: &str) -> bool {
    !id.is_empty()
        && !id.starts_with('.')
        && !id.bytes().any(|byte| byte == b'/' || byte == 0)
        && !NOT_TASKS.iter().any(|name| name.eq_ignore_ascii_case(id))
}

/// Refuses control characters, because ids are printed one per line and between tabs.
pub fn unprintable(id: &str) -> Option<Problem> {
    id.contains(char::is_control)
        .then(|| Problem::whole_file("the file's name contains a control character; rename it"))
}

/// Detects a nearly correct extension. Such a file is listed as invalid, under its whole name.
pub fn misnamed(name: &str) -> Option<Problem> {
    let stem = NEAR_EXTENSIONS.iter().find_map(|extension| {
        let (stem, end) = name.split_at_checked(name.len().checked_sub(extension.len())?)?;
        (end.eq_ignore_ascii_case(extension) && end != EXTENSION && is_id(stem)).then_some(stem)
    })?;
    Some(Problem::whole_file(format!("a task file must end in `.md`; rename it to `{stem}.md`")))
}

/// Extracts the id from a dependency, which may also be written as a file name or a wiki link.
pub fn id_meant_by(reference: &str) -> &str {
    let name = reference.trim_start_matches('[').trim_end_matches(']');
    let is_link = reference.starts_with('[') && reference.ends_with(']');
    let name = if is_link { name } else { reference }.trim();
    let name =
        ["./", ".crank/", "archive/"].iter().fold(name, |name, dir| name.strip_prefix(dir).unwrap_or(name));
    name.strip_suffix(EXTENSION).unwrap_or(name)
}
