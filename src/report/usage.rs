//! What the agents have used in all: tokens and money.

use std::fmt;

use serde::Serialize;

use crate::run::{Attempt, TokenUsage};

/// A sum is `None` if no attempt has reported its part.
#[derive(Debug, Serialize)]
pub struct Usage {
    pub attempts: usize,
    pub tokens: Option<TokenUsage>,
    pub attempts_without_tokens: usize,
    /// In US dollars.
    pub cost: Option<f64>,
    pub attempts_without_cost: usize,
}

impl Usage {
    /// Returns `None` if no agent has run.
    pub fn of<'a>(attempts: impl Iterator<Item = &'a Attempt>) -> Option<Usage> {
        let attempts: Vec<&Attempt> = attempts.filter(|attempt| attempt.agent.is_some()).collect();
        let cost = attempts.iter().filter_map(|attempt| attempt.cost).reduce(|sum, cost| sum + cost);
        (!attempts.is_empty()).then(|| Usage {
            attempts: attempts.len(),
            tokens: TokenUsage::sum_known(attempts.iter().map(|attempt| attempt.tokens)),
            attempts_without_tokens: attempts.iter().filter(|attempt| attempt.tokens.is_none()).count(),
            cost: cost.map(|dollars| (dollars * 1e6).round() / 1e6),
            attempts_without_cost: attempts.iter().filter(|attempt| attempt.cost.is_none()).count(),
        })
    }
}

impl fmt::Display for Usage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let describe = |sum: Option<String>, missing: usize| match (sum, missing) {
            (None, _) => "unknown".to_owned(),
            (Some(sum), 0) => sum,
            (Some(sum), _) => format!("{sum} (unknown for {missing} of {} attempts)", self.attempts),
        };
        let dollars = |cost: f64| if cost < 0.005 { "under $0.01".to_owned() } else { format!("${cost:.2}") };
        let tokens = describe(self.tokens.map(|tokens| tokens.to_string()), self.attempts_without_tokens);
        write!(f, "tokens {tokens}, cost {}", describe(self.cost.map(dollars), self.attempts_without_cost))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_not_known_never_reads_as_zero() {
        let attempt = |input: Option<u64>, cost| Attempt {
            agent: Some("a".into()),
            tokens: input.map(|input| TokenUsage { input, ..TokenUsage::default() }),
            cost,
            ..Attempt::default()
        };
        let rows = [
            (vec![Attempt::default()], None),
            (vec![attempt(None, None)], Some("tokens unknown, cost unknown")),
            (vec![attempt(Some(5), Some(0.001))], Some("tokens 5, cost under $0.01")),
            (
                vec![attempt(Some(500), Some(1.5)), attempt(Some(700), None), Attempt::default()],
                Some("tokens 1.2k, cost $1.50 (unknown for 1 of 2 attempts)"),
            ),
        ];
        for (attempts, expected) in rows {
            assert_eq!(Usage::of(attempts.iter()).map(|usage| usage.to_string()).as_deref(), expected);
        }
    }
}
