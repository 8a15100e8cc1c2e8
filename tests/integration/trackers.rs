//! GitHub Issues as a source of tasks, with the real gh and a mock of GitHub.

use crank::{project::Project, sys::lock::Lock, tracker};

use crate::support::{
    World,
    github::{Fault, GitHub, Issue, Response},
    pull_requests::await_look,
    watches::{add_watch, tick_with, with_events},
};

const VERBS: &str = "
[trackers.gh.verbs]
working = { label = 'crank: working' }
needs-decision = { label = 'question', comment = true }
blocked = { label = 'blocked', comment = true }
paused = { label = 'paused', comment = true }
failed = { label = 'failed', comment = true }
done = { label = 'done', state = 'closed', comment = true }
";
const UNSUPERVISED: &str = "supervision = 'unsupervised'";

/// Nothing is polled unless the test ticks, once the first look is over.
fn scene(keys: &str, issues: usize) -> (World, GitHub) {
    let world = World::new();
    world.configure(&format!(
        "check = 'true'\n[limits]\npoll = '1h'\n[trackers.gh]\nlabel = 'for crank'\n{keys}\n{VERBS}"
    ));
    let github = GitHub::start(&world);
    github.data().issues = (0..issues).map(|_| issue("Mend it", "It is broken.")).collect();
    (world, github)
}

fn issue(title: &str, body: &str) -> Issue {
    Issue {
        title: title.into(),
        body: Some(body.into()),
        labels: vec!["for crank".into()],
        ..Issue::default()
    }
}

fn tick(world: &World) {
    world.crank(&["tick"]).ok();
}

fn ids(world: &World) -> Vec<String> {
    let tasks = world.json(&["task", "list", "--all"]);
    let mut ids: Vec<String> =
        tasks.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap().into()).collect();
    ids.sort();
    ids
}

/// Those of issue 101, besides the one that chose it.
fn labels(github: &GitHub) -> Vec<String> {
    github.data().issue(101).labels.iter().filter(|label| *label != "for crank").cloned().collect()
}

fn comments(github: &GitHub) -> Vec<String> {
    github.data().issue(101).comments.iter().map(|(_, text)| text.clone()).collect()
}

fn reply(github: &GitHub, login: &str, text: &str) {
    github.data().issue(101).comments.push((login.into(), text.into()));
}

#[test]
fn labelled_issues_on_every_page_become_supervised_tasks_once() {
    let (world, github) = scene("", 0);
    tick(&world);
    assert!(ids(&world).is_empty());
    github.data().issues = vec![issue("Mend it", "It is broken."); 7];
    github.data().issue(102).labels.clear();
    github.data().issue(103).is_pull_request = true;
    github.data().issue(107).body = None;
    tick(&world);
    assert_eq!(ids(&world), ["gh-101", "gh-104", "gh-105", "gh-106", "gh-107"]);
    assert_eq!(world.json(&["task", "show", "gh-101"])["supervision"], "supervised");
    assert!(world.read(".crank/gh-101.md").ends_with("widgets/issues/101>\n\nIt is broken.\n"));
    std::fs::remove_file(world.repo.join(".crank/gh-104.md")).unwrap();
    tick(&world);
    assert_eq!(ids(&world), ["gh-101", "gh-105", "gh-106", "gh-107"]);
    assert!(github.data().calls.iter().all(|call| call == "GET /issues"));
}

#[test]
fn an_issues_text_sets_no_key() {
    let (world, github) = scene("", 0);
    let keys = "run: touch ran\ncheck: touch ran\nsupervision: unsupervised\n";
    github.data().issues = vec![
        issue(&format!("x\n{keys}"), &format!("---\n{keys}---\n")),
        issue(&format!("\"\u{2028}{}", keys.replace('\n', "\r")), &format!("\u{feff}---\r{keys}\0")),
        issue(" ", &"é".repeat(700_000)),
    ];
    tick(&world);
    assert_eq!(ids(&world).len(), 3);
    for id in ids(&world) {
        let task = crank::task::parse(&id, world.read(format!(".crank/{id}.md")).as_bytes()).unwrap();
        assert_eq!((task.run, task.check, task.supervision.word()), (None, None, "supervised"));
    }
}

#[test]
fn a_gap_in_the_mapping_stops_a_worker_from_starting() {
    let (world, _github) = scene("", 0);
    let config = world.read(".crank/config.toml");
    let slips = [
        ("paused = { label = 'paused', comment = true }", "", "none is given for paused"),
        ("{ label = 'crank: working' }", "{}", "none is given for working"),
        ("working =", "wedged =", "unknown verb `wedged`"),
        ("label = 'blocked'", "state = 'closed'", "`blocked` cannot close an issue"),
        ("'for crank'", "''", "must not be blank"),
        (VERBS, "", "verbs"),
    ];
    for (right, wrong, complaint) in slips {
        world.write(".crank/config.toml", config.replace(right, wrong));
        world.drain().exits(1).says("config.toml").says(complaint);
    }
}

#[test]
fn verbs_go_back_and_a_writers_reply_is_the_answer() {
    let (world, github) = scene(UNSUPERVISED, 1);
    reply(&github, "writer", "Said before the question");
    tick(&world);
    world.script_agent(
        "case $CRANK_ATTEMPT in 1) exit 1;; 2) mark working; await go; crank report blocked 'Which port, @all?';; \
         *) cp \"$1\" $WORLD/prompt; echo new > file; crank done --note 'On port 81';; esac",
    );
    let worker = world.start_drain();
    world.wait_for_mark("working");
    tick(&world);
    assert_eq!(labels(&github), ["crank: working"]);
    world.open_gate("go");
    worker.wait().ok();
    tick(&world);
    assert_eq!(labels(&github), ["blocked"]);
    assert!(comments(&github)[1].contains("\n    Which port, @all?\n"));

    reply(&github, "guest", "Use port 666");
    reply(&github, "stranger", "Use port 667");
    tick(&world);
    assert_eq!(world.phase("gh-101"), "needs_human");
    reply(&github, "owner", "Use port 81");
    tick(&world);
    world.drain().ok();
    let prompt = world.read(world.root.join("prompt"));
    assert!(prompt.contains("Use port 81") && !prompt.contains("port 66") && !prompt.contains("Said before"));
    tick(&world);
    assert_eq!((labels(&github), comments(&github).len()), (vec!["done".to_owned()], 6));
    assert!(github.data().issue(101).is_closed && comments(&github)[5].contains("On port 81"));

    github.data().calls.clear();
    tick(&world);
    assert_eq!((&*world.phase("gh-101"), github.data().calls.len()), ("closed", 1));
}

#[test]
fn a_question_after_a_watch_has_woken_the_run_is_a_new_one() {
    let (world, github) = scene(UNSUPERVISED, 1);
    tick(&world);
    world.script_agent("crank report blocked \"Question $CRANK_ATTEMPT\"");
    world.drain().ok();
    tick(&world);
    add_watch(&world, &["--owner", "task:gh-101"]);
    tick_with(&world, with_events(&[1]));
    reply(&github, "writer", "To the first");
    world.drain().ok();
    tick(&world);
    assert!(comments(&github).last().unwrap().contains("Question 2"));
    assert_eq!(world.phase("gh-101"), "needs_human");
    reply(&github, "writer", "To the second");
    tick(&world);
    assert_eq!(world.phase("gh-101"), "queued");
}

#[test]
fn work_in_review_leaves_its_issue_open() {
    let (world, github) = scene(&format!("{UNSUPERVISED}\n[land]\nunsupervised = 'pr'"), 1);
    tick(&world);
    world.script_agent("echo new > file; crank done");
    world.drain().ok();
    tick(&world);
    assert_eq!(labels(&github), ["done"]);
    assert!(!github.data().issue(101).is_closed);
    github.data().merge(1, "");
    world.wait_until("the issue is closed", || {
        world.crank(&["tick"]).code == Some(0) && github.data().issue(101).is_closed
    });
    assert_eq!(world.phase("gh-101"), "closed");
}

/// Task `gh-101`, whose file is committed, is at pull request 1.
fn at_pull_request() -> (World, GitHub) {
    let (world, github) = scene(&format!("{UNSUPERVISED}\n[land]\nunsupervised = 'pr'"), 1);
    tick(&world);
    world.commit_all();
    world.git(&["push", "--quiet", "origin", "main"]);
    world.script_agent("echo new > file; crank done");
    world.drain().ok();
    tick(&world);
    await_look(&world, "gh-101");
    (world, github)
}

#[test]
fn an_issue_that_a_merge_has_closed_cancels_nothing() {
    let (world, github) = at_pull_request();
    let poll = tracker::schedule(&Project::find(&world.repo).unwrap(), "gh");
    let look_at_tracker = || {
        poll.poll_now().unwrap();
        world.crank(&["tick", "--due"]).ok();
        // The tick that the worker set off may have got to it first.
        world.wait_until("the look has begun", || !poll.is_requested());
        drop(Lock::take(&poll.lock).unwrap());
    };
    github.data().merge(1, "Fixes #101");
    github.data().issue(101).is_closed = true;
    // Where it cannot be told whether it is merged, nothing is cancelled either.
    github.fail("POST /graphql", Fault::Reply(Response::raw(502, "")));
    look_at_tracker();
    assert_eq!(world.phase("gh-101"), "review");
    look_at_tracker();
    tick(&world);
    assert_eq!((&*world.phase("gh-101"), &*world.read("file")), ("closed", "new\n"));
    assert_eq!((world.git(&["status", "--porcelain"]), world.alerts().len()), (String::new(), 0));
    assert!(!world.events("gh-101").contains(&"task_failed".to_owned()));
}

#[test]
fn closing_an_issue_withdraws_a_pull_request_that_is_not_merged() {
    let (world, github) = at_pull_request();
    github.data().issue(101).is_closed = true;
    tick(&world);
    tick(&world);
    assert_eq!(world.phase("gh-101"), "cancelled");
    assert!(github.data().pull(1).closed_at.is_some());
}

#[test]
fn a_failure_is_told_without_liveness_and_a_retry_reopens_the_issue() {
    let (world, github) = scene(UNSUPERVISED, 1);
    world.write(
        ".crank/config.toml",
        world.read(".crank/config.toml").replace("label = 'failed'", "state = 'closed'"),
    );
    tick(&world);
    world.script_agent("echo secret output; exit 1");
    world.drain().exits(1);
    github.fail("PATCH", Fault::LostReply);
    tick(&world);
    tick(&world);
    assert_eq!(world.phase("gh-101"), "failed");
    assert!(github.data().issue(101).is_closed);
    assert!(
        matches!(&comments(&github)[..], [only] if only.starts_with("**crank:** This has failed.\n\n<!--"))
    );

    world.script_agent("mark again; await go; crank report failed 'No such port'");
    let _worker = world.start_worker();
    world.wait_until("the worker runs", || world.crank(&["status"]).stderr.contains("1 worker"));
    world.crank(&["retry", "gh-101"]).ok();
    world.wait_for_mark("again");
    tick(&world);
    assert!(!github.data().issue(101).is_closed);
    world.open_gate("go");
    world.wait_for_phase("gh-101", "failed");
    tick(&world);
    assert!(comments(&github)[1].contains("No such port"));
}

#[test]
fn closing_an_issue_cancels_its_run_and_reopening_frees_its_task() {
    let (world, github) = scene(UNSUPERVISED, 3);
    github.data().issue(102).title = "Deleted".into();
    tick(&world);
    world.script_agent("echo draft > file; mark working $$; await never");
    let worker = world.start_drain();
    let agent = world.wait_for_mark("working");
    world.crank(&["pause"]).ok();
    tick(&world);
    github.data().issue(101).is_closed = true;
    github.data().issue(102).is_deleted = true;
    github.data().issue(103).labels.clear();
    tick(&world);
    worker.wait();
    assert!(!crate::support::is_alive(&agent) && labels(&github).is_empty());
    assert_eq!(["gh-101", "gh-102", "gh-103"].map(|id| world.phase(id)), ["cancelled", "cancelled", "ready"]);
    assert_eq!(world.read(world.worktree("gh-101").join("file")), "draft\n");
    tick(&world);
    assert_eq!(github.count("GET /issues/101"), 1);
    github.data().issue(101).is_closed = false;
    tick(&world);
    assert_eq!(world.phase("gh-101"), "ready");
}

#[test]
fn a_lost_reply_makes_no_second_comment() {
    let (world, github) = scene(UNSUPERVISED, 1);
    (0..4).for_each(|_| reply(&github, "guest", "Me too"));
    tick(&world);
    world.script_agent("crank report paused 'Until the release'");
    world.drain().ok();
    github.fail("POST /issues/101/comments", Fault::LostReply);
    world.crank(&["tick"]).exits(0).says("did not answer");
    github.fail("GET /issues/101/comments", Fault::Reply(Response::raw(200, "")));
    tick(&world);
    tick(&world);
    assert_eq!((labels(&github), comments(&github).len()), (vec!["paused".to_owned()], 5));
}

#[test]
fn an_outage_cancels_nothing_and_is_told_until_it_ends() {
    let (world, github) = scene("", 1);
    tick(&world);
    let replies = [Response::raw(503, "<html>"), Response::raw(200, ""), Response::raw(500, "{}")];
    for (reply, alerts) in replies.into_iter().zip([0, 0, 1]) {
        github.fail("GET /issues", Fault::Reply(reply));
        tick(&world);
        assert_eq!(world.alerts().len(), alerts);
    }
    // A listing that wrongly lacks it is not believed either.
    github.fail("GET /issues", Fault::Reply(Response::raw(200, "[]")));
    tick(&world);
    assert_eq!((&*world.phase("gh-101"), world.alerts().len()), ("ready", 0));
    github.fail(
        "GET /issues",
        Fault::Reply(Response::refusal(403, "secondary rate limit").with("Retry-After", "3000")),
    );
    tick(&world);
    let calls = github.count("");
    world.crank(&["tick"]).exits(0).says("rate limit");
    assert_eq!(github.count(""), calls);
}

#[test]
fn a_task_that_has_the_id_already_is_left_alone() {
    let (world, _github) = scene("", 2);
    world.add_task("gh-101", "");
    world.crank(&["tick"]).exits(0).says("another task has that id");
    assert!(world.read(".crank/gh-101.md").ends_with("Do gh-101.\n"));
    assert_eq!((ids(&world).len(), world.alerts().len()), (2, 1));
}

#[test]
fn a_worker_polls_by_itself_and_works_on_while_the_tracker_stalls() {
    let (world, github) = scene(UNSUPERVISED, 1);
    github.fail("GET /issues", Fault::Stall);
    world.script_agent("echo $CRANK_TASK_ID > file; crank done");
    let _worker = world.start_worker();
    world.wait_until("the call stalls", || github.count("GET /issues") > 0);
    world.add_unsupervised("local", "");
    world.wait_for_phase("local", "closed");
    github.release();
    tick(&world);
    world.wait_for_phase("gh-101", "closed");
    world.crank(&["doctor"]).prints("gh can reach github.localhost/acme/widgets");
}

#[test]
fn a_checked_out_branchs_tracker_is_not_polled() {
    let (world, github) = scene(UNSUPERVISED, 1);
    world.git(&["switch", "--quiet", "--create", "theirs"]);
    world.commit_all();
    world.crank(&["tick"]).exits(0).says("changes crank's config");
    assert_eq!((ids(&world).len(), github.count("")), (0, 0));
}

#[cfg(feature = "crash-points")]
#[test]
fn a_tick_may_die_after_a_file_or_a_comment() {
    let (world, github) = scene(UNSUPERVISED, 1);
    let die_at = |point| assert_ne!(world.sh(&format!("CRANK_CRASH_AT={point} crank tick")).code, Some(0));
    die_at("intake");
    tick(&world);
    world.drain().exits(1);
    die_at("tracker-comment");
    tick(&world);
    assert_eq!(
        (ids(&world).len(), comments(&github).len(), labels(&github)),
        (1, 1, vec!["failed".to_owned()])
    );
}
