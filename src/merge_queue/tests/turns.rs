use super::*;

/// Plays `moves`, and words each entry's turn. `x` conflicts with `a`, and `y` has an `accept`.
fn turns_after(slots: usize, batch: usize, moves: &str) -> String {
    let mut queue = MergeQueue::new(commit(""));
    let turns = |queue: &MergeQueue| {
        let running = queue.entries.iter().filter(|it| queue.is_checking(&it.run)).count();
        let free_slots = (slots > 0).then(|| slots.saturating_sub(running));
        queue.turns(Capacity { free_slots, batch, is_base_locked: false })
    };
    for (verb, tasks) in moves.split(' ').map(|it| it.split_once(':').unwrap()) {
        for task in tasks.chars() {
            let run = run_of(task);
            let check = || match &turns(&queue)[queue.position(&run).unwrap()] {
                Turn::Check(check) => check.clone(),
                Turn::Checking => queue.entry(&run).unwrap().checked.clone().unwrap().check,
                other => panic!("{task} may not check: {other:?}"),
            };
            let state = match verb {
                "start" => Some(CheckState::Running),
                "pass" => Some(CheckState::Passed),
                "fail" if check().failures == 0 => Some(CheckState::Failed),
                "fail" => Some(CheckState::FailedEveryTry),
                _ => None,
            };
            match (verb, state) {
                (_, Some(state)) => {
                    let check = check();
                    queue.record_check(&run, &check, state);
                }
                ("join", _) => queue.join(entry(task, task == 'y'), None),
                ("leave", _) => queue.leave(&run),
                ("kill", _) => queue.abandon_check(&run),
                ("commit", _) => queue.see_base(commit(&with(&queue.base.tree, task))),
                ("land", _) if queue.is_stale && queue.overtake(task == 's') != Overtaken::Lands => {}
                ("land", _) => {
                    let base = queue.base.clone();
                    queue.record_landing(&run, &base.id, commit(&with(&base.tree, task)), true);
                }
                _ => panic!("no move {verb}"),
            }
            merge_all(&mut queue, |task, onto| task == 'x' && onto.contains('a'));
        }
    }
    let word = |(entry, turn): (&Entry, Turn)| {
        let what = match turn {
            Turn::Check(Check { scope: Scope::Accept, .. }) => "accept".to_owned(),
            Turn::Check(Check { tree, failures: 0, .. }) => format!("check({tree})"),
            Turn::Check(_) => "rerun".to_owned(),
            Turn::Wait(Wait::Batch(id)) => format!("with({id})"),
            Turn::Wait(Wait::Verdict(id)) => format!("doubt({id})"),
            Turn::Wait(wait) => format!("{wait:?}").to_lowercase(),
            other => format!("{other:?}").to_lowercase(),
        };
        format!("{}:{what}", entry.task_id)
    };
    queue.entries.iter().zip(turns(&queue)).map(word).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_turns(slots: usize, batch: usize, rows: &[(&str, &str)]) {
    for (moves, expected) in rows {
        assert_eq!(turns_after(slots, batch, moves), *expected, "{moves}");
    }
}

#[test]
fn each_entry_is_checked_once_on_those_ahead_of_it() {
    let rows = [
        ("join:abc", "a:check(a) b:check(ab) c:check(abc)"),
        ("join:abc pass:cb start:a", "a:checking b:ahead c:ahead"),
        ("join:abc pass:ab start:c land:a", "b:publish c:checking"),
        ("join:abc pass:bc leave:a", "b:check(b) c:check(bc)"),
        ("join:abc pass:ac leave:b", "a:publish c:check(ac)"),
        ("join:ab start:ab kill:a", "a:check(a) b:checking"),
        ("join:ab pass:b join:a", "a:check(a) b:ahead"),
        ("join:axb", "a:check(a) x:repair b:check(ab)"),
        ("join:axb pass:b leave:x", "a:check(a) b:ahead"),
    ];
    // Without a limit on slots, nothing waits, and so nothing is batched.
    assert_turns(0, 8, &rows);
}

#[test]
fn nobody_is_blamed_while_the_fault_may_lie_ahead() {
    let rows = [
        ("join:ab fail:a", "a:rerun b:check(ab)"),
        ("join:ab fail:ab", "a:rerun b:doubt(a)"),
        ("join:ab fail:ab pass:a", "a:publish b:rerun"),
        ("join:ab fail:aba", "a:blame b:doubt(a)"),
        ("join:ab fail:aba leave:a", "b:check(b)"),
        ("join:ab fail:bb", "a:check(a) b:doubt(a)"),
        ("join:ab fail:bb pass:a land:a", "b:blame"),
        ("join:ab fail:aa", "a:blame b:doubt(a)"),
        ("join:ab pass:b fail:aa", "a:blame b:ahead"),
        ("join:ax fail:a", "a:rerun x:doubt(a)"),
        ("join:a fail:a start:a kill:a", "a:rerun"),
    ];
    assert_turns(0, 1, &rows);
}

#[test]
fn slots_go_to_the_front_and_a_failing_batch_is_bisected() {
    assert_turns(2, 1, &[("join:abc", "a:check(a) b:check(ab) c:slot")]);
    assert_turns(
        2,
        8,
        &[("join:ab", "a:check(a) b:check(ab)"), ("join:abc", "a:with(b) b:check(ab) c:check(abc)")],
    );
    let rows = [
        ("join:abcde", "a:with(d) b:with(d) c:with(d) d:check(abcd) e:slot"),
        ("join:abcde pass:d", "a:publish b:ahead c:ahead d:ahead e:check(abcde)"),
        ("join:abcd fail:d", "a:with(b) b:check(ab) c:slot d:doubt(a)"),
        ("join:abcd fail:d pass:b", "a:publish b:ahead c:check(abc) d:doubt(c)"),
        ("join:abcd fail:d pass:bc", "a:publish b:ahead c:ahead d:rerun"),
        ("join:abcd fail:db", "a:check(a) b:doubt(a) c:slot d:doubt(b)"),
        ("join:abc pass:c leave:c", "a:with(b) b:check(ab)"),
        ("join:ya pass:a", "y:accept a:ahead"),
        ("join:ya pass:ay", "y:publish a:ahead"),
        ("join:ya pass:ay leave:a", "y:check(y)"),
    ];
    assert_turns(1, 4, &rows);
}

#[test]
fn the_users_commits_cost_two_checks_at_most() {
    let rows = [
        ("join:a commit:U", "a:check(Ua)"),
        ("join:a start:a commit:U join:b", "a:checking b:basemoved"),
        ("join:a pass:a commit:U join:b land:a", "a:check(Ua) b:check(Uab)"),
        ("join:ab pass:ab commit:U land:a pass:ab commit:V land:a", "b:publish"),
        ("join:ab pass:ab commit:U land:a pass:ab commit:V land:ab", ""),
        ("join:a fail:a commit:U fail:a", "a:blame"),
        // The commits touch a file of `s`, which makes way.
        ("join:sb pass:s commit:U land:s pass:s commit:V land:s", "b:check(UVb) s:check(UVbs)"),
    ];
    assert_turns(0, 1, &rows);
}
