//! Wraps serde_yaml, which only ever sees text whose size has been checked.
#![expect(clippy::disallowed_methods, reason = "the only module that may call serde_yaml")]

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_yaml::Value;

/// Each alias can multiply the size of the document.
const MAX_ALIASES: usize = 12;
/// The scanner takes quadratic time in the number of brackets.
const MAX_BRACKETS: usize = 1024;
const MAX_DEPENDENCY_BYTES: usize = 4096;

/// A YAML value whose scalars are already written as YAML.
enum Node {
    Scalar(String),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

impl Node {
    fn on_one_line(&self) -> String {
        match self {
            Node::Scalar(text) => text.clone(),
            Node::List(items) => raw_list(items.iter().map(Node::on_one_line)),
            Node::Map(entries) => {
                let entries = entries.iter().map(|(key, value)| format!("{key}: {}", value.on_one_line()));
                format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
        }
    }
}

/// Reads a document a second time, now that its shape is known. `Value` alone would turn `4.10` into `4.1`.
#[derive(Clone, Copy)]
struct Shape<'v> {
    value: &'v Value,
    source: &'v str,
}

impl<'v> Shape<'v> {
    fn inner(self, value: &'v Value) -> Shape<'v> {
        Shape { value, ..self }
    }

    /// Keeps a word's quotes, or its lack of them. Other parsers take a bare `yes` or date for more than text.
    fn as_written(self, text: &str) -> String {
        let is_word = text.starts_with(char::is_alphanumeric)
            && text.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c));
        let is_text = || serde_yaml::from_str(text).is_ok_and(|value: Value| value.is_string());
        let was_quoted =
            || ['"', '\''].iter().any(|quote| self.source.contains(&format!("{quote}{text}{quote}")));
        match is_word && is_text() {
            true if was_quoted() => format!("\"{text}\""),
            true => text.to_owned(),
            false => scalar(text),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Shape<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Node, D::Error> {
        match self.value {
            Value::Sequence(_) => from.deserialize_seq(self),
            Value::Mapping(_) => from.deserialize_map(self),
            Value::Tagged(tagged) => Err(D::Error::custom(format!("the tag {} is unknown", tagged.tag))),
            Value::String(_) => Ok(Node::Scalar(self.as_written(&String::deserialize(from)?))),
            Value::Null => String::deserialize(from).map(|_| Node::Scalar("null".to_owned())),
            Value::Bool(_) | Value::Number(_) => String::deserialize(from).map(Node::Scalar),
        }
    }
}

impl<'de> Visitor<'de> for Shape<'_> {
    type Value = Node;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("the same value as before")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let shapes = self.value.as_sequence().into_iter().flatten();
        let nodes = shapes.filter_map(|shape| items.next_element_seed(self.inner(shape)).transpose());
        nodes.collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut entries = Vec::new();
        let mut merged = Vec::new();
        for (key, value) in self.value.as_mapping().into_iter().flatten() {
            let Some((name, node)) = map.next_entry_seed(self.inner(key), self.inner(value))? else { break };
            match node {
                Node::Map(_) if key == "<<" => merged.push(node),
                Node::List(maps) if key == "<<" => merged.extend(maps),
                node => entries.push((name.on_one_line(), node)),
            }
        }
        for node in merged {
            let Node::Map(mut inherited) = node else { return Err(A::Error::custom("`<<` takes mappings")) };
            inherited.retain(|(key, _)| entries.iter().all(|(own, _)| own != key));
            entries.extend(inherited);
        }
        Ok(Node::Map(entries))
    }
}

/// Returns the name of an anchor or alias, given the text after its `&` or `*`.
pub fn name_at_start(text: &str) -> Option<&str> {
    text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).next().filter(|name| !name.is_empty())
}

fn check_size(yaml: &str) -> Result<(), String> {
    let names = |mark| yaml.split(mark).skip(1).filter_map(name_at_start);
    let anchors = HashSet::<&str>::from_iter(names('&'));
    if names('*').filter(|name| anchors.contains(name)).count() > MAX_ALIASES {
        return Err(format!("there are more than {MAX_ALIASES} YAML aliases; write the values out"));
    } else if yaml.matches(['[', '{']).count() > MAX_BRACKETS {
        return Err(format!("there are more than {MAX_BRACKETS} brackets; move the bulk to the body"));
    }
    Ok(())
}

/// Parses a mapping in any style, and returns its keys and values, each as YAML on one line.
pub fn entries(source: &str) -> Result<Vec<(String, String)>, String> {
    check_size(source)?;
    let node = serde_yaml::from_str(source).and_then(|value| {
        Shape { value: &value, source }.deserialize(serde_yaml::Deserializer::from_str(source))
    });
    match node.map_err(|error| format!("crank cannot read this YAML: {error}"))? {
        Node::Map(entries) => {
            Ok(entries.into_iter().map(|(key, value)| (key, value.on_one_line())).collect())
        }
        Node::Scalar(_) | Node::List(_) => Err("expected keys and values".to_owned()),
    }
}

/// Parses a quoted or block scalar. Reading straight into `String` keeps `0012` and `1e10` as text.
pub fn string(value: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct Wrapped {
        value: String,
    }
    serde_yaml::from_str::<Wrapped>(&format!("value: {value}")).ok().map(|wrapped| wrapped.value)
}

/// A dependency in its long form, `{id: a1b2, type: blocks}`.
#[derive(Deserialize)]
pub struct Dependency {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

pub fn dependency(mapping: &str) -> Option<Dependency> {
    let is_small = mapping.len() <= MAX_DEPENDENCY_BYTES && check_size(mapping).is_ok();
    if is_small { serde_yaml::from_str(mapping).ok() } else { None }
}

/// Writes `text` on one line, in a form that every YAML parser reads back as the same text.
pub fn scalar(text: &str) -> String {
    let harmless = |c: char| c.is_alphanumeric() || " _-./()+=?'!;".contains(c);
    let reads_as_text = || serde_yaml::from_str(text).is_ok_and(|value: Value| value.as_str() == Some(text));
    if text.starts_with(char::is_alphabetic) && text.chars().all(harmless) && reads_as_text() {
        return text.to_owned();
    }
    let is_special = |c| matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}');
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".to_owned(),
        c if c.is_control() || is_special(c) => format!("\\u{:04x}", u32::from(c)),
        c => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// Joins items that are already YAML into a list in brackets.
pub fn raw_list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

pub fn list(items: &[impl AsRef<str>]) -> String {
    raw_list(items.iter().map(|item| scalar(item.as_ref())))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_dependency_is_read_up_to_its_size_limit() {
        for (bytes, is_read) in [(4096, true), (4097, false)] {
            let mapping = format!("{{id: {}}}", "a".repeat(bytes - "{id: }".len()));
            assert_eq!(super::dependency(&mapping).is_some(), is_read, "{bytes}");
        }
    }
}
