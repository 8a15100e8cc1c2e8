//! Decides what to do next with an open pull request, from its snapshot.

use std::collections::BTreeMap;

use super::checks::{Check, Checks, Hidden};
use super::snapshot::{Review, Snapshot};
use crate::config::Land;
use crate::run::{Gate, Wait};
use crate::sys::text;

pub const STALE_APPROVAL: &str = "it has changed since it was approved";

/// Replies cost no round up to this number, which ends an exchange between two bots.
const MAX_FREE_REPLIES: u32 = 10;

/// What it costs to send the work back to the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Round {
    Counted,
    Reply,
}

/// Returns the kind of the next round after so many of each, or `None` if none is left.
pub fn next_round(counted: u32, replies: u32, max_rounds: u32, is_only_replies: bool) -> Option<Round> {
    if is_only_replies && replies < MAX_FREE_REPLIES && max_rounds > 0 {
        Some(Round::Reply)
    } else {
        (counted < max_rounds).then_some(Round::Counted)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum PrAction {
    Wait(Wait),
    Repair,
    SendBack(Round),
    Update,
    Merge,
    Enqueue,
}

pub struct PrFacts<'a> {
    pub snapshot: &'a Snapshot,
    pub checks: &'a Checks,
    pub base: &'a str,
    /// This head has been in the merge queue, and may still be.
    pub was_queued: bool,
    /// There are comments or failed checks that the agent has not been given.
    pub has_feedback: bool,
    pub next_round: Option<Round>,
}

/// Returns each writer's latest verdict, by login. A comment is none, and a dismissal undoes the one before.
fn verdicts(snapshot: &Snapshot) -> BTreeMap<&str, &Review> {
    let states = ["APPROVED", "CHANGES_REQUESTED", "DISMISSED"];
    let is_verdict = |review: &&Review| review.is_by_writer && states.contains(&&*review.state);
    snapshot.reviews.nodes.iter().filter(is_verdict).map(|review| (review.login(), review)).collect()
}

/// Returns the writers' reviews that may ask for changes, unless their author has approved since.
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

fn check_names(checks: &Checks, wanted: impl Fn(&Check) -> bool) -> Option<String> {
    let checks = checks.list.iter().filter(|check| wanted(check));
    let names: Vec<String> = checks.map(|check| text::truncate(&check.name, 60)).collect();
    (!names.is_empty()).then(|| text::abbreviate_list(&names))
}

pub fn decide(facts: &PrFacts, land: &Land) -> PrAction {
    let snapshot = facts.snapshot;
    let suffix = if facts.has_feedback { "; it will not be sent back to the agent again" } else { "" };
    let alert = |gate, reason: &str| PrAction::Wait(Wait::with_alert(gate, format!("{reason}{suffix}")));
    if snapshot.is_in_merge_queue {
        // GitHub takes no push to a queued branch, so all else waits until it has left the queue.
        PrAction::Wait(in_merge_queue())
    } else if snapshot.is_draft {
        PrAction::Wait(Wait::quiet(Gate::Draft, "it is a draft; mark it ready for review"))
    } else if snapshot.base_ref_name != facts.base {
        let actual = text::sanitize_line(&snapshot.base_ref_name);
        let reason = format!("it now targets `{actual}` instead of `{}`", facts.base);
        PrAction::Wait(Wait::with_alert(Gate::Blocked, reason))
    } else if snapshot.mergeable == "CONFLICTING" || snapshot.merge_state_status == "DIRTY" {
        PrAction::Repair
    } else if let Some(round) = facts.next_round.filter(|_| facts.has_feedback) {
        PrAction::SendBack(round)
    } else if let Some(names) = check_names(facts.checks, |check| check.is_required && check.has_failed()) {
        alert(Gate::Blocked, &format!("a required check failed: {names}"))
    } else if snapshot.merge_state_status == "BEHIND" {
        // This comes before the approval, since an update would invalidate it.
        PrAction::Update
    } else if facts.was_queued {
        PrAction::Wait(after_queue(snapshot))
    } else if let Some(reason) = missing_approval(snapshot) {
        alert(Gate::WaitingApproval, &reason)
    } else {
        once_approved(facts, land)
    }
}

pub fn in_merge_queue() -> Wait {
    Wait::quiet(Gate::WaitingApproval, "it is in the merge queue")
}

/// Adding the same head again would repeat a failure, or overrule the person who took it out.
fn after_queue(snapshot: &Snapshot) -> Wait {
    let removal = snapshot.queue_removals.nodes.last();
    match removal.map(|removal| removal.reason.as_deref().unwrap_or("no reason given")) {
        // A merge also counts as a removal, and may show a moment later.
        Some(reason) if !reason.eq_ignore_ascii_case("merged") => {
            let reason = text::truncate(&reason.replace('_', " "), 60);
            let hint = "Add it again on GitHub, or send it back with `crank answer`";
            Wait::with_alert(Gate::Blocked, format!("it was removed from the merge queue: {reason}\n{hint}"))
        }
        _ => in_merge_queue(),
    }
}

fn missing_approval(snapshot: &Snapshot) -> Option<String> {
    let verdicts = verdicts(snapshot);
    let with_state = |state| verdicts.values().filter(move |review| review.state == state);
    let objectors: Vec<&str> = with_state("CHANGES_REQUESTED").map(|review| review.login()).collect();
    if !objectors.is_empty() {
        return Some(format!("{} requested changes", text::abbreviate_list(&objectors)));
    }
    if with_state("APPROVED").any(|review| review.commit.as_ref().is_some_and(|it| it.oid == snapshot.head)) {
        return None;
    }
    let is_stale = with_state("APPROVED").next().is_some();
    Some(if is_stale { STALE_APPROVAL } else { "it is waiting for approval" }.to_owned())
}

fn once_approved(facts: &PrFacts, land: &Land) -> PrAction {
    let PrFacts { snapshot, checks, .. } = facts;
    let reason = |why: &str| format!("approved; {why}");
    let alert = |why: &str| PrAction::Wait(Wait::with_alert(Gate::WaitingApproval, reason(why)));
    let quiet = |why: &str| PrAction::Wait(Wait::quiet(Gate::WaitingApproval, reason(why)));
    if let Some(names) = check_names(checks, Check::has_failed) {
        alert(&format!("you must merge it yourself, because a check failed: {names}"))
    } else if checks.are_running() {
        quiet("its checks are running")
    } else if checks.hidden == Some(Hidden::Failed) && snapshot.merge_state_status == "UNSTABLE" {
        // The verdict alone may come from a run that has been superseded.
        alert("you must merge it yourself, because a check failed that gh's token cannot read")
    } else if !land.auto_merge {
        alert("it is waiting for you to merge it")
    } else if land.require_checks && !checks.have_reported() {
        alert(match checks.hidden {
            Some(_) => {
                "gh's token cannot read its checks; give it read access to Actions and Commit statuses"
            }
            None => "no check has reported yet; if none ever will, set `require_checks = false` under [land]",
        })
    } else {
        match &*snapshot.merge_state_status {
            "CLEAN" | "HAS_HOOKS" if snapshot.is_merge_queue_enabled => PrAction::Enqueue,
            "CLEAN" | "HAS_HOOKS" => PrAction::Merge,
            "BLOCKED" => alert("it does not meet the base branch's protection rules yet"),
            _ => quiet("GitHub has not confirmed yet that it can be merged"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pr::snapshot::{Author, Commit, Page, QueueRemoval};

    /// Reviews as `login:STATE:commit`, where `guest` cannot write.
    fn snapshot(status: &str, reviews: &str) -> Snapshot {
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
        Snapshot {
            is_draft: status == "DRAFT",
            head: "head".to_owned(),
            merge_state_status: status.to_owned(),
            reviews: Page { nodes: reviews.split_whitespace().map(review).collect(), ..Page::default() },
            ..Snapshot::default()
        }
    }

    /// Each is `CONCLUSION`, with `!` if it is required. `?STATE` is the verdict on hidden checks.
    fn checks(text: &str) -> Checks {
        let (listed, hidden) = text.split_once('?').map_or((text, None), |(listed, it)| (listed, Some(it)));
        let check = |text: &str| Check {
            conclusion: Some(text.trim_end_matches('!').to_owned()),
            is_required: text.ends_with('!'),
            ..Check::default()
        };
        Checks {
            list: listed.split_whitespace().map(check).collect(),
            hidden: hidden.map(|state| Hidden::of(Some(state).filter(|it| !it.is_empty()))),
        }
    }

    fn next(snapshot: &Snapshot, listed: &str, config: &str) -> String {
        let checks = &checks(listed);
        let facts =
            PrFacts { snapshot, checks, base: "", was_queued: false, has_feedback: false, next_round: None };
        match decide(&facts, &toml::from_str(config).unwrap()) {
            PrAction::Wait(wait) => wait.gate.to_string(),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn only_an_approved_green_head_is_merged() {
        const YES: &str = "one:APPROVED:head";
        const AUTO: &str = "auto_merge = true";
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
            ("CLEAN", YES, "?SUCCESS", "Merge"),
            ("CLEAN", YES, "SUCCESS ?", "Merge"),
            ("CLEAN", YES, "SUCCESS ?FAILURE", "Merge"),
            ("UNSTABLE", YES, "SUCCESS ?FAILURE", WAIT),
            ("CLEAN", YES, "SUCCESS ?PENDING", WAIT),
            ("CLEAN", YES, "FAILURE ?SUCCESS", WAIT),
            ("CLEAN", YES, "?", WAIT),
            ("BLOCKED", YES, "FAILURE!", "blocked"),
            ("BLOCKED", "", "CANCELLED!", "blocked"),
            ("BEHIND", YES, "SUCCESS", "Update"),
            ("DIRTY", YES, "FAILURE!", "Repair"),
            ("DRAFT", YES, "SUCCESS", "draft"),
        ];
        for (status, reviews, checks, expected) in table {
            let found = next(&snapshot(status, reviews), checks, AUTO);
            assert_eq!(found, expected, "{status}, {reviews}, {checks}");
        }
        let clean = snapshot("CLEAN", YES);
        assert_eq!(next(&clean, "SUCCESS", ""), WAIT);
        assert_eq!(next(&clean, "", "auto_merge = true\nrequire_checks = false"), "Merge");
        assert_eq!(
            next(&Snapshot { is_merge_queue_enabled: true, ..clean.clone() }, "SUCCESS", AUTO),
            "Enqueue"
        );
        assert_eq!(next(&Snapshot { base_ref_name: "other".into(), ..clean }, "SUCCESS", AUTO), "blocked");
    }

    #[test]
    fn a_head_joins_the_merge_queue_once() {
        let table = [
            (false, false, None, "Enqueue"),
            (false, false, Some("failed_checks"), "Enqueue"),
            (true, true, Some("failed_checks"), "it is in the merge queue"),
            (true, false, None, "it is in the merge queue"),
            (true, false, Some("merged"), "it is in the merge queue"),
            (true, false, Some("failed_checks"), "it was removed from the merge queue: failed checks"),
            (true, false, Some("manual"), "it was removed from the merge queue: manual"),
        ];
        for (was_queued, is_in_merge_queue, removal, expected) in table {
            let nodes = removal.iter().map(|it| QueueRemoval { reason: Some(it.to_string()) }).collect();
            let snapshot = &Snapshot {
                is_merge_queue_enabled: true,
                is_in_merge_queue,
                queue_removals: Page { nodes, ..Page::default() },
                ..snapshot("CLEAN", "one:APPROVED:head")
            };
            let checks = &checks("SUCCESS");
            let facts =
                PrFacts { snapshot, checks, base: "", was_queued, has_feedback: false, next_round: None };
            let found = match decide(&facts, &toml::from_str("auto_merge = true").unwrap()) {
                PrAction::Wait(wait) => wait.reason,
                other => format!("{other:?}"),
            };
            assert_eq!(found.lines().next(), Some(expected), "{was_queued} {is_in_merge_queue} {removal:?}");
        }
    }

    #[test]
    fn replies_cost_no_round_up_to_a_bound() {
        let table = [
            (2, 0, 3, false, Some(Round::Counted)),
            (3, 0, 3, false, None),
            (3, 9, 3, true, Some(Round::Reply)),
            (2, 10, 3, true, Some(Round::Counted)),
            (3, 10, 3, true, None),
            (0, 0, 0, true, None),
        ];
        for (counted, replies, max, is_only_replies, round) in table {
            assert_eq!(
                next_round(counted, replies, max, is_only_replies),
                round,
                "{counted} {replies} {max}"
            );
        }
    }

    #[test]
    fn a_review_is_settled_by_its_authors_approval() {
        let reviews = "one:COMMENTED:a two:COMMENTED:a guest:COMMENTED:a one:APPROVED:a one:PENDING:a";
        let snapshot = snapshot("CLEAN", reviews);
        assert_eq!(open_reviews(&snapshot).map(Review::login).collect::<Vec<_>>(), ["two"]);
    }
}
