//! How many tokens an attempt has used.

use std::{fmt, iter::Sum, ops::Add};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TokenUsage {
    /// Without those read from the provider's cache.
    pub input: u64,
    pub cached: u64,
    /// With those spent on reasoning.
    pub output: u64,
}

impl TokenUsage {
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.cached).saturating_add(self.output)
    }

    /// What counts toward a budget. Tokens from the cache cost little, and would outweigh the rest.
    pub fn budgeted(self) -> u64 {
        self.input.saturating_add(self.output)
    }

    /// Adds up those that are known. It returns `None` if none is, which is not the same as zero.
    pub fn sum_known(all: impl IntoIterator<Item = Option<TokenUsage>>) -> Option<TokenUsage> {
        all.into_iter().flatten().reduce(Add::add)
    }
}

impl Add for TokenUsage {
    type Output = TokenUsage;

    fn add(self, other: TokenUsage) -> TokenUsage {
        TokenUsage {
            input: self.input.saturating_add(other.input),
            cached: self.cached.saturating_add(other.cached),
            output: self.output.saturating_add(other.output),
        }
    }
}

impl Sum for TokenUsage {
    fn sum<I: Iterator<Item = TokenUsage>>(all: I) -> TokenUsage {
        all.fold(TokenUsage::default(), Add::add)
    }
}

/// Prints the total in short: `950`, `12.3k`, `4.1M`.
impl fmt::Display for TokenUsage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&match self.total() {
            total @ ..1000 => total.to_string(),
            total @ ..999_950 => format!("{:.1}k", total as f64 / 1e3),
            total => format!("{:.1}M", total as f64 / 1e6),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn totals_are_brief() {
        let shown = |input| TokenUsage { input, cached: 0, output: 50 }.to_string();
        assert_eq!([900, 12_250, 999_900].map(shown), ["950", "12.3k", "1.0M"]);
    }

    #[test]
    fn unknown_use_is_not_zero() {
        let some = Some(TokenUsage { input: 1, cached: 2, output: 3 });
        assert_eq!(TokenUsage::sum_known([None, None]), None);
        assert_eq!(TokenUsage::sum_known([some, None, some]).map(TokenUsage::total), Some(12));
    }
}
