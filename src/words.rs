//! Defines enums that are parsed from, and printed as, a fixed set of words.

mod state;

pub use self::state::{Group, State};

/// Compares words regardless of case and separators: `Needs Human`, `needs-human`, `needs_human`.
pub fn same_word(typed: &str, word: &str) -> bool {
    fn letters(text: &str) -> impl Iterator<Item = u8> {
        text.bytes().filter(|byte| !b"-_ \t".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(typed).eq(letters(word))
}

/// Defines such an enum. A word after a `|` is a synonym: it is parsed, but never printed.
#[macro_export]
macro_rules! words {
    ($(#[$meta:meta])* $name:ident, $noun:literal {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal $(| $synonym:literal)*),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$variant_meta])* $variant),+ }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub const fn word(self) -> &'static str {
                match self { $(Self::$variant => $word),+ }
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(typed: &str) -> std::result::Result<Self, String> {
                let words = [$(($word, Self::$variant) $(, ($synonym, Self::$variant))*),+];
                let found = words.into_iter().find(|(word, _)| $crate::words::same_word(typed, word));
                found.map(|(_, variant)| variant).ok_or_else(|| {
                    format!("unknown {} `{typed}` (allowed: {})", $noun, [$($word),+].join(", "))
                })
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(self.word())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
                to.serialize_str(self.word())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
                String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl clap::ValueEnum for $name {
            fn value_variants<'a>() -> &'a [Self] {
                Self::ALL
            }

            fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
                Some(clap::builder::PossibleValue::new(self.word()))
            }
        }
    };
}

words! {
    /// Whether a person attends a task, a worker or a run.
    #[derive(Default)]
    Supervision, "supervision" {
        #[default]
        Supervised = "supervised",
        Unsupervised = "unsupervised",
    }
}

words! {
    /// The state that a run reports for itself.
    Verb, "verb" {
        Working = "working",
        NeedsDecision = "needs-decision",
        Blocked = "blocked",
        Paused = "paused",
        Done = "done",
        Failed = "failed",
    }
}

words! {
    /// What a finding is about. `allow` names the kinds that hold nothing.
    FindingKind, "kind of finding" {
        Tests = "tests",
        Files = "files",
    }
}

impl Verb {
    pub fn is_terminal(self) -> bool {
        matches!(self, Verb::Done | Verb::Failed)
    }

    pub fn ends_attempt(self) -> bool {
        self != Verb::Working
    }
}
