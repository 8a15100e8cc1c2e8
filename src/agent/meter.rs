//! What one attempt has used: tokens, money and the subscription's windows.

use std::collections::{BTreeMap, HashSet};

use crate::run::{TokenUsage, agent_event::Windows};

#[derive(Debug, Default)]
pub struct Meter {
    /// The tokens and the cost of each reply.
    replies: BTreeMap<String, (TokenUsage, Option<f64>)>,
    /// The replies of earlier attempts. Codex repeats the last one when a resumed turn fails.
    earlier: HashSet<String>,
    last_total: Option<f64>,
    /// How much the conversation's total cost has risen.
    risen: f64,
    /// Those that have been reported and not yet judged.
    pub windows: Windows,
}

impl Meter {
    /// Records a reply, and returns whether it is new. Agents record a failed request as one of no tokens.
    pub fn add_reply(&mut self, id: String, tokens: TokenUsage, cost: Option<f64>) -> bool {
        tokens.total() > 0 && !self.earlier.contains(&id) && self.replies.insert(id, (tokens, cost)).is_none()
    }

    pub fn add_earlier_reply(&mut self, id: String) {
        self.earlier.insert(id);
    }

    /// The first total is what earlier attempts have cost. One that falls belongs to a new conversation.
    pub fn add_totals(&mut self, cost: Option<f64>, windows: Windows) {
        if let Some(total) = cost {
            self.risen += self.last_total.replace(total).map_or(0.0, |last| (total - last).max(0.0));
        }
        self.windows.extend(windows);
    }

    pub fn tokens(&self) -> Option<TokenUsage> {
        TokenUsage::sum_known(self.replies.values().map(|&(tokens, _)| Some(tokens)))
    }

    /// Returns US dollars, to a millionth. Agents say 0 for a model whose price they do not know.
    pub fn cost(&self) -> Option<f64> {
        let dollars = self.risen + self.replies.values().filter_map(|&(_, cost)| cost).sum::<f64>();
        Some((dollars * 1e6).round() / 1e6).filter(|&dollars| dollars > 0.0 && dollars.is_finite())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_rise_of_a_total_counts() {
        let rows: [(&[f64], _); 5] = [
            (&[0.0, 0.1, 0.3], Some(0.3)),
            (&[5.0, 5.1, 5.1], Some(0.1)),
            (&[5.0, 6.0, 0.0, 0.5], Some(1.5)),
            (&[5.0], None),
            (&[], None),
        ];
        for (totals, expected) in rows {
            let mut meter = Meter::default();
            totals.iter().for_each(|&total| meter.add_totals(Some(total), Windows::new()));
            assert_eq!(meter.cost(), expected, "{totals:?}");
        }
    }

    #[test]
    fn a_reply_counts_once_and_nothing_is_not_zero() {
        let tokens = TokenUsage { input: 7, ..TokenUsage::default() };
        let mut meter = Meter::default();
        assert!(!meter.add_reply("failed".into(), TokenUsage::default(), Some(0.0)));
        assert_eq!(meter.tokens(), None);
        assert!(meter.add_reply("a".into(), tokens, Some(0.0)));
        assert_eq!(meter.cost(), None);
        assert!(!meter.add_reply("a".into(), tokens, Some(0.25)));
        assert_eq!((meter.tokens(), meter.cost()), (Some(tokens), Some(0.25)));
    }
}
