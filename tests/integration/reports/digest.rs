//! `crank digest`.

use serde_json::json;

use crate::support::World;

fn after_a_night() -> World {
    let world = World::new();
    world.configure("check = 'test ! -e draft'");
    for id in ["good", "bad", "ask"] {
        world.add_unsupervised(id, "");
    }
    world.add_unsupervised("later", "depends_on: [bad]");
    world.add_task("yours", "");
    world.commit_all();
    world.script_agent(
        r#"case $CRANK_TASK_ID$CRANK_ATTEMPT in
        good1) touch draft; crank done ;;
        good2) rm draft; printf '1\n2\n' > README.md; crank done --note "$(printf 'See ![x](y) <b>\033[2J')" ;;
        bad1) crank report failed 'no such API' ;;
        ask1) crank report blocked 'Which port?' ;;
        esac"#,
    );
    world.drain().exits(1);
    world
}

#[test]
fn the_digest_tells_what_landed_failed_and_waits_with_the_next_steps() {
    let world = after_a_night();
    let (digest, commit) = (world.json(&["digest"]), world.git(&["rev-parse", "main"]));
    let landed = &digest["landed"][0];
    assert_eq!((&landed["task_id"], &landed["commit"]), (&json!("good"), &json!(commit)));
    assert_eq!(landed["diff"], json!({ "files": 1, "added": 2, "removed": 1 }));
    assert_eq!(landed["next"][1]["command"], "crank undo good");
    assert_eq!(digest["failed"][0]["reasons"][0], "no such API");
    assert_eq!(digest["ready"], json!(["yours"]));

    let text = world.crank(&["digest"]).ok();
    let expected = [
        "1 landed, 1 blocked, 1 failed",
        &commit[..8],
        "+2 -1 in 1 file, 2 attempts by fake in ",
        "See ![x](y)",
        "$ crank undo good",
        "$ crank retry bad",
        "Which port?",
        "$ crank answer ask TEXT",
        "it depends on bad, which has failed",
    ];
    for words in expected {
        assert!(text.contains(words), "{words} is not in\n{text}");
    }
    assert!(!text.contains('\x1b'));
    let markdown = world.crank(&["digest", "--markdown"]).prints("## Landed (1)\n\n- **good** Task good");
    markdown.prints(r"See \!\[x\](y) \<b\>").prints("`crank undo good`");
}

#[test]
fn since_bounds_what_landed_but_hides_nothing_that_still_needs_a_person() {
    let world = after_a_night();
    let digest = world.json(&["digest", "--since", "0s"]);
    assert_eq!(digest["landed"], json!([]));
    assert_eq!(
        (&digest["failed"][0]["task_id"], &digest["needs_person"][0]["task_id"]),
        (&json!("bad"), &json!("ask"))
    );
    world.crank(&["digest", "--since", "900y"]).prints("1 landed");
    world.crank(&["digest", "--since", "soon"]).exits(2).says("not a duration");

    world.crank(&["task", "reopen", "good"]).ok();
    assert!(!world.crank(&["digest"]).prints("since reopened").stdout.contains("crank undo"));
}
