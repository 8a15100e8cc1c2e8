//! `[review]`.

use crate::support::{World, landing::world_with_agent};

/// The author adds a line to `work` in each attempt. Each prompt is kept as `ROLE-ATTEMPT`.
fn world_with_reviewer(config: &str, reviewer: &str) -> World {
    let agent = format!(
        r#"mark roles $CRANK_ROLE; cp "$1" "$WORLD/$CRANK_ROLE-$CRANK_ATTEMPT"
        if [ $CRANK_ROLE = review ]; then {reviewer}
        exit; fi
        echo "line $CRANK_ATTEMPT" >> work; exec crank done --note "note $CRANK_ATTEMPT""#
    );
    world_with_agent(&format!("check = 'true'\n[review]\n{config}"), &agent)
}

fn prompt(world: &World, name: &str) -> String {
    world.read(world.root.join(name))
}

#[test]
fn it_reads_the_task_the_diff_and_the_findings_and_its_approval_lands_the_work() {
    let world = world_with_reviewer("", "crank done --note sound --message 'not mine'");
    world.add_unsupervised("a", "touches: [docs]");
    world.drain().ok();
    assert_eq!(world.marks("roles"), ["author", "review"]);
    for words in ["Do a.", "+line 1", "work: it is outside the task's `touches`", "note 1"] {
        assert!(prompt(&world, "review-2").contains(words), "{words}");
    }
    assert!(world.git(&["log", "-1", "--format=%B"]).starts_with("Task a\n\nnote 1\n\nCrank-Task"));
    world.crank(&["digest"]).prints("reviewer: fake approved in round 1: sound");
    assert_eq!(world.status("a")["note"], "note 1");
}

#[test]
fn its_notes_go_to_the_author_and_the_next_review_is_only_about_them() {
    let world = world_with_reviewer(
        "",
        "if [ $CRANK_ATTEMPT = 2 ]; then crank report failed '- work:1: too short'; else crank done; fi",
    );
    world.drain().ok();
    assert_eq!(world.marks("roles"), ["author", "review", "author", "review"]);
    assert!(prompt(&world, "author-3").contains("work:1: too short"));
    let second = prompt(&world, "review-4");
    assert!(
        second.contains("work:1: too short") && second.contains("+line 3") && !second.contains("+line 1"),
        "{second}"
    );
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn lasting_disagreement_calls_a_person_after_the_last_round() {
    let world = world_with_reviewer("rounds = 3", "crank report failed 'work:1: wrong'");
    world.drain().ok();
    assert_eq!(world.marks("roles").join(" "), "author review author review author review");
    assert!(world.alerts()[0]["message"].as_str().unwrap().contains("work:1: wrong"));

    world.crank(&["answer", "a", "Do as it says."]).ok();
    world.drain().ok();
    assert_eq!(world.marks("roles")[6..], ["author"]);
    world.crank(&["why", "a"]).prints("no round left for its latest changes");
    world.crank(&["land", "a"]).ok();
    assert_eq!(world.landed(), ["a"]);
}

#[test]
fn silence_or_a_crash_calls_a_person_and_never_approves() {
    let rows = [
        ("", "exit 0"),
        ("[agents.fake]\ndone_on_exit = true", "exit 0"),
        ("", "kill -9 $$"),
        ("[limits]\nwedge = '1s'", "await never"),
        ("", "crank report failed"),
        ("", "crank report blocked 'cannot tell'"),
    ];
    for (config, reviewer) in rows {
        let world = world_with_reviewer(config, reviewer);
        world.drain().ok();
        assert_eq!(world.marks("roles"), ["author", "review"], "{reviewer}");
        world.crank(&["why", "a"]).prints("a needs review").prints("the reviewer gave no verdict");
        assert_eq!((world.landed().len(), world.alerts().len()), (0, 1));
    }
}

#[test]
fn it_cannot_change_the_work() {
    let reviewer = "echo edit >> work; touch new; git add -A; git commit -qm detached
        git switch -q crank/a; echo edit >> work; git commit -qam 'on the branch'; touch left; crank done";
    let world = world_with_reviewer("", reviewer);
    world.drain().ok();
    assert_eq!(world.git(&["diff", "--name-only", "main~", "main"]), ".crank/a.md\nwork");
    assert_eq!(world.read("work"), "line 1\n");
}

#[test]
fn it_has_its_own_agent_and_model_and_the_author_keeps_its_conversation() {
    let world = world_with_reviewer("", "");
    let critic = world.script(
        "critic",
        r#"mark critic "$2"; [ $CRANK_ATTEMPT != 2 ] || exec crank report failed again; crank done"#,
    );
    let resume = world.script("resume", "mark resumed; echo more >> work; crank done");
    world.configure(&format!(
        "check = 'true'\nreview = {{agent = 'critic', model = 'big'}}\nagents.fake.resume = ['{resume}']\n\
         agents.critic = {{command = ['{critic}', '{{prompt_file}}', '{{model}}'], resume = ['false']}}"
    ));
    world.drain().ok();
    assert_eq!((world.marks("critic"), world.marks("resumed").len()), (vec!["big".to_owned(); 2], 1));
    assert_eq!((world.landed().len(), &world.status("a")["agent"]), (1, &"fake".into()));
}

#[test]
fn attended_work_and_a_persons_command_get_none_and_a_missing_reviewer_is_named_up_front() {
    let world = world_with_reviewer("", "");
    world.add_task("a", "");
    world.add_command("b", "touch b", "");
    world.crank(&["start", "a"]).ok();
    world.wait_for_phase("a", "review");
    world.drain().ok();
    assert_eq!((world.marks("roles"), world.landed()), (vec!["author".to_owned()], vec!["b".to_owned()]));

    world.configure("review.agent = 'nobody'");
    world.add_unsupervised("c", "");
    world.drain().exits(1).says("unknown agent `nobody`");
    world.crank(&["doctor"]).exits(1).prints("for [review]");
}

#[test]
fn its_commit_does_not_pass_to_a_retry_after_a_cancel() {
    let reviewer = r#"[ ! -e "$WORLD/marks/spoilt" ] || exec crank done
        git switch -q crank/a; echo spoilt >> work; git commit -qam spoilt; mark spoilt; await never"#;
    let world = world_with_reviewer("", reviewer);
    let worker = world.start_drain();
    world.wait_for_mark("spoilt");
    world.crank(&["cancel", "a"]).ok();
    worker.wait();
    world.crank(&["retry", "a"]).ok();
    world.drain().ok();
    assert_eq!(world.read("work"), "line 1\nline 1\n");
}

#[test]
fn its_usage_limit_is_a_wait_that_costs_no_round() {
    let config = "rounds = 1\n[agents.fake]\nusage_limit = 'quota'\nusage_wait = '1s'";
    let world = world_with_reviewer(config, "[ $CRANK_ATTEMPT != 2 ] || { echo quota; exit 1; }; crank done");
    let _worker = world.start_worker();
    world.wait_for_phase("a", "closed");
    assert_eq!(world.marks("roles"), ["author", "review", "review"]);
}
