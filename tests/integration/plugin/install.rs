//! From a clone to working binaries, built from source: through TPM and the first key press, or scripts/install.sh.

use std::path::{Path, PathBuf};

use super::{FIVE, load, names_in, pick_first_task, plugin_checkout, stand_in_for_cargo, start_server};
use crate::support::World;

/// Gives the installed plugin's directory.
fn install_through_tpm(world: &World) -> PathBuf {
    let tpm = std::env::var("TPM_DIR").unwrap_or_else(|_| "/usr/share/tmux-plugin-manager".to_owned());
    let has_tpm = Path::new(&tpm).join("tpm").exists();
    assert!(has_tpm, "there is no TPM in {tpm}: run scripts/test.sh, or set TPM_DIR to a checkout of it");
    let (source, plugins) = (plugin_checkout(world, "crank"), world.home().join("plugins"));
    let installed = plugins.join("crank");
    let status = "set -g status-right '#{crank_status}'";
    let (plugins, source) = (plugins.display(), source.display());
    start_server(
        world,
        &format!(
            "set-environment -g TMUX_PLUGIN_MANAGER_PATH {plugins}/\n{status}\n\
            set -g @plugin 'file://{source}'\nrun {tpm}/tpm\n"
        ),
    );
    // TPM would try a failed clone again on GitHub.
    world.sh(&format!("GIT_ALLOW_PROTOCOL=file {tpm}/bin/install_plugins && tmux source ~/.tmux.conf")).ok();
    installed
}

#[test]
fn from_tpm_to_a_landed_task_with_keys_alone() {
    let world = World::new();
    world.add_task("paint", "");
    world.script_agent(
        r#"grep -q 'Dark green' "$1" || { crank ask-for-help 'Which colour?'; await never; }
        echo green > fence; crank done --note 'The fence is painted'"#,
    );
    stand_in_for_cargo(&world, "await compiled");
    let plugin = install_through_tpm(&world);
    let client = world.attach("work");
    assert!(world.marks("built").is_empty());

    client.press(&["C-b", "T"]);
    client.wait_for("Building crank");
    world.tmux(&["select-window", "-t", "work:0"]);
    client.wait_for_no("Building crank");
    client.press(&["C-b", "T"]);
    client.wait_for("Building crank");
    world.open_gate("compiled");
    client.wait_for("Do paint.");
    assert_eq!(world.marks("built").len(), 1);
    assert_eq!(names_in(&world, &world.home().join(".local/bin")), FIVE);
    world.sh("~/.local/bin/crank-pick --list").exits(0).prints("paint");
    assert_eq!(world.git(&["-C", plugin.to_str().unwrap(), "status", "--porcelain"]), "");

    client.press(&["Enter"]);
    client.wait_for("Which colour?");
    client.wait_for("a answer");
    client.press(&["a"]);
    client.wait_for("enter send");
    client.type_text("Dark green\r");
    client.wait_for("l land");
    client.press(&["l"]);
    client.wait_for("Land paint?");
    client.press(&["y"]);
    world.wait_for_phase("paint", "closed");
    assert_eq!(world.landed(), ["paint"]);
    assert_eq!(world.read("fence"), "green\n");
    assert!(world.read(".crank/paint.md").contains("Dark green"));
}

#[test]
fn a_failed_build_is_shown_and_the_next_key_tries_again() {
    let world = World::new();
    stand_in_for_cargo(&world, "echo 'error: no linker'; exit 1");
    start_server(&world, "");
    load(&world, &plugin_checkout(&world, "plugin"));
    let client = world.attach("work");
    client.press(&["C-b", "T"]);
    client.wait_for("Press Enter to close");
    client.wait_for("error: no linker");
    client.press(&["Enter"]);
    client.wait_for_no("Press Enter to close");
    stand_in_for_cargo(&world, "");
    client.press(&["C-b", "T"]);
    client.wait_for("No task is ready");
}

#[test]
fn an_update_rebuilds_behind_the_user_and_breaks_no_running_worker() {
    let world = World::new();
    world.add_task("a", "");
    world.script_agent("mark began; await updated; touch file; crank done");
    stand_in_for_cargo(&world, "");
    start_server(&world, "");
    let plugin = plugin_checkout(&world, "plugin");
    load(&world, &plugin);
    let (own, git) = (plugin.join("target/plugin"), ["-C", plugin.to_str().unwrap()]);
    let revision = || world.git(&[&git[..], &["rev-parse", "HEAD"]].concat()) + "\n";
    world.run(plugin.join("scripts/install.sh").to_str().unwrap(), &["--prefix", own.to_str().unwrap()]).ok();
    world.write(own.join("revision"), revision());
    let client = world.attach("work");
    pick_first_task(&client);
    world.wait_for_mark("began");
    client.wait_for("a working");
    assert_eq!(world.marks("built").len(), 1);

    world.git(&[&git[..], &["commit", "--quiet", "--allow-empty", "--message=update"]].concat());
    stand_in_for_cargo(&world, "await compiled");
    client.press(&["C-b", "T"]);
    client.wait_for("No task is ready");
    world.open_gate("compiled");
    world.wait_until("the new build is in place", || {
        world.read_if_present(own.join("revision")) == Some(revision())
    });
    world.open_gate("updated");
    world.wait_for_phase("a", "review");
    assert_eq!(world.status("a")["attempt"], 1);
}

#[test]
fn binaries_on_the_path_spare_the_build() {
    let world = World::new();
    world.tmux(&["new-session", "-d", "-s", "work"]);
    load(&world, &plugin_checkout(&world, "plugin"));
    let client = world.attach("work");
    client.press(&["C-b", "T"]);
    client.wait_for("No task is ready");
}

#[test]
fn the_install_script_puts_five_binaries_under_a_prefix() {
    let world = World::new();
    stand_in_for_cargo(&world, "");
    let script = plugin_checkout(&world, "plugin").join("scripts/install.sh");
    let install = |args| world.run(script.to_str().unwrap(), args);
    install(&["--prefix"]).exits(2).says("needs a directory");
    install(&["--release-url"]).exits(2).says("needs a URL");
    install(&["--fast"]).exits(2).says("unknown argument");
    install(&["--prefix", "README.md"]).exits(1).says("cannot write");
    install(&["--prefix", "my tools"]).exits(0).says("not on your PATH");
    assert_eq!(names_in(&world, &world.repo.join("my tools/bin")), FIVE);
    install(&[]).ok();
    assert_eq!(names_in(&world, &world.home().join(".local/bin")), FIVE);
}
