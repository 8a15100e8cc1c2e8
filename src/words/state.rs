//! The one name that each state has on every screen. JSON and piped columns use the older, finer words.

use crate::words;

words! {
    /// What a task is doing or waiting for. Lists and counts follow this order.
    State, "state" {
        Question = "question",
        Blocked = "blocked",
        Paused = "paused",
        Failed = "failed",
        NeedsReview = "needs review",
        Invalid = "invalid",
        Hung = "hung",
        Unknown = "unknown",
        Working = "working",
        Planning = "planning",
        Checking = "checking",
        Reviewing = "reviewing",
        Repairing = "repairing",
        Landing = "landing",
        Ready = "ready",
        Queued = "queued",
        Waiting = "waiting",
        Draft = "draft",
        InProgress = "in progress",
        Cancelled = "cancelled",
        Landed = "landed",
        Closed = "closed",
    }
}

words! {
    /// The headings under which tasks are listed and counted, in order.
    #[derive(Default)]
    Group, "group" {
        NeedsYou = "Needs you",
        Running = "Running",
        Ready = "Ready",
        Queued = "Queued",
        #[default]
        Waiting = "Waiting",
        OnHold = "On hold",
        Finished = "Finished",
    }
}

impl State {
    pub fn group(self) -> Group {
        use State::*;
        match self {
            Question | Blocked | Paused | Failed | NeedsReview | Invalid => Group::NeedsYou,
            Hung | Unknown | Working | Planning | Checking | Reviewing | Repairing | Landing => {
                Group::Running
            }
            Ready => Group::Ready,
            Queued => Group::Queued,
            Waiting => Group::Waiting,
            Draft | InProgress => Group::OnHold,
            Cancelled | Landed | Closed => Group::Finished,
        }
    }

    /// Returns the rest of a sentence about a task, such as `has a question` or `is ready`.
    pub fn predicate(self) -> String {
        match self {
            State::Question => "has a question".to_owned(),
            State::NeedsReview => self.to_string(),
            State::Failed | State::Landed => format!("has {self}"),
            State::Draft => "is a draft".to_owned(),
            State::Unknown => "is in an unknown state".to_owned(),
            _ => format!("is {self}"),
        }
    }

    /// Returns `1 question` or `2 need review`.
    pub fn counted(self, count: usize) -> String {
        match (self, count) {
            (State::Question | State::Draft, 0 | 2..) => format!("{count} {self}s"),
            (State::NeedsReview, 0 | 2..) => format!("{count} need review"),
            _ => format!("{count} {self}"),
        }
    }

    /// Counts each state that occurs.
    pub fn tally(states: &[State]) -> Vec<String> {
        let count = |state: &State| states.iter().filter(|it| *it == state).count();
        State::ALL.iter().filter(|state| count(state) > 0).map(|state| state.counted(count(state))).collect()
    }
}

impl Group {
    /// Counts each group of unfinished tasks that occurs, as in `2 need you` and `1 running`.
    pub fn tally(groups: &[Group]) -> Vec<String> {
        let counted = |&group: &Group| match (group, groups.iter().filter(|it| **it == group).count()) {
            (Group::Finished, _) | (_, 0) => None,
            (Group::NeedsYou, count @ 2..) => Some(format!("{count} need you")),
            (_, count) => Some(format!("{count} {}", group.word().to_lowercase())),
        };
        Group::ALL.iter().filter_map(counted).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::State::*;
    use super::*;

    #[test]
    fn counts_are_grammatical_and_the_most_pressing_comes_first() {
        for (states, by_state, by_group) in [
            (&[][..], "", ""),
            (&[Landed, NeedsReview], "1 needs review, 1 landed", "1 needs you"),
            (&[NeedsReview, Question, NeedsReview, Question], "2 questions, 2 need review", "4 need you"),
            (&[Queued, Ready, Hung], "1 hung, 1 ready, 1 queued", "1 running, 1 ready, 1 queued"),
        ] {
            assert_eq!(State::tally(states).join(", "), by_state);
            let groups = Vec::from_iter(states.iter().map(|state| state.group()));
            assert_eq!(Group::tally(&groups).join(", "), by_group);
        }
    }
}
