//! The message of the commit that lands.

use crate::support::{World, landing::world_with_agent};

const TYPED: &str = r#"head -1 "$1" | grep -Eq '^(feat|fix|revert): ' || { echo 'needs a type'; exit 1; }"#;
const REVIEWED: &str = "check = 'true'\n[land]\nunsupervised = 'review'";

fn last(world: &World, format: &str) -> String {
    world.git(&["log", "-1", &format!("--format={format}"), "main"])
}

#[test]
fn the_agents_message_lands_with_the_trailers_of_its_commits() {
    let agent =
        "touch a; git add .; git commit -qsm wip; crank done --message 'feat: $(a) `b`' --note Why.; exit";
    let world = world_with_agent("check = 'true'", agent);
    world.drain().ok();
    let expected =
        "feat: $(a) `b`\n\nWhy.\n\nSigned-off-by: Test <test@example.invalid>\nCrank-Task: a\nCrank-Run: ";
    assert!(last(&world, "%B").starts_with(expected), "{}", last(&world, "%B"));
}

#[test]
fn where_a_hook_refuses_the_title_the_agents_own_subject_lands() {
    let world =
        world_with_agent("check = 'true'", "mark ran; touch a; git add .; git commit -qm 'feat: a'; touch b");
    world.write_script(".git/hooks/commit-msg", TYPED);
    world.drain().ok();
    assert_eq!((last(&world, "%s").as_str(), world.marks("ran").len()), ("feat: a", 1));
}

#[test]
fn an_agent_with_no_acceptable_message_is_asked_for_one_and_its_work_can_be_undone() {
    let agent = r#"touch a; ! grep -q 'needs a type' "$1" || exec crank done --message 'fix: a'"#;
    let world = world_with_agent("check = 'true'", agent);
    world.write_script(".git/hooks/commit-msg", TYPED);
    world.drain().ok();
    assert_eq!(last(&world, "%s"), "fix: a");
    world.crank(&["undo", "a"]).ok();
    assert_eq!(last(&world, "%s"), "revert: fix: a");
}

#[test]
fn the_body_is_wrapped_and_holds_every_round() {
    let long = "Added a retry loop around the upload call, with a pause that doubles each time.";
    let world = world_with_agent(REVIEWED, &format!("touch a; exec crank done --note '{long}'"));
    world.drain().ok();
    world.script_agent("mv a b; crank done --note 'Renamed it.'");
    world.crank(&["answer", "a", "Rename it."]).ok();
    world.drain().ok();
    world.crank(&["land", "a"]).ok();
    let expected = format!("Task a\n\n{}\n\nRenamed it.\n\nCrank-Task: a\n", long.replace(" each", "\neach"));
    assert!(last(&world, "%B").starts_with(&expected), "{}", last(&world, "%B"));
}

#[test]
fn a_persons_message_wins_and_is_shown_again_if_a_hook_refuses_it() {
    let world = world_with_agent(REVIEWED, "mark ran; touch a; exec crank done --message 'feat: its'");
    world.write_script(".git/hooks/commit-msg", TYPED);
    world.drain().ok();
    world.crank(&["land", "a", "--message", " "]).exits(2);
    world.crank(&["land", "a", "--message", "my long text"]).says("needs a type").says("Yours was:");
    assert!(world.landed().is_empty());
    world.crank(&["land", "a", "--message", "fix: mine\n\n#12 is why."]).ok();
    assert!(last(&world, "%B").starts_with("fix: mine\n\n#12 is why.\n\nCrank-Task: a\n"));
    assert_eq!(world.marks("ran").len(), 1);
}

#[test]
fn the_editor_starts_from_the_agents_message_and_an_empty_one_lands_nothing() {
    let world = world_with_agent(REVIEWED, "touch a; exec crank done --message 'feat: its'");
    world.drain().ok();
    assert_ne!(world.sh("EDITOR='cp /dev/null' crank land a --edit").code, Some(0));
    assert!(world.landed().is_empty());
    let editor = world.script("editor", r#"text=$(sed s/its/ours/ "$1"); echo "$text" > "$1""#);
    world.sh(&format!("EDITOR={editor} crank land a --edit")).ok();
    assert!(last(&world, "%B").starts_with("feat: ours\n\nCrank-Task: a\n"), "{}", last(&world, "%B"));
}
