//! The environment variables that crank sets for the user's programs, and those that it reads.

use super::{Facts, assert_matches_listing, names_in_the_manual};
use crate::support::World;

/// Their values are random, or are paths that are crank's own affair.
const OPAQUE: [&str; 7] = [
    "CRANK_DETACHED_FROM",
    "CRANK_HOOK_PROGRAM",
    "CRANK_MARK",
    "CRANK_PORT",
    "CRANK_PROMPT_FILE",
    "CRANK_RUN",
    "CRANK_STATE",
];

/// For each variable, a script that succeeds only if crank heeds it. The task `a` is ready.
const READ: [(&str, &str); 18] = [
    (
        "CARGO_TARGET_DIR",
        "export CARGO_TARGET_DIR=/shared; start claude > $other; grep CRANK_ $other && ! grep /shared $other",
    ),
    ("CRANK_ALERTS_DIR", "export CRANK_ALERTS_DIR=$other; alert; ls $other/*.json"),
    ("CRANK_COMPLETE", "CRANK_COMPLETE=fish crank -- crank wh | grep ^why"),
    ("CRANK_HOME", "export CRANK_HOME=$other; alert; ls $other/alerts/*.json"),
    ("CRANK_LOG", "export CRANK_LOG=debug; crank doctor 2>&1 | grep 'starting git'"),
    ("CRANK_RUN", "CRANK_RUN=token crank land a 2>&1 | grep 'only a person may run'"),
    ("CRANK_STATE", "crank task set a run 'cd /; crank report failed far'; drain; crank why a | grep -w far"),
    ("CRANK_TASK_ID", "crank-claim a; CRANK_TASK_ID=a crank done; grep closed .crank/a.md"),
    ("EDITOR", "EDITOR='echo edited >>' crank task edit a; grep edited .crank/a.md"),
    (
        "GEMINI_CLI_HOME",
        "mkdir -p $other/.gemini/policies; export GEMINI_CLI_HOME=$other; start gemini | grep other/.gemini",
    ),
    (
        "GIT_CONFIG_COUNT",
        "export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=a.b GIT_CONFIG_VALUE_0=c; start claude | grep COUNT=2",
    ),
    ("HOME", "export HOME=$other; alert; ls $other/.crank/alerts/*.json"),
    (
        "OPENCODE_CONFIG_CONTENT",
        r#"export OPENCODE_CONFIG_CONTENT='{"mine":1}'; start opencode | grep '"mine"' | grep plugin"#,
    ),
    (
        "SHELL",
        r#"tmux new-session -d; crank task set a run false
        SHELL=$WORLD/shell crank start a; await shell"#,
    ),
    (
        "TMUX",
        r#"export TMUX=$(tmux -L other new-session -dP -F '#{socket_path},#{pid},0')
        crank tmux --mode supervised --detach; tmux -L other list-sessions | grep crank"#,
    ),
    ("TMUX_PANE", "tmux new-session -d; export TMUX_PANE=%0; alert; crank-alert list --json | grep %0"),
    ("VISUAL", "VISUAL='echo edited >>' EDITOR=false crank task edit a; grep edited .crank/a.md"),
    (
        "XDG_CONFIG_HOME",
        "mkdir -p $other/git; echo my-rule > $other/git/ignore
        export XDG_CONFIG_HOME=$other; start claude | grep my-rule",
    ),
];

/// `start AGENT` has a stand-in do task `a`, and prints its arguments, its environment and its ignore rules.
const HELPERS: &str = r#"
other=$WORLD/other
alert() { crank-alert add --task a --kind notice --no-popup; }
drain() { crank worker --mode unsupervised --drain; }
start() { crank task set a coding_agent $1; drain; cat "$WORLD/marks/started"; }
"#;

fn variables_read() -> Facts {
    let show = r#"{ echo "$*"; env; cat "${GIT_CONFIG_VALUE_0:-/dev/null}"; } > "$WORLD/marks/started""#;
    let mut facts = Facts::new();
    for (name, script) in READ {
        let world = World::new();
        world.add_unsupervised("a", "");
        world.script("shell", "mark shell");
        for program in ["claude", "gemini", "opencode", "bwrap", "socat"] {
            world.script(&format!("bin/{program}"), &format!("{show}; touch a; crank done"));
        }
        world.sh(&format!("{HELPERS}{script}")).ok();
        facts.insert(format!("crank reads {name}"));
    }
    if is_coloured("") && !is_coloured("NO_COLOR=1") {
        facts.insert("crank reads NO_COLOR".to_owned());
    }
    facts
}

fn is_coloured(setting: &str) -> bool {
    let world = World::new();
    world.add_task("a", "");
    let terminal = world.terminal(&format!("{setting} crank task list; cat"));
    terminal.wait_for("Task a");
    terminal.styled_screen().contains('\x1b')
}

/// A shell command that keeps its `CRANK_` variables in a mark, all in one write.
fn save_variables(name: &str) -> String {
    format!("mark {name} \"saved $(env | grep ^CRANK_ | xargs)\"")
}

fn variables_set() -> Facts {
    let world = World::new();
    let script = |name: &str, then: &str| world.script(name, &format!("{}; {then}", save_variables(name)));
    world.configure(
        &["setup", "services", "check", "teardown"]
            .map(|key| format!("{key} = '{}'", script(key, "")))
            .join("\n"),
    );
    let user_config = world.home().join(".crank/config.toml");
    world.write(&user_config, format!("notify = '{}'\n{}", script("notify", ""), world.read(&user_config)));
    script("agent", "touch a; crank done");
    world.script("bin/opencode", &format!("{}; touch b; crank done", save_variables("opencode")));
    world.add_unsupervised("a", "priority: 5");
    world.add_unsupervised("b", "coding_agent: opencode");
    world.add_unsupervised("c", &format!("run: {}", script("run", "touch c")));
    world.add_task("d", "");
    world.drain().ok();
    world.claim(&["d", "--", &script("claim-command", "")]).ok();
    world.add_alert("d", &["--no-popup"]);
    let check = script("watch-check", r#"echo '{"cursor": 1}'"#);
    world.crank(&["watch", "add", "ci", "--check", &check]).ok();
    world.crank(&["tick"]).ok();
    let stream = script("watch-stream", "await never");
    world.crank(&["watch", "add", "live", "--check", "echo '{\"cursor\": \"\"}'", "--stream", &stream]).ok();
    world.crank(&["tick"]).ok();

    let mut facts = Facts::new();
    let programs = [
        "agent",
        "check",
        "claim-command",
        "notify",
        "opencode",
        "run",
        "services",
        "setup",
        "teardown",
        "watch-check",
        "watch-stream",
    ];
    for program in programs {
        let saved = world.wait_for_mark(program).replace(world.repo.to_str().unwrap(), "REPOSITORY");
        for variable in saved.split_whitespace().skip(1) {
            match variable.split_once('=') {
                Some((name, _)) if OPAQUE.contains(&name) => facts.insert(format!("{program} gets {name}")),
                Some(_) => facts.insert(format!("{program} gets {variable}")),
                // It is the rest of a value with spaces.
                None => continue,
            };
        }
    }
    world.crank(&["watch", "rm", "live"]).ok();
    facts
}

#[test]
fn every_variable_is_still_set_or_read() {
    let mut observed = variables_set();
    observed.extend(variables_read());
    assert_matches_listing("variables", &observed);
    // Only a build for tests reads `CRANK_CRASH_AT`.
    for name in names_in_the_manual("CRANK_[A-Z_]+").iter().filter(|name| *name != "CRANK_CRASH_AT") {
        let is_observed = observed.iter().any(|fact| fact.split([' ', '=']).any(|word| word == name));
        assert!(is_observed, "the manual names {name}, and nothing in this file observes it");
    }
}
