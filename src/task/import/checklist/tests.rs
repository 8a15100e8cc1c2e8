use proptest::prelude::*;

use super::{order, plan::Plan};

/// Reads a plan whose lines are joined by `|`. Returns `c<ab` for each item that waits, with the items
/// lettered from the top.
fn order_of(lines: &str) -> String {
    let text = lines.replace('|', "\n").replace("* ", "- [ ] ");
    let letter = |at: usize| char::from(b'a' + at as u8);
    let waits = order::dependencies(&Plan::of(&text)).unwrap();
    let rows = waits.iter().enumerate().filter_map(|(at, waits)| {
        let awaited = waits.items.iter().map(|&at| letter(at)).collect::<String>() + &waits.missing.concat();
        (!awaited.is_empty()).then(|| format!("{}<{awaited}", letter(at)))
    });
    rows.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_orders(rows: &[(&str, &str)]) {
    for (plan, expected) in rows {
        assert_eq!(order_of(plan), *expected, "{plan}");
    }
}

#[test]
fn a_plain_list_has_no_order() {
    assert_orders(&[
        ("* A|* B|  * C|## Later|* D", ""),
        ("* 2.0 release|* 3.11 support|* 2 factor login|* S3 upload", ""),
        ("## 2026 goals|* A|## 1.2.0|* B|## Part of the site|* C|## Steps|* D", ""),
        ("* Port it, which depends on Python 3.12|* Tidy up after 1.2", ""),
    ]);
}

#[test]
fn numbered_items_follow_each_other() {
    assert_orders(&[
        ("1. [ ] A|1. [ ] B|1. [ ] C", "b<a c<b"),
        ("* Step 1: A|* **Step 2** B|* Aside|* 3. D", "b<a d<b"),
        ("## Web|1. [ ] A|2. [ ] B|## API|1. [ ] C|2. [ ] D", "b<a d<c"),
        ("## Web|1. [ ] A|## API|2. [ ] B", "b<a"),
        ("## 1. Store|* 1.1 A|* 1.2 B|## 2. Screen|* 2.1 C", "b<a c<b"),
        ("## Store|* **T001**: A|## Notes|* B|## Screen|* [T002] C", "c<a"),
    ]);
}

#[test]
fn a_phase_waits_for_all_of_the_one_before() {
    assert_orders(&[
        ("# Plan|## Phase 1|* A|* B|## Phase 2|## 🚀 Phase 3: Go|* C|* D|## Ideas|* E", "c<ab d<ab"),
        ("## Step 1|* A|  * B|## Step 2|* C", "c<ab"),
        ("* T1 A|* T2 [P] B|* T3 [P] C|* T4 D", "b<a c<a d<bc"),
        ("### Tests|* T1 [P] A|* T2 [P] B|### Code|* T3 [P] C", "c<ab"),
    ]);
}

#[test]
fn user_stories_run_side_by_side_unless_one_needs_another() {
    let plan = "## Phase 1|* T1 A|## Phase 2: User Story 1|### Tests for User Story 1|* T2 [P] [US1] B|\
        ### Code for User Story 1|* T3 [P] [US1] C|## Phase 3: Export|* T4 [US2] D|## Phase 4|* T5 E|## Order|";
    assert_orders(&[
        (plan, "b<a c<b d<a e<cd"),
        (&format!("{plan}- **User Story 2 (P2)**: Depends on US1 (the form)"), "b<a c<b d<c e<cd"),
        (&format!("{plan}- US2: Starts after Phase 1 - Shares a file with US1"), "b<a c<b d<a e<cd"),
    ]);
}

#[test]
fn an_item_waits_for_those_that_it_names() {
    assert_orders(&[
        ("* T1 [P] A|* T2 [P] B|* T3 [P] C|* T4 [P] D (depends on T1, T3) like T2", "d<ac"),
        ("* T1 [P] A|* T2 [P] B|* T3 [P] C|* T4 [P] D|  Depends on: T1-T3", "d<abc"),
        ("* T1 [P] A|* T2 [P] B|* T3 [P] after T1, parallel with T2", "c<a"),
        ("* T1 [P] A|* T2 [P] does not depend on T1|* T3 [P] doesn't depend on T1", ""),
        ("* T1 A test that passes after T2|* T2 B", "b<a"),
        ("* T1 A|* T2 B (depends on T3)|* T3 C", "b<ac c<a"),
        ("* T1 A (depends on T9)", "a<T9"),
    ]);
}

#[test]
fn a_finished_item_does_not_break_the_order() {
    assert_orders(&[
        ("* T1 A|- [x] T2 B|- [x] T3 C|* T4 D", "b<a c<ab d<ac"),
        ("* T1 A|- [-] T2 B|* T3 C", "b<a c<a"),
        ("* T1 A|- [x] T2 B|  - [x] C|* T3 D", "b<ac c<a d<ab"),
    ]);
}

#[test]
fn an_ordered_item_ends_after_its_parts() {
    assert_orders(&[
        ("* 1.1 A|* 1.2 B|  * 1.2.1 C|  * 1.2.2 D after 1.2|* 1.3 E", "b<d c<a d<c e<b"),
        ("* T1 A|  * B|  * C|* T2 D", "a<bc d<a"),
    ]);
}

proptest! {
    #[test]
    fn an_order_that_names_no_later_item_has_no_cycle(
        text in r"((#{1,3} (Phase 1|US[12]|é)| {0,4}(-|1\.) \[[ x-]\] (T[1-3]|1\.[12]|é)( \[P\])?( after T[1-3])?)\n){0,14}"
    ) {
        let waits = order::dependencies(&Plan::of(&text)).unwrap();
        let mut done = std::collections::BTreeSet::new();
        while let Some(at) = (0..waits.len()).find(|at| !done.contains(at) && waits[*at].items.is_subset(&done)) {
            done.insert(at);
        }
        prop_assert_eq!(done.len(), waits.len());
    }
}
