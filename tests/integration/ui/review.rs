//! `crank review`, driven by real keys in real tmux.

use crate::support::{Client, World};

fn world_in_review(ids: &[&str], config: &str, agent: &str) -> World {
    let world = World::new();
    world.configure(&format!("check = 'true'\n[land]\nunsupervised = 'review'\n{config}"));
    world.write("shared", "1\n2\n3\n4\n5\n6\n7\n8\n9\n");
    ids.iter().for_each(|id| world.add_unsupervised(id, ""));
    world.commit_all();
    world.script_agent(agent);
    world.drain().ok();
    world
}

fn open<'w>(world: &'w World, args: &str) -> Client<'w> {
    let client = world.terminal(&format!("crank review {args}; echo \"ended with $?\"; read -r _"));
    client.resize(80, 50);
    client.wait_for("q close");
    client
}

#[track_caller]
fn type_until(client: &Client, keys: &str, words: &str) {
    client.type_text(keys);
    client.wait_for(words);
}

#[test]
fn comments_go_back_as_one_answer_and_the_next_look_shows_only_the_round() {
    let world = world_in_review(
        &["a"],
        "",
        r#"if [ $CRANK_ATTEMPT = 1 ]; then
            printf 'tries = 3\nwait = 1\n' > 'my "file"'; sed -i.old /^2/d shared; rm shared.old
            crank done --note 'It retries now.' --message 'Retry uploads'
        else
            cp "$1" "$WORLD/prompt"; git merge -q --no-edit main; printf 'tries = 5\nwait = 1\n' > 'my "file"'; crank done
        fi"#,
    );
    // Uncommitted work is part of a look, though the repository never gets its tree.
    world.write(world.worktree("a").join("typed"), "by the person\n");
    let client = open(&world, "a");
    for words in ["Do a.", "It retries now.", "Retry uploads", "my \"file\"  +2 -0, new file", "1 +tries = 3"]
    {
        client.wait_for(words);
    }
    type_until(&client, "/tries =\rcMake it 5.\r", "you: Make it 5.");
    type_until(&client, "]jjcWhy?\rq", "ended with 0");
    world.write("shared", "1\n2\n3\n4\n5\n6\n7\n8\nof the base\n");
    world.commit_all();

    let client = open(&world, "");
    type_until(&client, "s", "Send 2 comments to a?");
    client.press(&["y"]);
    world.wait_until("it has had its second round", || {
        world.status("a")["attempt"] == 2 && world.phase("a") == "review"
    });
    let answer = "my \"file\":1: Make it 5.\n> tries = 3\n\nshared:2 (a removed line): Why?\n> 2\n";
    assert!(world.read(world.root.join("prompt")).contains(answer));
    client.wait_until("the answer is taken", |it| it.contains("ended with 0") || it.contains("last review"));

    let client = open(&world, "a");
    client.wait_for("1 file changed since your last review, +1 -1");
    assert!(!client.screen().contains("you:"));
    type_until(&client, "w", "3 files, +3 -1");
    type_until(&client, "ly", "Landed a.");
    assert!(!world.state_dir().join("reviews/a").exists());
}

#[test]
fn all_that_waits_is_landed_in_turn_but_never_unseen() {
    let world = world_in_review(&["a", "b"], "", "echo seen > $CRANK_TASK_ID; crank done");
    let client = open(&world, "");
    type_until(&client, "/+1 -0\r]jcOn this line.\r", "task 1 of 2");
    type_until(&client, "l", "Land a, and drop 1 comment?");
    world.write(world.worktree("a").join("a"), "unseen\n");
    type_until(&client, "y", "Nothing has landed");
    for words in ["+unseen", "you, on a:1: On this line."] {
        client.wait_for(words);
    }
    assert_eq!(world.phase("a"), "review");
    type_until(&client, "ly", "task 2 of 2");

    type_until(&client, "t", "This is the worktree of b");
    // A shell that is killed does not give the terminal back by itself.
    type_until(&client, "echo tried >> b; kill -9 $$\r", "Press enter");
    type_until(&client, "\r", "+tried");
    type_until(&client, "ly", "ended with 0");
    assert_eq!((world.read("a"), world.read("b")), ("unseen\n".into(), "seen\ntried\n".into()));
    world.terminal("crank review; echo \"ended with $?\"; read -r _").wait_for("ended with 3");
}

#[test]
fn a_reviewers_notes_stand_at_their_lines_and_a_pruned_look_shows_the_whole() {
    let world = world_in_review(
        &["a"],
        "[review]\nrounds = 1",
        r#"[ $CRANK_ROLE = review ] && exec crank report failed "$(printf 'new:2: Not two.\nIt lacks a test.')"
        printf 'one\ntwo\n' > new; crank done"#,
    );
    let gone = "1".repeat(40);
    let look = serde_json::json!({ "look": { "from": gone, "to": gone, "round": "" } });
    world.write(world.state_dir().join("reviews/a/review.json"), look.to_string());
    let client = open(&world, "a");
    for words in
        ["2 +two\n     ┃ reviewer: Not two.", "It lacks a test.", "cannot compare this with your last review"]
    {
        client.wait_for(words);
    }
    type_until(&client, "q", "ended with 0");
    world.crank(&["cancel", "a"]).ok();
    world.crank(&["task", "close", "a"]).ok();
    world.crank(&["clean"]).ok();
    assert!(!world.state_dir().join("reviews/a").exists());
}

#[test]
fn another_tool_reads_the_diff_and_answers_through_a_pipe() {
    let world = World::new();
    world.add_task("a", "status: needs_human");
    world.crank(&["review"]).exits(2).says("needs a terminal").says("crank diff");
    world.crank(&["answer", "a", "-"]).exits(2).says("the answer is empty");
    world.script_agent("cp \"$1\" \"$WORLD/prompt\"; mark heard; await never");
    world.sh("printf 'x:1: one\\n\\nx:2: two\\n' | crank answer a -").ok();
    world.wait_for_mark("heard");
    assert!(world.read(world.root.join("prompt")).contains("x:1: one\n\nx:2: two\n"));
}
