//! Finds a loop's iteration cap, in its launch command, its script or its documents.

use std::fmt;

use regex_lite::Regex;

use super::script::Script;

/// What people call the cap, in a heading, an option or a variable.
const NAME: &str = r"(?:max(?:imum)?[-_ ]?(?:number of )?(?:iter(?:ation)?s?|loops|runs)|iterations?[-_ ](?:cap|limit|budget))";
/// A `for` loop at the outermost level that counts to a fixed number.
const FOR_RANGE: &str = r"^for \w+ in (?:\$\(seq (?:1 )?|\{1\.\.)(\d+)[)}]";

#[derive(Clone, Debug)]
pub struct Cap {
    /// Zero means that there is no cap.
    pub count: u32,
    /// Where it comes from, as words for a reader.
    pub origin: String,
}

impl fmt::Display for Cap {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.count {
            0 => write!(out, "none ({})", self.origin),
            count => write!(out, "{count} ({})", self.origin),
        }
    }
}

fn numbers(pattern: &Regex, text: &str) -> Vec<u32> {
    let digits = pattern.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    digits.filter_map(|digits| digits.as_str().replace(',', "").parse().ok()).collect()
}

/// Returns the first cap if all agree. Of two different numbers, neither is certain.
fn agreed(caps: impl IntoIterator<Item = (u32, String)>) -> Option<Cap> {
    let mut caps = caps.into_iter();
    let (count, origin) = caps.next()?;
    caps.all(|(other, _)| other == count).then_some(Cap { count, origin })
}

impl Cap {
    pub fn of_command(command: &str, script: Option<&Script>) -> Option<Cap> {
        let option = pattern!(&format!(r"(?im)(?:\brl |(?:{NAME}|\biterations)[= ])(\d+)\b|{FOR_RANGE}"));
        let in_command = |count| (count, "from the launch command".to_owned());
        if let found @ [_, ..] = &numbers(option, command)[..] {
            return agreed(found.iter().copied().map(in_command));
        }
        let script = script?;
        let arguments = script.arguments_in(command)?;
        // A number among the arguments may replace the script's default, and an option's number may be anything.
        if let Some(at) = arguments.iter().position(|word| word.parse::<u32>().is_ok()) {
            let takes_cap = pattern!(&format!(
                r#"(?i)(?:{NAME}|\biterations|\bmax)="?\$\{{?\d|seq (?:1 )?"?\$\{{?1|<=? ?\$1"#
            ));
            let is_cap = takes_cap.is_match(&script.code) && (at == 0 || !arguments[at - 1].starts_with('-'));
            return agreed(arguments[at].parse().ok().filter(|_| is_cap).map(in_command));
        }
        let default = pattern!(&format!(
            r#"(?im){NAME} ?= ?"?(?:\$\{{\w+:-)?(\d+)\b|^(?:iterations|max)="?(?:\$\{{\w+:-)?([1-9]\d*)\b|{FOR_RANGE}"#
        ));
        let origin = format!("set in `{}`", script.path);
        agreed(numbers(default, &script.code).into_iter().map(|count| (count, origin.clone())))
    }

    /// Reads the cap from statements, each with its source. One must name the cap or give only the run's length.
    pub fn stated_in<'a>(statements: impl Iterator<Item = (&'a str, String)>) -> Option<Cap> {
        let stated = pattern!(&format!(
            r"(?i)^`?{NAME}`?(?: is|:| ?=) ?`?(\d[\d,]*)`?(?: iterations)?(?:\.?$| [(#])|{}",
            r"^(?:(?:(?:the |this )?\w+ )?runs?(?: (?:this|it|the loop))?(?: under \S+)?(?: for)?|stop after|budget:)(?: at most| up to| a maximum of)? (\d[\d,]*) iterations(?:\.?$|, or )"
        ));
        agreed(statements.flat_map(|(source, statement)| {
            numbers(stated, &statement).into_iter().map(move |count| (count, format!("stated in `{source}`")))
        }))
    }
}
