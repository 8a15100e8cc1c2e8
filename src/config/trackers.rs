//! `[trackers.NAME]`: where tasks come from, and how each verb is shown there.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, de::Error};

use crate::sys::github::Repo;
use crate::words;
use crate::words::{Supervision, Verb};

words! {
    #[derive(Default)]
    TrackerSource, "tracker source" {
        #[default]
        GitHub = "github",
    }
}

words! {
    IssueState, "state" {
        Open = "open",
        Closed = "closed",
    }
}

/// A tracker's name, which is the prefix of its tasks' ids.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TrackerName(pub String);

impl<'de> Deserialize<'de> for TrackerName {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<TrackerName, D::Error> {
        let name = String::deserialize(from)?;
        let is_valid = name.len() <= 32
            && name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-_".contains(c));
        let rule =
            "a tracker's name is up to 32 lower-case letters, digits, `-` and `_`, and begins with a letter";
        if is_valid { Ok(TrackerName(name)) } else { Err(D::Error::custom(rule)) }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tracker {
    #[serde(default)]
    pub source: TrackerSource,
    /// Defaults to the repository that pull requests go to.
    pub repo: Option<Repo>,
    /// The label that makes an issue a task.
    pub label: Label,
    #[serde(default)]
    pub supervision: Supervision,
    pub verbs: Verbs,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label(pub String);

impl<'de> Deserialize<'de> for Label {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Label, D::Error> {
        let label = String::deserialize(from)?;
        // GitHub reads a comma as "and", and no label at all as "every issue".
        if label.trim().is_empty() || label.contains(',') {
            return Err(D::Error::custom("a label must not be blank or contain a comma"));
        }
        Ok(Label(label.trim().to_owned()))
    }
}

/// How one verb is shown on an issue.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table like { label = \"blocked\", comment = true }")]
pub struct VerbMapping {
    pub label: Option<Label>,
    pub state: Option<IssueState>,
    #[serde(default)]
    pub comment: bool,
}

/// The mapping of each verb. None is missing.
#[derive(Clone, Debug)]
pub struct Verbs(BTreeMap<Verb, VerbMapping>);

impl<'de> Deserialize<'de> for Verbs {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Verbs, D::Error> {
        let verbs = BTreeMap::<Verb, VerbMapping>::deserialize(from)?;
        let is_visible = |it: &VerbMapping| it.label.is_some() || it.state.is_some() || it.comment;
        let missing = Verb::ALL.iter().filter(|verb| !verbs.get(verb).is_some_and(is_visible));
        let missing = missing.map(|verb| verb.word()).collect::<Vec<_>>().join(", ");
        if !missing.is_empty() {
            let rule = "each of the six verbs needs a label, a state or a comment";
            return Err(D::Error::custom(format!("{rule}; none is given for {missing}")));
        }
        for (verb, mapping) in &verbs {
            if !verb.is_terminal() && mapping.state == Some(IssueState::Closed) {
                let message = format!("`{verb}` cannot close an issue, because the task is not finished");
                return Err(D::Error::custom(message));
            }
        }
        Ok(Verbs(verbs))
    }
}

impl Verbs {
    pub fn of(&self, verb: Verb) -> &VerbMapping {
        &self.0[&verb]
    }
}

impl Tracker {
    /// Returns the labels that crank adds and removes, but never the one that selects issues.
    pub fn own_labels(&self) -> impl Iterator<Item = &str> {
        let labels = self.verbs.0.values().filter_map(|mapping| Some(mapping.label.as_ref()?.0.as_str()));
        labels.filter(|label| !label.eq_ignore_ascii_case(&self.label.0))
    }
}
