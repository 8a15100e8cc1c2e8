//! The message of the commit that holds a task's work.

use anyhow::Result;

use crate::run::{Description, Run, trailers};
use crate::sys::git::{self, Git};
use crate::sys::text;

const OWN_TRAILERS: &str = "Crank-";
const COLUMNS: usize = 72;
/// Each try runs the hooks again.
const MAX_AGENT_SUBJECTS: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Message {
    pub subject: String,
    body: String,
    trailers: Vec<String>,
}

fn trailer_key(line: &str) -> Option<&str> {
    let (key, _) = line.split_once(": ")?;
    let is_token = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    // Conventional Commits has this one key with a space.
    (is_token || key == "BREAKING CHANGE").then_some(key)
}

/// Returns the trailers that a paragraph consists of, if it holds nothing else.
fn trailers_in(paragraph: &str) -> Option<Vec<String>> {
    let mut trailers: Vec<String> = Vec::new();
    for line in paragraph.lines() {
        match (trailer_key(line), trailers.last_mut()) {
            (Some(_), _) => trailers.push(line.trim_end().to_owned()),
            (None, Some(last)) if line.starts_with([' ', '\t']) || last.starts_with("BREAKING") => {
                *last += &format!("\n{line}");
            }
            (None, _) => return None,
        }
    }
    Some(trailers)
}

/// Returns the length of a list item's indentation and marker.
fn list_marker(line: &str) -> Option<usize> {
    let (marker, _) = line.trim_start().split_once(' ')?;
    let is_number = marker.strip_suffix(['.', ')']).is_some_and(|number| number.parse::<u8>().is_ok());
    (is_number || ["-", "*", "+"].contains(&marker))
        .then(|| line.len() - line.trim_start().len() + marker.len() + 1)
}

/// Wraps prose and lists. Code, tables and long words such as URLs stay as they are.
fn wrap(body: &str) -> String {
    let fill = |line: &str, indent: usize| {
        let indent = " ".repeat(indent);
        let options = textwrap::Options::new(COLUMNS).break_words(false).subsequent_indent(&indent);
        textwrap::fill(line, options.word_splitter(textwrap::WordSplitter::NoHyphenation))
    };
    let is_long = |line: &str| text::width(line) > COLUMNS;
    let is_verbatim = |line: &str| line.starts_with("    ") || line.starts_with(['\t', '|']);
    let mut is_fenced = false;
    let mut paragraphs = Vec::new();
    for paragraph in body.split("\n\n") {
        let is_prose =
            |line: &str| list_marker(line).is_none() && !is_verbatim(line) && !line.starts_with("```");
        if !is_fenced && paragraph.lines().all(is_prose) && paragraph.lines().any(is_long) {
            paragraphs.push(fill(&paragraph.replace('\n', " "), 0));
            continue;
        }
        let mut lines = Vec::new();
        for line in paragraph.lines() {
            if line.starts_with("```") {
                is_fenced = !is_fenced;
            }
            let marker = list_marker(line);
            let stays = is_fenced || !is_long(line) || (marker.is_none() && is_verbatim(line));
            lines.push(if stays { line.to_owned() } else { fill(line, marker.unwrap_or(0)) });
        }
        paragraphs.push(lines.join("\n"));
    }
    paragraphs.join("\n\n")
}

impl Message {
    pub fn parse(text: &str) -> Message {
        let text = text::sanitize(text.trim());
        let (subject, rest) = text.split_once('\n').unwrap_or((&text, ""));
        Message::with_body(subject, rest)
    }

    fn with_body(subject: &str, rest: &str) -> Message {
        let mut paragraphs: Vec<&str> = rest.trim_matches('\n').split("\n\n").collect();
        let mut trailers = Vec::new();
        while let Some(last) = paragraphs.last().and_then(|last| trailers_in(last)) {
            trailers.splice(..0, last);
            paragraphs.pop();
        }
        let mut message = Message {
            subject: text::sanitize_line(subject.trim()).into(),
            body: paragraphs.join("\n\n"),
            trailers: Vec::new(),
        };
        message.add_trailers(trailers);
        message
    }

    /// Adds those that it lacks. crank's own are dropped: they say whose landing a commit is.
    fn add_trailers(&mut self, trailers: impl IntoIterator<Item = String>) {
        for trailer in trailers {
            // Gerrit refuses a commit with two of these.
            let is_second_id =
                |known: &String| [known, &trailer].iter().all(|it| it.starts_with("Change-Id:"));
            let is_known =
                self.trailers.iter().any(|known| known.eq_ignore_ascii_case(&trailer) || is_second_id(known));
            if !is_known && !is_own_trailer(&trailer) {
                self.trailers.push(trailer);
            }
        }
    }

    /// Adds the trailers by which crank knows the commit of this run.
    pub fn for_landing(mut self, run: &Run) -> Message {
        self.trailers.push(format!("{}: {}", trailers::TASK, text::sanitize_line(&run.task_id)));
        self.trailers.push(format!("{}: {}", trailers::RUN, run.id));
        self
    }

    /// Returns all that follows the subject.
    pub fn after_subject(&self) -> String {
        // Indented, a line of the body cannot pass for one of crank's trailers.
        let disarm =
            |line: &str| if is_own_trailer(line) { format!(" {line}\n") } else { format!("{line}\n") };
        let body: String = wrap(self.body.trim_end()).lines().map(disarm).collect();
        let trailers: String = self.trailers.iter().map(|trailer| format!("{trailer}\n")).collect();
        [body, trailers].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }

    pub fn text(&self) -> String {
        format!("{}\n\n{}", self.subject, self.after_subject()).trim_end().to_owned() + "\n"
    }
}

fn is_own_trailer(line: &str) -> bool {
    line.get(..OWN_TRAILERS.len()).is_some_and(|start| start.eq_ignore_ascii_case(OWN_TRAILERS))
}

/// Returns the messages to try, in order, until the hooks accept one. `commits` are the branch's, oldest first.
fn choose(title: &str, description: &Description, commits: &[Message]) -> Vec<Message> {
    let notes: Vec<String> = description.notes.iter().map(|note| text::sanitize(note.trim())).collect();
    let from_notes = Message {
        subject: text::sanitize_line(title).into(),
        body: notes.join("\n\n"),
        trailers: Vec::new(),
    };
    let mut first = match (&description.by_person, &description.by_agent) {
        (Some(given), _) => Message::parse(given),
        (None, Some(given)) => match Message::parse(given) {
            given if given.body.is_empty() => Message { body: from_notes.body, ..given },
            given => given,
        },
        (None, None) => from_notes,
    };
    first.add_trailers(commits.iter().flat_map(|commit| commit.trailers.clone()));
    let mut messages = vec![first.clone()];
    if let Some(given) = description.by_person.as_ref().or(description.by_agent.as_ref()) {
        // A hook may refuse the notes, which the agent cannot take back.
        let body = Message::parse(given).body;
        messages.extend((body != first.body).then_some(Message { body, ..first }));
        return messages;
    }
    // Hooks let these pass, but they describe no change.
    let is_fixup = |subject: &str| ["fixup!", "squash!", "amend!"].iter().any(|it| subject.starts_with(it));
    for Message { subject, .. } in commits {
        if !is_fixup(subject) && messages.iter().all(|message| message.subject != *subject) {
            messages.push(Message { subject: subject.clone(), ..first.clone() });
        }
    }
    messages.truncate(1 + MAX_AGENT_SUBJECTS);
    messages
}

/// Like [`candidates`], without the trailers and subjects of the branch's commits. It starts no git.
pub(super) fn choose_alone(run: &Run) -> Vec<Message> {
    choose(&run.title, &description_of(run), &[])
}

/// Returns the first of those.
pub fn plain(run: &Run) -> Message {
    choose_alone(run).swap_remove(0)
}

fn description_of(run: &Run) -> Description {
    let mut description = run.worktree.as_ref().map(|lease| lease.description.clone()).unwrap_or_default();
    // The first release stored only the last note, with the run.
    if description.notes.is_empty() && run.repair().is_none() {
        description.notes.extend(run.note().map(str::to_owned));
    }
    description
}

/// Returns the messages for the work on the run's branch, best first. There is always one.
pub fn candidates(git: &Git, run: &Run) -> Result<Vec<Message>> {
    let Some(lease) = &run.worktree else { return Ok(vec![plain(run)]) };
    let [branch, base] = [&lease.branch, &lease.base].map(|name| git::branch_ref(name));
    let log =
        ["log", "-z", "--reverse", "--no-merges", "--no-show-signature", "--format=%B", "--ignore-missing"];
    let mut args = [&log[..], &[&branch, "--not", &base, "--end-of-options"]].concat();
    // A rewritten base has lost commits that are on the branch, and are not the task's.
    args.extend(lease.fork.iter().chain(&lease.next_fork).map(String::as_str).chain(["--"]));
    let commits: Vec<Message> = git.run_z(&args)?.iter().map(|text| Message::parse(text)).collect();
    Ok(choose(&run.title, &description_of(run), &commits))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(by_person: Option<&str>, by_agent: Option<&str>, commits: &[&str]) -> Vec<String> {
        let description = Description {
            by_person: by_person.map(str::to_owned),
            by_agent: by_agent.map(str::to_owned),
            notes: vec!["Added it.".to_owned(), "Renamed it.".to_owned()],
        };
        let commits: Vec<Message> = commits.iter().map(|text| Message::parse(text)).collect();
        choose("Title", &description, &commits).iter().map(Message::text).collect()
    }

    #[test]
    fn a_person_comes_before_the_agent_and_that_before_the_title() {
        let notes = "\n\nAdded it.\n\nRenamed it.\n";
        assert_eq!(texts(Some("mine"), Some("its"), &["feat: a"]), ["mine\n"]);
        assert_eq!(texts(None, Some("its\r\n\r\nWhy."), &["feat: a"]), ["its\n\nWhy.\n"]);
        assert_eq!(texts(None, Some("its"), &[]), [format!("its{notes}"), "its\n".to_owned()]);
        assert_eq!(
            texts(None, None, &["feat: a", "fixup! feat: a", "Title", "fix: b"]),
            ["Title", "feat: a", "fix: b"].map(|subject| format!("{subject}{notes}"))
        );
    }

    #[test]
    fn trailers_are_kept_once_and_none_passes_for_cranks() {
        let commits = [
            "a\n\nWhy.\n\nBREAKING CHANGE: it is\ngone\n\nSigned-off-by: A\nChange-Id: I1\ncrank-task: other",
            "Fixes: subject\n\nSigned-off-by: A\nChange-Id: I2",
        ];
        let expected = "m\n\n Crank-Task: x\nWhy.\n\nRefs: 1\nBREAKING CHANGE: it is\ngone\nSigned-off-by: A\nChange-Id: I1\n";
        assert_eq!(texts(Some("m\n\nCrank-Task: x\nWhy.\n\nRefs: 1"), None, &commits), [expected]);
    }

    #[test]
    fn prose_and_lists_are_wrapped_and_code_is_not() {
        let words = |count: usize| vec!["well-known"; count].join(" ");
        let url = format!("https://example.invalid/{}", "x".repeat(80));
        let rows = [
            (format!("{}\n{}", words(7), words(1)), format!("{}\n{}", words(6), words(2))),
            (format!("- {}\n- b", words(7)), format!("- {}\n  {}\n- b", words(6), words(1))),
            (format!("See {url}"), format!("See\n{url}")),
        ];
        for (body, expected) in rows {
            assert_eq!(wrap(&body), expected);
        }
        for body in ["a\nb".to_owned(), format!("    {}", words(9)), format!("```\n\n{}\n\n```", words(9))] {
            assert_eq!(wrap(&body), body);
        }
    }
}
