//! Edits a task file in place. Each edit changes only its own lines, and keeps every other byte.
//! The exception is a field that `block_style` has to rewrite first.

use std::ops::Range;

use super::field::{Field, margin};
use super::values::{self, ListItem};
use super::{Document, Problem, Status, frontmatter::Frontmatter, yaml};
use crate::sys::clock::Time;
use crate::sys::encoding::{self, without_end};
use crate::words::{Supervision, same_word};

const DEPENDS_ON: &str = "depends_on";
const LIST_KEYS: [&str; 4] = [DEPENDS_ON, "labels", "touches", "allow"];

/// Lines to replace, and what to put there.
type Change = (Range<usize>, Vec<String>);

/// Gives a field a new value, keeping the spelling of its key and its comment.
fn rewritten(field: &Field, value: &str) -> Change {
    let comment = if same_word(field.key, "title") { "" } else { values::split_comment(field.inline).1 };
    let gap = if comment.starts_with('#') { " " } else { "" };
    (field.lines(), vec![format!("{} {value}{gap}{}", field.head, comment.trim_end())])
}

impl Document {
    /// Applies `changes`, which must be sorted by line.
    fn apply(&mut self, changes: Vec<Change>) {
        let old: Vec<&str> = encoding::lines(&self.text).collect();
        let mut text = String::with_capacity(self.text.len());
        let mut copied = 0;
        for (lines, new) in changes {
            let own_end = old[lines.clone()].last().map(|line| &line[without_end(line).len()..]);
            text.extend(old[copied..lines.start].iter().copied());
            text.extend(
                new.iter().flat_map(|line| [line, own_end.unwrap_or(encoding::line_end(&self.text))]),
            );
            copied = lines.end;
        }
        text.extend(old[copied..].iter().copied());
        self.text = text;
    }

    /// Sets a key to a value that is YAML already.
    fn set_raw(&mut self, key: &str, value: &str) -> Result<(), Problem> {
        self.use_block_style()?;
        let front = Frontmatter::of(&self.text)?;
        let mut changes: Vec<Change> = front.named(key).map(|field| rewritten(field, value)).collect();
        if changes.is_empty() {
            let margin = front.fields.last().map_or("", |field| margin(field.head));
            let line = format!("{margin}{key}: {value}");
            changes.push(match front.closing {
                Some(closing) => (closing..closing, vec![line]),
                None => (0..0, vec!["---".into(), line, "---".into()]),
            });
        }
        self.apply(changes);
        Ok(())
    }

    /// Sets any key from typed text. Commas separate list items, and a blank value removes the key.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), Problem> {
        let is = |name: &str| same_word(key, name);
        let is_key_char = |c: char| c.is_alphanumeric() || "_-".contains(c);
        if key.is_empty() || key.starts_with('-') || !key.chars().all(is_key_char) {
            let cause = format!("`{key}` is not a valid key: use letters, digits, `_` and `-`");
            return Err(Problem::whole_file(cause));
        }
        self.use_block_style()?;
        // `coding_agent` overrides its synonym, so setting only that would change nothing.
        if is("agent") && Frontmatter::of(&self.text)?.named("coding_agent").next().is_some() {
            return self.set("coding_agent", value);
        }
        if value.trim().is_empty() {
            return self.remove(key);
        }
        let raw = if LIST_KEYS.into_iter().any(is) {
            let inline = &value.replace(['\n', '\r'], " ");
            let list = Field { key, head: "", inline, below: Vec::new(), start: 0 };
            let items = if is("labels") { list.items() } else { list.unspaced_items() };
            let items = items.map_err(|problem| Problem::whole_file(problem.cause))?;
            if is("allow") {
                super::parse::finding_kinds(&list).map_err(|problem| Problem::whole_file(problem.cause))?;
            }
            let is_map = |item: &ListItem| is(DEPENDS_ON) && item.raw.starts_with('{');
            let to_yaml = |item: ListItem| if is_map(&item) { item.raw } else { yaml::scalar(&item.text()) };
            yaml::raw_list(items.into_iter().map(to_yaml))
        } else if is("priority") {
            value.parse::<super::Priority>().map_err(Problem::whole_file)?.to_string()
        } else if is("status") {
            value.parse::<Status>().map_err(Problem::whole_file)?.to_string()
        } else if is("supervision") {
            value.parse::<Supervision>().map_err(Problem::whole_file)?.to_string()
        } else if is("created") && Time::parse(value).is_some() {
            value.to_owned()
        } else {
            yaml::scalar(value)
        };
        self.set_raw(key, &raw)
    }

    pub fn remove(&mut self, key: &str) -> Result<(), Problem> {
        self.use_block_style()?;
        let front = Frontmatter::of(&self.text)?;
        self.apply(front.named(key).map(|field| (field.lines(), Vec::new())).collect());
        Ok(())
    }

    /// Sets the status, and sets or removes the `closed` time to match.
    pub fn set_status(&mut self, status: Status) -> Result<(), Problem> {
        self.set_raw("status", status.word())?;
        if status == Status::Closed {
            self.set_raw("closed", &Time::now().rfc3339())
        } else {
            self.remove("closed")
        }
    }

    /// Adds lines at the end of the body, after a blank one.
    pub fn append(&mut self, text: &str) {
        let end = encoding::line_end(&self.text).to_owned();
        let had_none = Frontmatter::of(&self.text).is_ok_and(|front| front.closing.is_none());
        if !self.text.is_empty() && without_end(&self.text) == self.text {
            self.text += &end;
        }
        self.text += &end;
        self.text += &encoding::with_line_ends(text, &end);
        // The new text must not be mistaken for frontmatter or for stray settings.
        if had_none && !Frontmatter::of(&self.text).is_ok_and(|front| front.closing.is_none()) {
            self.apply(vec![(0..0, vec!["---".into(), "---".into()])]);
        }
    }

    pub fn add_dependency(&mut self, id: &str) -> Result<(), Problem> {
        self.use_block_style()?;
        let front = Frontmatter::of(&self.text)?;
        let new = yaml::scalar(id);
        let mut changes = Vec::new();
        for field in front.named(DEPENDS_ON) {
            if field.is_block_list()
                && let Some((_, first)) = field.content_below().next()
            {
                let end = field.lines().end;
                changes.push((end..end, vec![format!("{}- {new}", margin(first))]));
            } else {
                let items = field.items()?.into_iter().map(|item| item.raw).chain([new.clone()]);
                changes.push(rewritten(field, &yaml::raw_list(items)));
            }
        }
        if changes.is_empty() {
            return self.set_raw(DEPENDS_ON, &yaml::list(&[id]));
        }
        self.apply(changes);
        Ok(())
    }

    pub fn remove_dependency(&mut self, id: &str) -> Result<(), Problem> {
        self.use_block_style()?;
        let mut changes = Vec::new();
        for field in Frontmatter::of(&self.text)?.named(DEPENDS_ON) {
            let is_target =
                |item: &ListItem| item.dependency().is_ok_and(|(named, blocks)| blocks && named == id);
            let (removed, kept): (Vec<_>, Vec<_>) = field.items()?.into_iter().partition(is_target);
            if field.is_block_list() && !kept.is_empty() {
                changes.extend(removed.into_iter().map(|item| (item.lines, Vec::new())));
            } else if !removed.is_empty() {
                changes.push(rewritten(field, &yaml::raw_list(kept.into_iter().map(|item| item.raw))));
            }
        }
        self.apply(changes);
        Ok(())
    }

    /// Rewrites the old key `autopilot` as `supervision`. Returns the new value, if the key was there.
    pub fn migrate(&mut self) -> Result<Option<Supervision>, Problem> {
        self.use_block_style()?;
        let front = Frontmatter::of(&self.text)?;
        let stated = front.named("supervision").next().map(Field::text).transpose()?.flatten();
        let mut changes = Vec::new();
        let mut result = None;
        for field in front.named("autopilot") {
            let supervision = match field.text()?.map(|text| text.to_lowercase()).as_deref() {
                Some("true" | "yes" | "on") => Supervision::Unsupervised,
                Some("false" | "no" | "off") | None => Supervision::Supervised,
                Some(other) => {
                    return Err(field.problem(format!("`autopilot: {other}` is neither true nor false")));
                }
            };
            let contradicted = stated.as_ref().is_some_and(|stated| !same_word(stated, supervision.word()));
            if contradicted || result.is_some_and(|earlier| earlier != supervision) {
                return Err(field.problem("`autopilot` contradicts another line; keep the one you mean"));
            }
            result = Some(supervision);
            let head = format!("{}supervision:", margin(field.head));
            changes.push(match stated {
                Some(_) => (field.lines(), Vec::new()),
                None => rewritten(&Field { head: &head, ..field.clone() }, supervision.word()),
            });
        }
        self.apply(changes);
        Ok(result)
    }
}
