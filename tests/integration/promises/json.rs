//! The keys, types and words of all JSON that crank prints or hands over, from real runs in many states.

use serde_json::{Value, json};

use super::{Facts, assert_matches_listing, listed};
use crate::agents::{transcripts::TRANSCRIPT_LINES, with_claude};
use crate::support::landing::{finish, join_queue, world_with_queue};
use crate::support::{World, github::GitHub, pull_requests::await_look};

/// The keys whose values come from a closed set.
const WORD_KEYS: [&str; 15] = [
    "bucket",
    "class",
    "event",
    "gate",
    "kind",
    "land",
    "lane",
    "liveness",
    "mode",
    "phase",
    "result",
    "state",
    "status",
    "supervision",
    "verdict",
];

const TRANSCRIPT: &str = "crank logs --transcript";

/// The commands that only look, and need no id.
const OVERVIEWS: [&str; 17] = [
    "crank alerts --json",
    "crank clean --dry-run --json",
    "crank digest --json",
    "crank events --json",
    "crank forecast --json",
    "crank status --json",
    "crank task graph --json --all",
    "crank task list --json --all",
    "crank tend --json",
    "crank tmux --json --dry-run --mode unsupervised",
    "crank watch events --json",
    "crank watch list --json",
    "crank-alert count --json",
    "crank-alert list --json",
    "crank-alert status --json",
    "crank-alerts-popup --json",
    "crank-pick --json --list",
];

/// It plays Claude Code as far as the count of tokens needs, and does what its task's id says.
const AGENT: &str = r#"
case $CRANK_LANE-$CRANK_TASK_ID-$CRANK_ATTEMPT in
    chore-*) crank report working 'Mending.'; mark repairing; await give-up; crank report failed 'too hard' ;;
    *-good-1) exit 1 ;;
    *-good-2) touch draft; crank done ;;
    *-good-*)
        echo '{"timestamp":"2999-01-01T00:00:00Z","message":{"id":"m","usage":{"input_tokens":1}}}' > "$WORLD/transcript"
        echo "{\"hook_event_name\":\"SessionStart\",\"session_id\":\"s\",\"transcript_path\":\"$WORLD/transcript\"}" |
            crank hook claude
        rm -f draft; echo $CRANK_ATTEMPT >> good; crank done --note 'It is good.' ;;
    *-left-* | *-right-*) echo $CRANK_TASK_ID > guarded; crank done ;;
    *-hindered-*) echo mine > in-the-way; crank done ;;
    *-busy-*) crank report working 'At it.'; mark busy; await never ;;
    *) touch half-done; crank report $CRANK_TASK_ID 'This is why.' ;;
esac"#;

#[derive(Default)]
struct Observer {
    facts: Facts,
}

impl Observer {
    fn note(&mut self, source: &str, path: &str, value: &Value) {
        let kind = match value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(text) if text.parse::<jiff::Timestamp>().is_ok() => "a time",
            Value::String(_) => "a string",
            Value::Array(_) => "an array",
            Value::Object(_) => "an object",
        };
        self.facts.insert(format!("{source}: {path} may be {kind}"));
        match value {
            Value::Array(items) => {
                for item in items {
                    self.note(source, &format!("{path}[]"), item);
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    let path = format!("{path}.{key}");
                    // In a transcript, `result` is a command's output.
                    let is_word =
                        WORD_KEYS.contains(&key.as_str()) && (source, key.as_str()) != (TRANSCRIPT, "result");
                    if let Some(word) = field.as_str().filter(|_| is_word) {
                        self.facts.insert(format!("{source}: {path} may be {word:?}"));
                    }
                    self.note(source, &path, field);
                }
            }
            _ => {}
        }
    }

    fn note_text(&mut self, source: &str, text: &str) {
        for value in serde_json::Deserializer::from_str(text).into_iter::<Value>() {
            self.note(source, "$", &value.unwrap_or_else(|error| panic!("{source}: {error}\n{text}")));
        }
    }

    /// The facts go under the command's words before its first flag. Some commands print and then fail.
    fn run(&mut self, world: &World, command: &str) {
        let words: Vec<&str> = command.split(' ').collect();
        let outcome = world.run(words[0], &words[1..]);
        self.note_text(command.split(" --").next().unwrap(), &outcome.stdout);
    }

    fn look_at_everything(&mut self, world: &World) {
        for command in OVERVIEWS {
            self.run(world, command);
        }
        let waybar = world.run("crank-alert", &["status", "--format", "waybar"]).ok();
        self.note_text("crank-alert status --format waybar", &waybar);
    }

    fn look_at_task(&mut self, world: &World, id: &str) {
        for command in ["diff", "logs", "status", "task show", "wait --timeout 1ms", "why"] {
            self.run(world, &format!("crank {command} --json {id}"));
        }
    }
}

fn night_world() -> World {
    let world = World::new();
    world.configure(
        "check = 'test ! -e draft'\nprotect = ['guarded']\n[limits]\nmax_failures = 0\npoll = '1h'\nfresh = '1h'",
    );
    let notify = world.script("notify", "mark notified \"$(cat)\"");
    world.write(
        world.home().join(".crank/config.toml"),
        format!("agent = 'claude'\npermissions = 'bypass'\nnotify = '{notify}'"),
    );
    world.script("bin/claude", AGENT);
    world.commit_all();
    world
}

/// Tasks in each phase that needs no run.
fn observe_tasks(observer: &mut Observer) {
    let world = night_world();
    observer.look_at_everything(&world);
    world.add_unsupervised("ready", "labels: [docs]\nmodel: big");
    world.add_command("waiting", "true", "depends_on: [ready]");
    world.add_unsupervised("reviewed", "check: 'false'\ndepends_on: [manual]");
    world.add_task("manual", "labels: [docs]");
    world.add_unsupervised("circle", "depends_on: [circle]");
    world.add_task("invalid", "priority: 99");
    world.add_task("old", "autopilot: true\nstatus: draft");
    for status in ["in_progress", "needs_human", "draft", "closed", "cancelled"] {
        world.add_task(status, &format!("status: {status}"));
    }
    world.add_task("follower", "depends_on: [closed]");
    observer.look_at_everything(&world);
    for id in ["ready", "waiting", "invalid", "draft", "closed", "cancelled", "needs_human"] {
        observer.look_at_task(&world, id);
    }
    observer.run(&world, "crank doctor --json");
    observer.run(&world, "crank migrate --json");
    observer.run(&world, "crank-claim --json --dry-run follower");
    observer.run(&world, "crank-claim --json");
    observer.run(&world, "crank status --json");
    world.crank(&["release", "ready"]).ok();
    world.claim(&["manual"]).ok();
    world.crank(&["report", "needs-decision", "Which?", "--task", "manual"]).ok();
    observer.run(&world, "crank status --json");
    world.crank(&["pause"]).ok();
    observer.run(&world, "crank digest --json");
    observer.run(&world, "crank tmux --json --dry-run --mode unsupervised");
    world.crank(&["resume"]).ok();
    observer.run(&world, "crank events --json");

    world.configure("[land]\nunsupervised = 'review'");
    observer.run(&world, "crank tmux --json --dry-run --mode unsupervised");
    world.write("tickets/t-1.md", "---\nid: t-1\nstatus: unheard-of\npriority: 99\n---\n# One\n");
    world.write("tickets/t-2.md", "---\nid: t-2\nstatus: open\n---\n# Two\n");
    world.write("tickets/t-3.md", "---\nid: [\n");
    for _ in 0..2 {
        observer.run(&world, "crank task import --json --from ticket tickets");
    }
}

/// Runs that end in each way, and what a person then does about them.
fn observe_runs(observer: &mut Observer) {
    let world = night_world();
    let ids = ["good", "left", "right", "hindered", "failed", "blocked", "paused"];
    for id in ids {
        world.add_unsupervised(id, "");
    }
    world.write("in-the-way", "the user's\n");
    world.drain().exits(1);
    observer.look_at_everything(&world);
    for id in ["good", "left", "failed"] {
        observer.look_at_task(&world, id);
    }
    observer.run(&world, "crank wait --json");
    world.wait_until("`notify` has had every alert", || {
        let notified = world.marks("notified").concat();
        world.alerts().iter().all(|alert| notified.contains(alert["id"].as_str().unwrap()))
    });
    observer.note_text("notify", &world.marks("notified").concat());

    world.crank(&["land", "left"]).ok();
    world.crank(&["land", "right"]).ok();
    world.wait_for_mark("repairing");
    world.wait_until("its note shows", || world.json(&["status", "right"])[1]["note"] == "Mending.");
    observer.look_at_everything(&world);
    observer.look_at_task(&world, "right");
    world.open_gate("give-up");
    world.wait_for_phase("right", "review");
    world.crank(&["answer", "blocked", "Go on."]).ok();
    world.drain();
    world.crank(&["undo", "good"]).ok();
    observer.look_at_everything(&world);
    world.crank(&["cancel", "right"]).ok();
    observer.run(&world, "crank status --json");
    observer.run(&world, "crank clean --json --force");
}

/// An agent at work in a tmux pane, and an alert from there.
fn observe_a_live_run(observer: &mut Observer) {
    let world = night_world();
    world.add_task("busy", "");
    world.tmux(&["new-session", "-d"]);
    world.crank(&["start", "busy"]).ok();
    world.wait_for_mark("busy");
    world.wait_until("its note shows", || world.status("busy")["note"] == "At it.");
    let watch = world.spawn(world.command("crank", &["alerts", "--watch", "--json"]));
    world.wait_until("it watches", || watch.output().contains("watching"));
    let pane = world.status("busy")["pane"].as_str().unwrap().to_owned();
    world.add_alert("busy", &["--pane", &pane, "--no-popup"]);
    world.wait_until("it has printed the alert", || watch.output().contains("}\n"));
    observer.note_text("crank alerts --watch", watch.output().lines().next().unwrap());
    observer.note_text("notify", &world.wait_for_mark("notified"));
    observer.look_at_everything(&world);
    observer.look_at_task(&world, "busy");
    observer.run(&world, "crank wait --json");
    let file = world.alerts().remove(0);
    observer.note("an alert's file", "$", &file);
    world.crank(&["cancel", "busy"]).ok();
}

fn observe_watches(observer: &mut Observer) {
    let world = night_world();
    world.add_command("handler", "true", "");
    world.add_task("held", "status: draft");
    let reply = json!({ "cursor": 1, "events": [{ "seq": 1 }] });
    let check = world.script("check", &format!("echo '{reply}'"));
    for (name, owner) in [("for-person", "man"), ("for-task", "task:handler"), ("for-held", "task:held")] {
        world.crank(&["watch", "add", name, "--check", &check, "--owner", owner]).ok();
    }
    world.crank(&["watch", "add", "broken", "--check", "false", "--stream", "true"]).ok();
    world.crank(&["tick"]);
    observer.look_at_everything(&world);
}

fn observe_a_pull_request(observer: &mut Observer) {
    let world = World::new();
    world.configure("check = 'true'\n[limits]\npoll = '1h'\n[land]\nunsupervised = 'pr'");
    world.commit_all();
    let github = GitHub::start(&world);
    world.add_command("proposed", "touch proposed", "");
    observer.run(&world, "crank tmux --json --dry-run --mode unsupervised");
    world.drain().ok();
    await_look(&world, "proposed");
    github.data().pull(1).is_draft = true;
    world.crank(&["tick"]).ok();
    observer.run(&world, "crank status --json");
    github.data().pull(1).is_draft = false;
    github.data().must_be_up_to_date = true;
    github.data().approve(1);
    github.data().push("main", "news", "new\n");
    world.crank(&["tick"]).ok();
    observer.run(&world, "crank status --json");
}

/// Only the words, since the other keys of a run that is being interrupted depend on the moment.
fn observe_interruptions(observer: &mut Observer) {
    let world = World::new();
    world.configure("check = 'true'\n[limits]\nwedge = '1ms'\n[agents.fake]\nusage_limit = 'quota exceeded'");
    world.script_agent("[ $CRANK_TASK_ID = limited ] && echo quota exceeded && exit 1; await never");
    let await_liveness = |observer: &mut Observer, id: &str, word: &str| {
        world.wait_until(&format!("{id} is {word}"), || world.status(id)["liveness"] == word);
        observer.note("crank status", "$", &json!([{ "liveness": word }]));
    };
    let await_event = |observer: &mut Observer, id: &str, name: &str| {
        world.wait_until(&format!("{id} has `{name}`"), || world.events(id).contains(&name.to_owned()));
        observer.note("crank events", "$", &json!({ "event": name }));
    };

    world.add_task("claimed", "");
    let script = world.spawn(world.command("sleep", &["1000"]));
    world.claim(&["claimed", "--pid", &script.pid()]).ok();
    script.kill();
    await_liveness(observer, "claimed", "dead");

    world.add_task("silent", "");
    world.tmux(&["new-session", "-d"]);
    world.crank(&["start", "silent"]).ok();
    await_liveness(observer, "silent", "wedged");
    world.wait_until("a nudge is typed", || world.crank(&["nudge", "silent"]).code == Some(0));
    await_event(observer, "silent", "nudged");
    world.crank(&["stop", "--now"]).ok();
    await_event(observer, "silent", "requeued");

    world.write(".crank/config.toml", world.read(".crank/config.toml").replace("1ms", "1h"));
    world.add_unsupervised("limited", "");
    let _worker = world.start_worker();
    await_event(observer, "limited", "usage_limit");
}

/// An attempt that meets an outage, and one whose transcript holds a command and its result.
fn observe_an_outage_and_a_transcript(observer: &mut Observer) {
    let work = "begin; [ $n = 2 ] || overloaded; say Looking; call x pwd; result x /here; finish";
    let world = with_claude("[agents.claude]\nusage_wait = '1s'", &format!("{TRANSCRIPT_LINES}{work}"));
    world.drain().ok();
    observer.run(&world, "crank events --json");
    observer.note_text(TRANSCRIPT, &world.crank(&["logs", "a", "--transcript", "--json"]).ok());
}

fn observe_evidence(observer: &mut Observer) {
    let world = World::new();
    world.configure("check = 'true'\n[review]\nrounds = 1");
    world.add_unsupervised("good", "accept: test -e good\ntouches: [docs]\nallow: [tests]");
    world.add_unsupervised("held", "accept: 'true'");
    world.script_agent(
        "case $CRANK_ROLE-$CRANK_TASK_ID in review-held) exec crank report failed no ;; author-held) touch a.orig ;; \
         *) touch good ;; esac; crank done",
    );
    world.drain().ok();
    observer.look_at_everything(&world);
    for id in ["good", "held"] {
        observer.look_at_task(&world, id);
    }
}

/// A plan that waits for review, and a follow-up.
fn observe_drafts(observer: &mut Observer) {
    let world = World::new();
    world.add_unsupervised("plan", "crank_role: plan");
    world.add_task("noticed", "status: draft\ndiscovered_from: earlier");
    world.script_agent(
        "crank add A --id a --accept false --touches docs; crank add B --depends-on a; crank done",
    );
    world.drain().ok();
    for command in ["diff --json plan", "digest --json", "events --json", "list --json", "task show --json a"]
    {
        observer.run(&world, &format!("crank {command}"));
    }
}

/// A flake, a batch with its places, a file that keeps causing conflicts, and a red base.
fn observe_the_merge_queue(observer: &mut Observer) {
    let check = "[ ! -e red ] && { [ $files != a ] || { await go; ! mkdir \"$WORLD/flaked\"; }; }";
    let work = "case $CRANK_TASK_ID in d | e) echo $CRANK_TASK_ID > README.md; [ $CRANK_ROLE = repair ] ||
        (cd \"$WORLD/repo\"; echo not $CRANK_TASK_ID > README.md; git -c committer.name=User commit -qam mine);; esac";
    let world = world_with_queue(check, "[limits]\ncheck_slots = 1\n[land]\nbatch = 2", work);
    let workers = [join_queue(&world, "a", 1), join_queue(&world, "b", 2), join_queue(&world, "c", 3)];
    let positions: Vec<Value> = ["a", "b", "c"]
        .iter()
        .map(|id| json!({ "queue_position": world.status(id)["queue_position"] }))
        .collect();
    observer.note("crank status", "$", &positions.into());
    world.open_gate("go");
    finish(workers);
    ["d", "e"].iter().for_each(|id| world.add_unsupervised(id, ""));
    world.drain().ok();
    world.sh("touch red; git add red; git commit -qm red").ok();
    world.add_unsupervised("f", "");
    world.drain().exits(1);
    for command in ["crank digest --json", "crank events --json", "crank why --json b"] {
        observer.run(&world, command);
    }
}

#[test]
fn every_json_key_and_word_is_still_printed() {
    let scenes = [
        observe_tasks,
        observe_runs,
        observe_a_live_run,
        observe_watches,
        observe_a_pull_request,
        observe_interruptions,
        observe_an_outage_and_a_transcript,
        observe_evidence,
        observe_drafts,
        observe_the_merge_queue,
    ];
    let mut observer = Observer::default();
    for observe in scenes {
        observe(&mut observer);
    }
    assert_matches_listing("json", &observer.facts);
}

#[test]
fn every_command_with_a_json_flag_is_listed() {
    let keys = listed("json");
    for line in listed("commands") {
        if let Some(command) = line.strip_suffix(": --json stands alone") {
            let is_listed = keys.iter().any(|key| key.starts_with(&format!("{command}: ")));
            assert!(is_listed, "no scene in this file runs `{command} --json`");
        }
    }
}
