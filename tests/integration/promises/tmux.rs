//! The tmux options that the plugin reads, and those that crank sets.

use super::{Facts, assert_matches_listing, between, names_in_the_manual, project_file};
use crate::support::World;

const ACTIONS: [&str; 4] = ["pick", "new", "alerts", "dash"];

fn load_plugin(world: &World) {
    world.run(project_file("crank.tmux").to_str().unwrap(), &[]).ok();
}

fn key_for(world: &World, action: &str) -> Option<String> {
    let bindings = world.tmux(&["list-keys", "-T", "prefix"]);
    let binding = bindings.lines().find(|line| line.contains(&format!(" key {action} ")))?;
    between(binding, " prefix ", " ").map(str::to_owned)
}

fn key_options(world: &World) -> Facts {
    let mut facts = Facts::new();
    for action in ACTIONS {
        let option = format!("@crank-{action}-key");
        load_plugin(world);
        facts.extend(key_for(world, action).map(|key| format!("{option} defaults to {key}")));
        for value in ["M-x", "off"] {
            world.tmux(&["set-option", "-g", &option, value]);
            load_plugin(world);
            let key = key_for(world, action).unwrap_or_else(|| "nothing".to_owned());
            facts.insert(format!("{option} set to {value} binds {key}"));
        }
    }
    facts
}

fn status_options(world: &World) -> Facts {
    let mut facts = Facts::new();
    world.script("chosen/crank", "");
    world.script("chosen/crank-alert", "mark asked \"$*\"");
    world.tmux(&["set-option", "-g", "@crank-bin-dir", world.root.join("chosen").to_str().unwrap()]);
    for side in ["status-left", "status-right"] {
        world.tmux(&["set-option", "-g", side, "#{crank_status}"]);
        load_plugin(world);
        let value = world.tmux(&["show-options", "-gv", side]);
        let asked_before = world.marks("asked").len();
        world.tmux(&["run-shell", between(&value, "#(", ")").unwrap_or("true")]);
        for args in &world.marks("asked")[asked_before..] {
            facts
                .insert(format!("#{{crank_status}} in {side} runs `crank-alert {args}` from @crank-bin-dir"));
        }
    }
    facts
}

fn release_option(world: &World) -> Facts {
    // The script finds no working Rust, so nothing is built.
    world.script("bin/rustc", "exit 127");
    world.script("bin/rustup", "exit 127");
    world.script("bin/curl", "for url; do :; done; mark fetched \"$url\"; exit 7");
    let mut facts = Facts::new();
    for value in ["file:///archives", "off"] {
        world.tmux(&["set-option", "-g", "@crank-release-url", value]);
        let fetched_before = world.marks("fetched").len();
        world.run(project_file("scripts/install.sh").to_str().unwrap(), &[]).says("needs Rust");
        let fetched = world.marks("fetched");
        let url = fetched.get(fetched_before).and_then(|url| url.rsplit_once('/'));
        let source = url.map_or("nowhere", |(directory, _)| directory);
        facts.insert(format!("@crank-release-url set to {value} downloads from {source}"));
    }
    facts
}

fn options_set(world: &World) -> Facts {
    world.add_unsupervised("a", "");
    world.script_agent("mark started; await never");
    world.crank(&["tmux", "--mode", "unsupervised", "--detach"]).ok();
    world.wait_for_mark("started");
    let pane = world.status("a")["pane"].as_str().unwrap().to_owned();
    let mut facts = Facts::new();
    for (scope, flags) in
        [("server", "-sq"), ("global", "-gq"), ("session", "-q"), ("window", "-wq"), ("pane", "-pq")]
    {
        let options = world.tmux(&["show-options", flags, "-t", &pane]).replace(&pane, "%N");
        let names = options.lines().filter_map(|line| line.split(' ').next());
        facts.extend(
            names
                .filter(|name| name.starts_with('@'))
                .map(|name| format!("{name} is set as a {scope} option")),
        );
    }
    let title = world.tmux(&["display-message", "-p", "-t", &pane, "#{@crank-title}"]);
    if title == "Task a" {
        facts.insert("@crank-title holds the task's title".to_owned());
    }
    facts
}

fn world_with_plugin() -> World {
    let world = World::new();
    world.tmux(&["new-session", "-d"]);
    load_plugin(&world);
    world
}

#[test]
fn every_tmux_option_is_still_read_or_set() {
    let mut observed = key_options(&world_with_plugin());
    observed.extend(status_options(&world_with_plugin()));
    observed.extend(release_option(&world_with_plugin()));
    observed.extend(options_set(&world_with_plugin()));
    assert_matches_listing("tmux", &observed);
    for name in names_in_the_manual("@crank-[a-z-]+") {
        let is_observed = observed.iter().any(|fact| fact.contains(&name));
        assert!(is_observed, "the manual names {name}, and nothing in this file observes it");
    }
}
