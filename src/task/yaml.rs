//! Wraps serde_yaml, which only ever sees text whose size has been checked.
#![expect(clippy::disallowed_methods, reason = "the only module that may call serde_yaml")]

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_yaml::Value;

/// Each alias can multiply the size of the document.
pub const MAX_ALIASES: usize = 12;
/// The scanner takes quadratic time in the number of brackets.
const MAX_BRACKETS: usize = 1024;

/// A YAML value whose scalars are already written as YAML.
#[derive(Clone)]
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
            Node::Map(entries) => format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(", ")),
        }
    }
}

fn entry((key, value): &(String, Node)) -> String {
    format!("{key}: {}", value.on_one_line())
}

/// Reads a document a second time, now that its shape is known. `Value` alone would turn `4.10` into `4.1`.
#[derive(Clone, Copy)]
struct Shape<'v>(&'v Value);

impl<'de> DeserializeSeed<'de> for Shape<'_> {
    type Value = Node;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Node, D::Error> {
        match self.0 {
            Value::Sequence(_) => from.deserialize_seq(self),
            Value::Mapping(_) => from.deserialize_map(self),
            Value::Tagged(_) => Err(D::Error::custom("unknown tag")),
            Value::String(_) => Ok(Node::Scalar(scalar(&String::deserialize(from)?))),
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
        let shapes = self.0.as_sequence().into_iter().flatten();
        let nodes = shapes.filter_map(|shape| items.next_element_seed(Shape(shape)).transpose());
        nodes.collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Node, A::Error> {
        let mut entries = Vec::new();
        let mut merged = Vec::new();
        for (key, value) in self.0.as_mapping().into_iter().flatten() {
            let Some((name, node)) = map.next_entry_seed(Shape(key), Shape(value))? else { break };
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

fn is_small(yaml: &str) -> bool {
    let starts_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
    let aliases = yaml.split('*').skip(1).filter(|rest| rest.starts_with(starts_name)).count();
    aliases <= MAX_ALIASES && yaml.matches(['[', '{']).count() <= MAX_BRACKETS
}

/// Parses a mapping in any style, and returns a `key: value` line for each of its keys.
pub fn fields(mapping: &str) -> Option<Vec<String>> {
    let shape: Value = is_small(mapping).then(|| serde_yaml::from_str(mapping).ok())??;
    match Shape(&shape).deserialize(serde_yaml::Deserializer::from_str(mapping)).ok()? {
        Node::Map(entries) => Some(entries.iter().map(entry).collect()),
        Node::Scalar(_) | Node::List(_) => None,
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
    is_small(mapping).then(|| serde_yaml::from_str(mapping).ok())?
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
