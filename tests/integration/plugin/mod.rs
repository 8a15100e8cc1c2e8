//! The tmux plugin, driven by real keys.

mod archives;
mod download;
mod install;
mod keys;
mod loading;
mod release;

use std::path::{Path, PathBuf};

use crate::support::{Client, World, bin_dir};

const FIVE: &str = "crank\ncrank-alert\ncrank-alerts-popup\ncrank-claim\ncrank-pick";

fn names_in(world: &World, dir: &Path) -> String {
    world.run("ls", &["-A", dir.to_str().unwrap()]).ok()
}

/// A copy of the plugin's own files, as a repository with one commit.
fn plugin_checkout(world: &World, directory: &str) -> PathBuf {
    let (source, copy) = (env!("CARGO_MANIFEST_DIR"), world.root.join(directory));
    let script = r#"mkdir "$2" && cd "$1" && cp -R crank.tmux scripts .gitignore Cargo.toml LICENSE "$2" &&
        cd "$2" && git init -q && git add --all && git commit -qm plugin"#;
    world.run("sh", &["-c", script, "sh", source, copy.to_str().unwrap()]).ok();
    copy
}

/// Starts the session `work` in the repository. Its `PATH` has no crank, as on a new machine.
fn start_server(world: &World, config: &str) {
    world.write(world.home().join(".tmux.conf"), config);
    world.sh(r#"PATH="$WORLD/bin:/usr/bin:/bin" tmux new-session -d -s work"#).ok();
}

fn load(world: &World, plugin: &Path) {
    let outcome = world.run(plugin.join("crank.tmux").to_str().unwrap(), &[]).exits(0);
    assert_eq!(outcome.stdout, "");
}

/// The plugin with the tests' own binaries, loaded by `.tmux.conf` after `config`.
fn start_with_plugin(world: &World, config: &str) -> PathBuf {
    let plugin = plugin_checkout(world, "plugin");
    let (binaries, entry) = (bin_dir().display(), plugin.join("crank.tmux"));
    start_server(
        world,
        &format!("set -g @crank-bin-dir '{binaries}'\n{config}\nrun '{}'\n", entry.display()),
    );
    plugin
}

/// A release build takes minutes, so this `cargo` runs `first`, and delivers scripts that start the tests' binaries.
fn stand_in_for_cargo(world: &World, first: &str) {
    world.script("bin/rustc", "echo rustc 1.99.0");
    let deliver = r#"
        until [ "$1" = --root ] || [ "$1" = --target ]; do shift; done
        if [ "$1" = --root ]; then to=$2/bin; else to=target/$2/dist; fi
        mkdir -p "$to"
        for name in crank crank-pick crank-claim crank-alert crank-alerts-popup; do
            printf '#!/bin/sh\n%s\nexec "%s" "$@"\n' "$prelude" "$from/$name" > "$to/$name"
            chmod +x "$to/$name"
        done"#;
    world.script("bin/cargo", &format!("mark built build\n{first}\nfrom='{}'{deliver}", bin_dir().display()));
}

/// Hides any Rust that the machine has in /usr/bin.
fn remove_rust(world: &World) {
    world.script("bin/rustc", "exit 127");
    world.script("bin/rustup", "exit 127");
}

fn pick_first_task(client: &Client) {
    client.press(&["C-b", "T"]);
    client.wait_for("enter pick");
    client.wait_for("┌");
    client.press(&["Enter"]);
    client.wait_for_no_popup();
}
