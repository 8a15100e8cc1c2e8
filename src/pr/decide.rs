//! The decision: from a snapshot of an open pull request to what happens next.

use std::collections::BTreeMap;

use super::snapshot::{Check, Review, Snapshot};
use crate::config::Land;
use crate::run::{Gate, Wait};
use crate::sys::text;

#[derive(Debug, PartialEq, Eq)]
pub enum PrAction {
    Wait(Wait),
    Repair,
    BackToAgent,
    Update,
    Merge,
}

pub struct PrFacts<'a> {
    pub snapshot: &'a Snapshot,
    pub base: &'a str,
    /// There are comments or failed checks that the agent has not been given.
    pub has_feedback: bool,
    pub may_go_back: bool,
}

/// Each writer's last word, by login. A comment is no word, and a dismissed review undoes the one before.
fn opinions(snapshot: &Snapshot) -> BTreeMap<&str, &Review> {
    let is_opinion =
        |review: &&Review| matches!(&*review.state, "APPROVED" | "CHANGES_REQUESTED" | "DISMISSED");
    let by_writers = snapshot.reviews.nodes.iter().filter(|review| review.is_by_writer);
    by_writers.filter(is_opinion).map(|review| (review.login(), review)).collect()
}

/// The reviews by writers that may ask for something. One whose author has approved since is settled.
pub fn open_reviews(snapshot: &Snapshot) -> impl Iterator<Item = &Review> {
    let reviews = &snapshot.reviews.nodes;
    let is_open = |(at, review): &(usize, &Review)| {
        let approves = |later: &Review| later.state == "APPROVED" && later.login() == review.login();
        review.is_by_writer
            && matches!(&*review.state, "COMMENTED" | "CHANGES_REQUESTED")
            && !reviews[*at..].iter().any(approves)
    };
    reviews.iter().enumerate().filter(is_open).map(|(_, review)| review)
}

fn names_of_checks(snapshot: &Snapshot, wanted: impl Fn(&Check) -> bool) -> Option<String> {
    let names: Vec<String> = snapshot
        .checks()
        .iter()
        .filter(|check| wanted(check))
        .map(|check| text::truncate(&check.name, 60))
        .collect();
    (!names.is_empty()).then(|| text::abbreviate_list(&names))
}

pub fn decide(facts: &PrFacts, land: &Land) -> PrAction {
    let snapshot = facts.snapshot;
    let spent = if facts.has_feedback { "; it does not go back to the agent any more" } else { "" };
    let call = |gate, reason: &str| PrAction::Wait(Wait::with_alert(gate, format!("{reason}{spent}")));
    if snapshot.is_draft {
        PrAction::Wait(Wait::quiet(Gate::Draft, "it is a draft; mark it ready for review"))
    } else if snapshot.base_ref_name != facts.base {
        let reason = format!(
            "it now aims at `{}`, and not at `{}`",
            text::sanitize_line(&snapshot.base_ref_name),
            facts.base
        );
        PrAction::Wait(Wait::with_alert(Gate::Blocked, reason))
    } else if snapshot.has_conflict() {
        PrAction::Repair
    } else if facts.has_feedback && facts.may_go_back {
        PrAction::BackToAgent
    } else if let Some(names) = names_of_checks(snapshot, |check| check.is_required && check.has_failed()) {
        call(Gate::Blocked, &format!("a required check failed: {names}"))
    } else if snapshot.merge_state_status == "BEHIND" {
        // Before the approval, since an update would void it.
        PrAction::Update
    } else if let Some(lack) = lack_of_approval(snapshot) {
        call(Gate::WaitingApproval, &lack)
    } else {
        once_approved(snapshot, land)
    }
}

fn lack_of_approval(snapshot: &Snapshot) -> Option<String> {
    let opinions = opinions(snapshot);
    let saying = |state| opinions.values().filter(move |review| review.state == state);
    let objectors: Vec<&str> = saying("CHANGES_REQUESTED").map(|review| review.login()).collect();
    if !objectors.is_empty() {
        return Some(format!("changes are requested by {}", text::abbreviate_list(&objectors)));
    }
    if saying("APPROVED").any(|review| review.commit.as_ref().is_some_and(|it| it.oid == snapshot.head)) {
        return None;
    }
    let is_stale = saying("APPROVED").next().is_some();
    Some(
        if is_stale { "it has changed since it was approved" } else { "it waits for an approval" }.to_owned(),
    )
}

fn once_approved(snapshot: &Snapshot, land: &Land) -> PrAction {
    let by_person =
        |why: &str| PrAction::Wait(Wait::with_alert(Gate::WaitingApproval, format!("approved; {why}")));
    let by_itself =
        |why: &str| PrAction::Wait(Wait::quiet(Gate::WaitingApproval, format!("approved; {why}")));
    if let Some(names) = names_of_checks(snapshot, Check::has_failed) {
        by_person(&format!("only a person merges it, since a check failed: {names}"))
    } else if names_of_checks(snapshot, |check| !check.has_passed()).is_some() {
        by_itself("its checks are running")
    } else if !land.auto_merge {
        by_person("it waits for a person to merge it")
    } else if snapshot.is_merge_queue_enabled {
        by_person("it waits for a person to add it to the merge queue")
    } else if snapshot.checks().is_empty() && land.require_checks {
        by_person("no check has reported yet; if none ever will, set `require_checks = false` under [land]")
    } else {
        match &*snapshot.merge_state_status {
            "CLEAN" | "HAS_HOOKS" => PrAction::Merge,
            "BLOCKED" => by_person("the rules of the base branch ask for more"),
            _ => by_itself("GitHub has not said yet that it can be merged"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pr::snapshot::{Author, Commit, CommitNode, Page, Rollup};

    /// Reviews as `login:STATE:commit`, where `guest` cannot write; checks as `CONCLUSION`, with `!` if required.
    fn snapshot(status: &str, reviews: &str, checks: &str) -> Snapshot {
        let commit = |oid: &str| Commit { oid: oid.to_owned(), status_check_rollup: None };
        let review = |text: &str| {
            let parts: Vec<&str> = text.split(':').collect();
            Review {
                state: parts[1].to_owned(),
                is_by_writer: parts[0] != "guest",
                author: Some(Author { login: parts[0].to_owned() }),
                commit: Some(commit(parts[2])),
                ..Review::default()
            }
        };
        let check = |text: &str| Check {
            conclusion: Some(text.trim_end_matches('!').to_owned()),
            is_required: text.ends_with('!'),
            ..Check::default()
        };
        let contexts = Page { nodes: checks.split_whitespace().map(check).collect(), ..Page::default() };
        let head = Commit { status_check_rollup: Some(Rollup { contexts }), ..commit("head") };
        Snapshot {
            is_draft: status == "DRAFT",
            head: "head".to_owned(),
            merge_state_status: status.to_owned(),
            reviews: Page { nodes: reviews.split_whitespace().map(review).collect(), ..Page::default() },
            commits: Page { nodes: vec![CommitNode { commit: head }], ..Page::default() },
            ..Snapshot::default()
        }
    }

    fn next(snapshot: &Snapshot, config: &str) -> String {
        let facts = PrFacts { snapshot, base: "", has_feedback: false, may_go_back: true };
        match decide(&facts, &toml::from_str(config).unwrap()) {
            PrAction::Wait(wait) => wait.gate.to_string(),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn only_an_approved_green_head_is_merged() {
        const YES: &str = "one:APPROVED:head";
        const WAIT: &str = "waiting-approval";
        let table = [
            ("CLEAN", YES, "SUCCESS! NEUTRAL SKIPPED", "Merge"),
            (
                "HAS_HOOKS",
                "one:CHANGES_REQUESTED:old one:APPROVED:head one:COMMENTED:head",
                "SUCCESS",
                "Merge",
            ),
            ("CLEAN", "guest:CHANGES_REQUESTED:head one:APPROVED:head", "SUCCESS", "Merge"),
            ("CLEAN", "", "SUCCESS", WAIT),
            ("CLEAN", "one:APPROVED:old", "SUCCESS", WAIT),
            ("CLEAN", "guest:APPROVED:head", "SUCCESS", WAIT),
            ("CLEAN", "one:APPROVED:head one:DISMISSED:head", "SUCCESS", WAIT),
            ("CLEAN", "two:CHANGES_REQUESTED:old one:APPROVED:head", "SUCCESS", WAIT),
            ("CLEAN", YES, "", WAIT),
            ("CLEAN", YES, "SUCCESS PENDING", WAIT),
            ("CLEAN", YES, "A_NEW_WORD", WAIT),
            ("UNSTABLE", YES, "SUCCESS! FAILURE", WAIT),
            ("BLOCKED", YES, "SUCCESS", WAIT),
            ("UNKNOWN", YES, "SUCCESS", WAIT),
            ("BLOCKED", YES, "FAILURE!", "blocked"),
            ("BLOCKED", "", "CANCELLED!", "blocked"),
            ("BEHIND", YES, "SUCCESS", "Update"),
            ("DIRTY", YES, "FAILURE!", "Repair"),
            ("DRAFT", YES, "SUCCESS", "draft"),
        ];
        for (status, reviews, checks, expected) in table {
            let found = next(&snapshot(status, reviews, checks), "auto_merge = true");
            assert_eq!(found, expected, "{status}, {reviews}, {checks}");
        }
        let clean = snapshot("CLEAN", YES, "SUCCESS");
        assert_eq!(next(&clean, ""), WAIT);
        assert_eq!(
            next(&Snapshot { is_merge_queue_enabled: true, ..clean.clone() }, "auto_merge = true"),
            WAIT
        );
        assert_eq!(
            next(&Snapshot { base_ref_name: "other".into(), ..clean }, "auto_merge = true"),
            "blocked"
        );
        assert_eq!(next(&snapshot("CLEAN", YES, ""), "auto_merge = true\nrequire_checks = false"), "Merge");
    }

    #[test]
    fn a_review_is_settled_by_its_authors_approval() {
        let reviews = "one:COMMENTED:a two:COMMENTED:a guest:COMMENTED:a one:APPROVED:a one:PENDING:a";
        let snapshot = snapshot("CLEAN", reviews, "");
        assert_eq!(open_reviews(&snapshot).map(Review::login).collect::<Vec<_>>(), ["two"]);
    }
}
