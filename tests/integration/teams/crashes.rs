//! A process dies around a push. Nothing lands twice, and no claim is stranded.

use super::*;

fn crash_at(world: &World, point: &str, command: &str) {
    let crashed = world.sh(&format!("ulimit -c 0; CRANK_CRASH_AT={point} exec {command}"));
    assert_eq!(crashed.code, None, "it never came to `{point}`: {}", crashed.stderr);
}

#[test]
fn each_push_survives_a_crash() {
    let ann = founder(|world| add_writer(world, "a", ""));
    for point in ["claim", "claim-push", "before-base-move", "land-push"] {
        crash_at(&ann, point, "crank worker --mode unsupervised --drain");
    }
    ann.drain().ok();
    assert_eq!((landed(&ann), ann.landed()), (vec!["a".to_owned()], vec!["a".to_owned()]));
    assert_eq!((&*ann.phase("a"), ann.marks("ran").len(), claims(&ann)), ("closed", 1, Vec::new()));

    crash_at(&ann, "land-push", "crank undo a");
    tick(&ann);
    assert_eq!((&*ann.phase("a"), &ann.status("a")["undone"]), ("needs_human", &true.into()));
    assert_eq!(ann.git(&["status", "--short", "--branch"]), "## main...origin/main");

    ann.add_unsupervised("b", "");
    crash_at(&ann, "claim-push", "crank-claim b -- true");
    assert_eq!(claims(&ann), ["b Ann working"]);
    tick(&ann);
    assert_eq!((claims(&ann), &*ann.phase("b")), (Vec::new(), "ready"));
}
