//! What works on a runner as it does at home, and what is refused.

use super::Scene;
use crate::support::World;

#[test]
fn a_task_lands_from_a_runner_that_has_only_a_shell_and_git() {
    let there = r#"case $PWD in */far/*) ;; *) exit 9;; esac"#;
    let scene = Scene::new(
        &format!(
            "copy = ['.env']\nsetup = '{there}; echo made > generated; echo changed > README.md'\n\
             services = 'sleep 600 & echo $! > pid'\nteardown = 'touch $WORLD/marks/down'\n\
             check = '{there}; test -e generated -a ! -e helper.cache -a -z \"$TOKEN\" && kill -0 $(cat pid)'"
        ),
        "env = ['TOKEN']",
    );
    scene.set_far_path("/nowhere");
    scene.write(".gitignore", ".env\n*.cache\n");
    scene.write("old", "");
    scene.commit_all();
    scene.write(".env", "copied");
    scene.add_unsupervised("a", "accept: test -e work");
    scene.script_agent(
        r#"mark seen "$(cat .env) ${#TOKEN} ${OTHER:-none} $CRANK_ROLE $(git remote | wc -l) $(git log -1 --format=%s main)"
        git rm -q old; git commit -qm removed; echo done > work; chmod +x work; touch helper.cache
        mark filed "$(crank add Later --id later)"; crank done --note 'From afar.'; await never"#,
    );
    scene.sh("TOKEN=s3cr3t OTHER=x CRANK_LOG=debug crank worker --mode unsupervised --drain --runner box 2> ../debug.log").ok();
    assert_eq!(
        (scene.marks("seen"), scene.marks("filed")),
        (vec!["copied 6 none author 0 by the user".into()], vec!["later".into()])
    );
    assert_eq!(scene.git(&["show", "--format=", "--name-status", "--no-renames", "main"]), "D\told\nA\twork");
    assert_eq!(
        (scene.phase("later"), scene.json(&["why", "a"])["accept"]["result"].clone()),
        ("held".into(), "passed".into())
    );
    assert!(scene.root.join("marks/down").exists() && scene.far_dir().join("one/runner/.bin").exists());
    scene.crank(&["logs", "a"]).prints("this runs without helper.cache");
    scene.sh(r#"grep -rl s3cr3t "$WORLD""#).exits(1);
}

#[test]
fn hooks_tokens_and_the_transcript_come_home_and_the_conversation_is_resumed() {
    let scene = Scene::new("check = 'test -e second'\nagent = 'claude'\npermissions = 'bypass'", "");
    // It is installed only there.
    scene.script(
        "far/bin/claude",
        r#"hook() { echo "{\"hook_event_name\":\"$1\",\"session_id\":\"s1\",\"transcript_path\":\"$2\"}" | crank hook claude; }
            case "$*" in *'--resume s1'*) touch second ;; *) touch first ;; esac
            echo "{\"timestamp\":\"$(date -u +%FT%T.%3NZ)\",\"type\":\"assistant\",\"message\":{\"id\":\"m$CRANK_ATTEMPT\",\"content\":\"Said afar\",\"usage\":{\"input_tokens\":7}}}" >> ~/transcript
            hook UserPromptSubmit ~/transcript; crank done"#,
    );
    scene.set_far_path(&format!(
        "{0}/bin:{1}",
        scene.far_dir().display(),
        crate::support::bin_dir().display()
    ));
    scene.add_unsupervised("a", "");
    scene.start_remote_drain().wait().ok();
    std::fs::remove_file(scene.far_dir().join("transcript")).unwrap();
    assert_eq!((scene.landed(), scene.status("a")["tokens"]["input"].as_u64()), (vec!["a".into()], Some(14)));
    scene.crank(&["logs", "a", "--transcript"]).prints("Said afar");
}

#[test]
fn the_agents_screen_keys_size_and_nudges_are_those_of_the_pane() {
    let scene = Scene::new("check = 'true'", "");
    scene.add_task("a", "");
    scene.script_agent(r#"while echo "size $(stty size)?"; read -r line; do mark typed "$line"; [ "$line" != end ] || crank done; done"#);
    let client = scene.terminal("exec crank worker --mode supervised --runner box");
    client.wait_for("enter pick");
    client.press(&["Enter"]);
    client.wait_for("size 24 80?");
    client.resize(100, 30);
    client.wait_until("it has the new size", |screen| {
        client.press(&["Enter"]);
        screen.contains("size 30 100?")
    });
    scene.wait_until("a nudge is typed", || scene.crank(&["nudge", "a", "Carry on"]).code == Some(0));
    client.type_text("end\r");
    scene.wait_for_phase("a", "review");
    assert!(scene.marks("typed").ends_with(&["Carry on".into(), "end".into()]));
}

#[test]
fn a_conflict_is_repaired_and_reviewed_there_and_a_warm_slot_skips_setup() {
    let scene = Scene::new(
        "setup = 'mkdir -p deps; echo >> $WORLD/marks/setup'\nkeep = ['deps']\nsetup_inputs = ['lock']\n\
         check = 'test -d deps -a ! -e spoilt'\n[review]",
        "",
    );
    scene.add_unsupervised("a", "");
    scene.add_unsupervised("b", "depends_on: [a]");
    scene.script_agent(
        r#"case $CRANK_TASK_ID-$CRANK_ROLE in
            a-author) echo ours > README.md; mark started; await moved ;;
            a-repair) git rev-parse -q --verify MERGE_HEAD && grep -q '<<<<' README.md && echo both > README.md && git commit -qam merged ;;
            b-author) cp README.md b ;;
            *) touch spoilt ;;
        esac; crank done"#,
    );
    let worker = scene.start_remote_drain();
    scene.wait_for_mark("started");
    scene.sh("echo theirs > README.md; git commit -qm theirs README.md").ok();
    scene.open_gate("moved");
    worker.wait().ok();
    assert_eq!((scene.landed().len(), scene.read("b"), scene.marks("setup").len()), (2, "both\n".into(), 1));
    assert!(scene.read_if_present("spoilt").is_none());
}

#[test]
fn what_cannot_travel_is_refused_before_any_claim() {
    let rows = [
        ("printf '[submodule \"x\"]\\n' > .gitmodules", "uses submodules"),
        ("mkdir art; echo '*.psd filter=lfs -text' > art/.gitattributes", "such as LFS"),
        (
            "echo 'copy = [\"many\"]' >> .crank/config.toml; mkdir many; cd many; touch $(seq 201)",
            "too many to send",
        ),
        (
            "printf '[runners.own]\\ncommand = [\"sh\"]' >> .crank/config.toml",
            "a repository's config may not set",
        ),
        (": > ~/.crank/config.toml", "there is no runner `box`"),
    ];
    for (change, words) in rows {
        let world = World::new();
        world
            .sh(&format!("printf '[runners.box]\\ncommand = [\"false\"]' >> ~/.crank/config.toml; {change}"))
            .ok();
        world.add_command("a", "mark ran", "");
        world.commit_all();
        world.crank(&["worker", "--mode", "unsupervised", "--drain", "--runner", "box"]).exits(1).says(words);
        world.crank(&["start", "a", "--runner", "box"]).exits(1).says(words);
        assert_eq!(world.phase("a"), "ready");
    }
}
