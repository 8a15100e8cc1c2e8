//! Flattens a config file of any format into keys and values, so that one kind of rule fits all of them.

use serde_json::Value;

use super::{languages, paths};
use crate::sys::pattern::{Pattern, pattern};

/// One value, with the names around it joined by dots. A list gives one setting for each item.
#[derive(Debug)]
pub struct Setting {
    pub key: String,
    pub value: String,
}

/// Deeper names are dropped, so that a file of nothing but brackets cannot make huge keys.
const MAX_DEPTH: usize = 16;

fn setting(names: &[impl AsRef<str>], value: &str) -> Setting {
    let names: Vec<&str> =
        names.iter().take(MAX_DEPTH).map(AsRef::as_ref).filter(|it| !it.is_empty()).collect();
    Setting { key: names.join("."), value: value.trim().to_owned() }
}

pub fn read(path: &str, text: &str) -> Vec<Setting> {
    let settings = match paths::extension(path) {
        "toml" => toml::from_str(text).map(|value| of_value(&[], &value)).unwrap_or_default(),
        "json" => serde_json::from_str(text).map_or_else(|_| of_code(text), |value| of_value(&[], &value)),
        "ini" | "cfg" | "yml" | "yaml" => of_ini(text),
        "xml" => of_xml(text),
        "js" | "cjs" | "mjs" | "ts" | "cts" | "mts" | "jsonc" | "gradle" | "kts" => of_code(text),
        _ => of_lines(path, text),
    };
    settings.into_iter().flat_map(one_per_option).collect()
}

/// Splits `-q -k slow` into `-q` and `-k slow`.
fn one_per_option(setting: Setting) -> Vec<Setting> {
    if !setting.value.starts_with('-') {
        return vec![setting];
    }
    let spaced = format!(" {}", setting.value.split_whitespace().collect::<Vec<_>>().join(" "));
    let option = |option| Setting { key: setting.key.clone(), value: format!("-{option}") };
    spaced.split(" -").skip(1).map(option).collect()
}

fn of_value(names: &[&str], value: &Value) -> Vec<Setting> {
    match value {
        Value::Object(map) => {
            map.iter().flat_map(|(name, it)| of_value(&[names, &[name]].concat(), it)).collect()
        }
        Value::Array(items)
            if items.first().and_then(Value::as_str).is_some_and(|it| it.starts_with('-')) =>
        {
            vec![setting(names, &items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "))]
        }
        Value::Array(items) => items.iter().flat_map(|item| of_value(names, item)).collect(),
        Value::String(text) => vec![setting(names, text)],
        other => vec![setting(names, &other.to_string())],
    }
}

fn of_ini(text: &str) -> Vec<Setting> {
    let mut settings = Vec::new();
    let mut names = ["", ""];
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let mut value = line.trim().trim_start_matches("- ");
        if line.starts_with('[') {
            names = [value.trim_matches(['[', ']']), ""];
            continue;
        }
        if let Some((name, rest)) =
            line.split_once(['=', ':']).filter(|_| !line.starts_with([' ', '\t', '-']))
        {
            names[1] = name.trim();
            value = rest.trim();
        }
        if value.starts_with('-') {
            settings.push(setting(&names, value));
        } else {
            settings.extend(value.split_whitespace().map(|word| setting(&names, word)));
        }
    }
    settings
}

/// A Maven plugin is named by its `artifactId`.
fn of_xml(text: &str) -> Vec<Setting> {
    let mut settings = Vec::new();
    let mut names = Vec::new();
    let mut parts = text.split("<!--");
    let start = parts.next().into_iter();
    let pieces = start.chain(parts.filter_map(|part| Some(part.split_once("-->")?.1)));
    for (tag, value) in pieces.flat_map(|piece| piece.split('<')).filter_map(|piece| piece.split_once('>')) {
        if tag.starts_with('/') {
            names.pop();
        } else if !tag.starts_with(['?', '!']) && !tag.ends_with('/') {
            if let (Some(last @ &mut "plugin"), "artifactId") = (names.last_mut(), tag) {
                *last = value.trim();
            }
            names.push(tag.split_whitespace().next().unwrap_or_default());
            settings.extend((!value.trim().is_empty()).then(|| setting(&names, value)));
        }
    }
    settings
}

/// Reads JavaScript or Gradle. Its strings and booleans are the values, named by the words before them.
fn of_code(text: &str) -> Vec<Setting> {
    static TOKEN: Pattern = pattern(r#"["'`/] *["'`/]:?|[\w.$]+|[\[\](){},;\n]"#);
    let masked = languages::of("a.js").map(|language| language.syntax.mask(text)).unwrap_or_default();
    let mut settings = Vec::new();
    let mut names = vec![""];
    let mut previous = "";
    for found in TOKEN.find_iter(&masked) {
        let token = text.get(found.range()).unwrap_or_default();
        let last = names.len() - 1;
        match token {
            "[" | "(" | "{" => names.push(""),
            "]" | ")" | "}" if last > 0 => drop(names.pop()),
            // A value may start on the line after its name.
            "\n" if previous == names[last] => {}
            "," | ";" | "\n" | "]" | ")" | "}" => names[last] = "",
            "true" | "false" => settings.push(setting(&names, token)),
            _ if token.starts_with(['"', '\'', '`', '/']) && !token.ends_with(':') => {
                settings.push(setting(&names, token.trim_matches(['"', '\'', '`'])));
            }
            _ => names[last] = token.trim_matches(['"', '\'', ':']),
        }
        previous = token;
    }
    settings
}

/// Reads Python, Ruby or a list of options. Each line is a value, named by the unindented line above it.
fn of_lines(path: &str, text: &str) -> Vec<Setting> {
    let masked = languages::of(path).map(|language| language.syntax.mask(text));
    let mut settings = Vec::new();
    let mut heading = "";
    for (line, code) in text.lines().zip(masked.as_deref().unwrap_or(text).lines()) {
        if code.trim_start().starts_with('#')
            || !code.contains(|c: char| c.is_alphanumeric() || "'\"".contains(c))
        {
            continue;
        }
        if !line.starts_with([' ', '\t']) {
            let words = line.trim_start_matches("def ");
            heading = words.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
        }
        let line = line.get(..code.trim_end().len()).unwrap_or(line);
        settings.push(setting(&[heading], &line.trim_end_matches(',').replace('\'', "\"")));
    }
    settings
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_format_gives_keys_and_values() {
        let rows = [
            ("a.toml", "[a]\nb = ['-q', '-k', 'x']\nc = false", "a.b=-q a.b=-k x a.c=false"),
            ("a.json", r#"{"a": {"b": ["x", "y"]}}"#, "a.b=x a.b=y"),
            ("a.ini", "[a]\n# no\nb = x\n  y", "a.b=x a.b=y"),
            ("a.js", "a({ 'b': ['x', /* 'no' */ 'y'], c:\n true })", "a.b=x a.b=y a.c=true"),
            ("a.gradle", "test {\n  exclude 'x'\n}", "test.exclude=x"),
            (
                "a.xml",
                "<plugin><artifactId>a</artifactId><!-- <c>no</c> --><b>x</b></plugin>",
                "a.artifactId=a a.b=x",
            ),
            ("a.py", "a = [\n  'x', # no\n]", "a=a = [ a=\"x\""),
        ];
        for (path, text, expected) in rows {
            let found: Vec<_> =
                super::read(path, text).iter().map(|it| format!("{}={}", it.key, it.value)).collect();
            assert_eq!(found.join(" "), expected, "{path}");
        }
    }
}
