//! A remote that is unreachable, that refuses, or whose reply is lost.

use super::*;

fn set_reachable(world: &World, is_reachable: bool) {
    let (here, away) = (remote(world), world.root.join("away"));
    if is_reachable { std::fs::rename(away, here) } else { std::fs::rename(here, away) }.unwrap();
}

#[test]
fn out_of_reach_there_are_no_new_claims_and_running_work_goes_on() {
    let ann = founder(|world| {
        world.add_command("a", "mark ran; await go; touch a.txt", "");
        add_writer(world, "b", "");
    });
    let worker = ann.start_drain();
    ann.wait_for_mark("ran");
    set_reachable(&ann, false);
    ann.open_gate("go");
    worker.wait().exits(0).says("`origin` is unreachable");
    ann.claim(&["b"]).exits(4).says("unreachable");
    tick(&ann);
    assert_eq!((&ann.status("a")["gate"], &*ann.phase("b")), (&"blocked".into(), "ready"));
    let alerts = ann.alerts();
    assert!(
        alerts.len() == 1 && alerts[0]["message"].as_str().unwrap().contains("unreachable"),
        "{alerts:?}"
    );

    set_reachable(&ann, true);
    tick(&ann);
    ann.wait_for_phase("a", "closed");
    ann.drain().ok();
    assert_eq!(landed(&ann), ["a", "b"]);
    assert_eq!((ann.marks("ran").len(), ann.alerts()), (2, Vec::new()));
}

#[test]
fn a_remote_that_refuses_says_why_and_is_not_asked_for_ever() {
    let ann = founder(|world| add_writer(world, "a", ""));
    let refuse = |pattern: &str| {
        let script =
            format!("! grep -q ' {pattern}' || {{ mark refused x; echo 'house rules' >&2; exit 1; }}");
        ann.write_script(remote(&ann).join("hooks/pre-receive"), &script);
    };
    refuse("refs/crank/");
    ann.crank(&["doctor"]).exits(1).prints("`origin` refuses crank's refs").prints("house rules");
    ann.drain().exits(0).says("refuses crank's refs");
    assert_eq!((ann.marks("ran").len(), ann.alerts().len()), (0, 1));

    refuse("refs/heads/main");
    ann.crank(&["doctor"]).prints("accepts claims");
    let refusals = ann.marks("refused").len();
    ann.drain().ok();
    tick(&ann);
    crate::support::landing::assert_blocked(&ann, "house rules");
    assert_eq!((ann.marks("refused").len(), claims(&ann)), (refusals + 1, vec!["a Ann working".to_owned()]));

    refuse("nothing");
    ann.crank(&["land", "a"]).ok();
    assert_eq!((landed(&ann), claims(&ann)), (vec!["a".to_owned()], Vec::new()));
}

#[test]
fn a_push_whose_reply_is_lost_counts_once() {
    let ann = founder(|world| add_writer(world, "a", ""));
    // The remote's refs have changed by the time that this hook runs.
    let hook = "[ $1 != committed ] || { mark cut x; kill -9 $PPID; }";
    ann.write_script(remote(&ann).join("hooks/reference-transaction"), hook);
    ann.drain().ok();
    assert_eq!((landed(&ann), claims(&ann)), (vec!["a".to_owned()], Vec::new()));
    assert_eq!((&*ann.phase("a"), ann.alerts()), ("closed", Vec::new()));
    assert!(ann.marks("cut").len() >= 2, "the claim and the landing were not both cut off");
}
