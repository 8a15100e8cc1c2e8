//! task-master's `tasks.json`: `{"tasks": […]}`, or one such object for each tag.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, IgnoredAny, MapAccess, Visitor};

/// The tag of the tasks in a file that has no tags.
pub const DEFAULT_TAG: &str = "master";

/// A task or a subtask.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a task")]
pub struct Task {
    pub id: Id,
    pub title: String,
    pub description: Option<String>,
    pub details: Option<Text>,
    pub test_strategy: Option<Text>,
    pub acceptance_criteria: Option<Text>,
    pub status: Option<String>,
    pub priority: Option<String>,
    pub assignee: Option<String>,
    pub tags: Option<Vec<String>>,
    pub dependencies: Option<Vec<Id>>,
    pub subtasks: Option<Vec<Task>>,
}

/// `3`, `"3"` or `"3.1"`.
#[derive(Deserialize)]
#[serde(untagged, expecting = "an id is a number or a string")]
pub enum Id {
    /// A float prints `3` for both `3` and `3.0`.
    Number(f64),
    Text(String),
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Id::Number(number) => number.fmt(f),
            Id::Text(text) => text.trim().to_lowercase().fmt(f),
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string, or a list of strings")]
pub enum Text {
    Whole(String),
    Points(Vec<String>),
}

impl Text {
    pub fn markdown(&self) -> String {
        match self {
            Text::Whole(text) => text.clone(),
            Text::Points(points) => points.iter().map(|point| format!("- {point}\n")).collect(),
        }
    }
}

pub struct Tag {
    pub name: String,
    pub tasks: Vec<Task>,
}

/// Reads the tags in the order of the file.
pub fn tags(text: &str) -> serde_json::Result<Vec<Tag>> {
    // The layout is found first, because an untagged enum would lose the line of an error.
    let Layout(layout) = serde_json::from_str(text)?;
    serde_json::Deserializer::from_str(text).deserialize_map(Tags { layout })
}

#[derive(Deserialize)]
struct Layout(BTreeMap<String, Shape>);

/// What a key at the top of the file holds.
#[derive(Deserialize)]
#[serde(untagged)]
enum Shape {
    Map(BTreeMap<String, IgnoredAny>),
    Other(IgnoredAny),
}

struct Tags {
    layout: BTreeMap<String, Shape>,
}

impl<'de> Visitor<'de> for Tags {
    type Value = Vec<Tag>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Vec<Tag>, A::Error> {
        #[derive(Deserialize)]
        struct Tagged {
            tasks: Vec<Task>,
        }
        let mut tags = Vec::new();
        while let Some(name) = map.next_key::<String>()? {
            if matches!(self.layout.get(&name), Some(Shape::Map(keys)) if keys.contains_key("tasks")) {
                tags.push(Tag { name, tasks: map.next_value::<Tagged>()?.tasks });
            } else if name == "tasks" {
                tags.push(Tag { name: DEFAULT_TAG.to_owned(), tasks: map.next_value()? });
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        if tags.is_empty() { Err(Error::missing_field("tasks")) } else { Ok(tags) }
    }
}
