//! `[sandbox]`, with the real bubblewrap. A command in it sees none of the world, so it reports by its exit code.
#![cfg(target_os = "linux")]

use std::{fs, net::TcpListener, os::unix::net::UnixListener};

use crank::runner::command::CommandSpec;
use crank::runner::sandbox::{self, Paths, Purpose};
use crank::{config::Sandbox, sys::process::IoMode};

use crate::support::{World, landing::world_with_agent};

/// `own` is the `[sandbox]` of the user's config, and `config` the repository's config.
fn configure(world: &World, own: &str, config: &str) {
    world.configure(config);
    let path = world.home().join(".crank/config.toml");
    world.write(&path, format!("{}[sandbox]\nenabled = true\n{own}\n", world.read(&path)));
}

fn commit_script(world: &World, name: &str, script: &str) {
    world.write(name, format!("set -eux\nnot() {{ if \"$@\"; then exit 1; fi; }}\n{script}\n"));
    world.commit_all();
}

#[test]
fn commands_reach_only_the_worktree_and_what_is_named() {
    let world = world_with_agent("", "touch a");
    fs::rename(world.home(), world.root.join("disk")).unwrap();
    std::os::unix::fs::symlink("disk", world.home()).unwrap();
    for file in ["secret", "tools/data"] {
        world.write(world.home().join(file), "x");
    }
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = format!("bash -c ': <>/dev/tcp/127.0.0.1/{}'", server.local_addr().unwrap().port());
    let socket = world.home().join("tools/agent");
    let _agent = UnixListener::bind(&socket).unwrap();
    let confined = r#"not test -e ~/secret; not test -e "$WORLD/repo/README.md"; not test -S ~/tools/agent
        test -s ~/tools/data; not touch ~/tools/data; not touch .git; not git config a.b c
        not touch "../.${PWD##*/}.crank/x"; test -s "$CRANK_TASK_FILE"; git status; crank --version
        touch ~/lost; echo "$1" >> ~/cache/ran
        if [ "$1" = setup ]; then CONNECT; else not CONNECT; fi"#;
    let own = "read = ['~/tools', '~/missing']\nwrite = ['~/cache']";
    let loosened = "[sandbox]\nenabled = false\nnetwork = 'all'";
    configure(&world, own, &format!("setup = 'sh try setup'\ncheck = 'sh try check'\n{loosened}"));
    world.add_unsupervised("a", "accept: sh try accept && test -e a");
    commit_script(&world, "try", &confined.replace("CONNECT", &connect));
    let mut worker = world.command("crank", &["worker", "--mode", "unsupervised", "--drain"]);
    worker.env("SSH_AUTH_SOCK", &socket);
    world.spawn(worker).wait().ok();
    assert_eq!(world.landed(), ["a"]);
    assert_eq!(world.read(world.home().join("cache/ran")), "setup\naccept\ncheck\naccept\n");
    assert!(!world.home().join("lost").exists());
    world.crank(&["doctor"]).prints("bubblewrap works").prints("looser sandbox").prints("~/missing");
}

#[test]
fn a_failure_names_the_key_to_set() {
    let world = World::new();
    world.write_script(world.root.join("bin/my-tool"), "true");
    configure(&world, "", "services = 'true'\ncheck = 'sh try'");
    commit_script(&world, "try", "my-tool");
    let doctor = world.crank(&["doctor", "--try"]).exits(1);
    doctor.prints("bin/my-tool; add").prints("`sandbox.read`").prints("for that, set `sandbox.network");
}

#[test]
fn a_sandbox_that_cannot_start_runs_nothing_and_blames_nobody() {
    let world = world_with_agent("", "mark attempt; touch a \"$WORLD/broken\"");
    let wrapper = r#"[ ! -e "$WORLD/broken" ] || { echo no namespaces >&2; exit 1; }; exec "$@""#;
    let own = format!("command = ['{}']", world.script("wrapper", wrapper));
    configure(&world, &own, &format!("check = '{}'", world.script("check", "mark checked")));
    let broken = world.root.join("broken");
    world.write(&broken, "");
    world.drain().exits(1).says("the sandbox cannot start").says("no namespaces");
    world.crank(&["doctor"]).exits(1).prints("no namespaces");
    assert_eq!(world.phase("a"), "ready");

    fs::remove_file(&broken).unwrap();
    world.drain();
    world.crank(&["why", "a"]).prints("no namespaces");
    assert!(world.marks("checked").is_empty());
    fs::remove_file(&broken).unwrap();
    world.crank(&["tick"]).ok();
    assert_eq!(world.landed(), ["a"]);
    assert_eq!((world.marks("attempt").len(), world.marks("checked").len()), (1, 1));
}

#[test]
fn a_run_waits_for_the_sandbox_before_its_first_attempt_too() {
    let world = world_with_agent("", "mark attempt; touch a");
    // It passes the worker's probe, and fails in a worktree.
    let wrapper = r#"[ ! -e .git ] || [ -e "$WORLD/marks/fixed" ] || exit 1; exec "$@""#;
    let own = format!("command = ['{}']", world.script("wrapper", wrapper));
    configure(&world, &own, "setup = 'true'\ncheck = 'true'");
    world.drain().ok();
    world.crank(&["why", "a"]).prints("the sandbox cannot start");
    world.open_gate("fixed");
    world.crank(&["tick"]).ok();
    world.drain().ok();
    assert_eq!((world.landed(), world.marks("attempt").len()), (vec!["a".to_owned()], 1));
}

#[test]
fn a_cancel_and_a_killed_worker_end_all_that_is_inside() {
    for is_crash in [false, true] {
        let world = world_with_agent("", "touch a");
        configure(&world, "write = ['~/cache']", "check = 'sh try'");
        // Process ids mean nothing outside, so a lock shows that the daemon lives.
        let daemon = "cd ~/cache; setsid env -i flock lock sh -c 'touch held; exec sleep 999' & wait";
        commit_script(&world, "try", daemon);
        let worker = world.start_drain();
        world.wait_until("the daemon runs", || world.home().join("cache/held").exists());
        if is_crash {
            worker.kill();
        } else {
            world.crank(&["cancel", "a"]).ok();
            worker.wait();
        }
        world.sh("flock -w 60 ~/cache/lock true").ok();
    }
}

#[test]
fn a_clone_is_writable_and_its_git_directory_is_not() {
    let world = World::new();
    let script = "touch new && git status && ! touch .git/config && ! mv .git moved";
    let settings = Sandbox { enabled: true, ..Sandbox::default() };
    let spec = CommandSpec::shell(script, IoMode::Quiet);
    let spec = sandbox::wrap(spec, &settings, Purpose::Check, &world.repo, &Paths::default()).unwrap();
    let args: Vec<&str> = spec.args.iter().map(String::as_str).collect();
    world.run(spec.program.to_str().unwrap(), &args).ok();
    assert_eq!(world.read("new"), "");
}
