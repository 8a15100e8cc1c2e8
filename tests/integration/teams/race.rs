//! Clones that want the same tasks, and the same base.

use super::*;

#[test]
fn six_clones_race_over_sixty_tasks_and_each_lands_once() {
    let ids: Vec<String> = (0..60).map(|number| format!("t{number:02}")).collect();
    let ann = founder(|world| {
        for (number, id) in ids.iter().enumerate() {
            // The last ten each need the file of an earlier task, whoever has landed that.
            let earlier = number.checked_sub(50).map(|number| &ids[number]);
            let script = format!("mark ran; cat {}.* > {id}.txt", earlier.map_or("README", String::as_str));
            world.add_command(
                id,
                &script,
                &earlier.map(|it| format!("depends_on: [{it}]")).unwrap_or_default(),
            );
        }
    });
    let others = ["Bob", "Cy", "Di", "Ed", "Flo"].map(|name| teammate(&ann, name));
    let clones: Vec<&World> = others.iter().chain([&ann]).collect();
    let mut workers: Vec<_> = clones.iter().map(|clone| clone.start_drain()).collect();
    // A busy machine gets its patience for every ten landings, and not once for all.
    for count in (10..=ids.len()).step_by(10) {
        let path = ann.root.join("remote.git/refs/heads/main");
        let mut last_tip = None;
        ann.wait_until(&format!("{count} tasks have landed"), || {
            let tip = ann.read_if_present(&path);
            let has_moved = tip.is_none() || std::mem::replace(&mut last_tip, tip) != last_tip;
            (has_moved && landed(&ann).len() >= count) || !workers.iter_mut().any(|it| it.is_running())
        });
    }
    crate::support::landing::finish(workers);

    let sorted = |mut ids: Vec<String>| {
        ids.sort();
        ids
    };
    assert_eq!(sorted(landed(&ann)), ids);
    assert_eq!(sorted(clones.iter().flat_map(|clone| clone.marks("ran")).collect()), ids);
    assert!(clones.iter().filter(|clone| !clone.marks("ran").is_empty()).count() > 1);
    assert_eq!(claims(&ann), NONE);
    for clone in clones {
        tick(clone);
        assert_eq!(clone.git(&["status", "--short", "--branch"]), "## main...origin/main");
        assert_eq!((clone.crank(&["list"]).ok(), clone.alerts()), (String::new(), Vec::new()));
    }
}

#[test]
fn a_refused_push_is_checked_again_with_the_teammates_work() {
    let (ann, bob) = pair(|world| {
        world.configure("sync = true\ncheck = '! ls a.txt b.txt'\n[limits]\npoll = '1h'");
        add_writer(world, "a", "");
        add_writer(world, "b", "");
    });
    ann.write_script(".git/hooks/pre-push", "mark pushing; await go");
    let worker = ann.start_drain();
    ann.wait_for_mark("pushing");
    bob.drain().ok();
    ann.open_gate("go");
    worker.wait();
    // Each passes alone, and they break together.
    assert_eq!((landed(&ann), ann.marks("pushing").len()), (vec!["b".to_owned()], 1));
    assert_eq!(ann.status("a")["gate"], "rebase-failed");
    assert_eq!(claims(&ann), ["a Ann working"]);
}
