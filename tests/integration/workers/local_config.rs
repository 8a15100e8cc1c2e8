//! `.crank/config.local.toml`, one person's settings.

use crate::support::World;

const LOCAL: &str = ".crank/config.local.toml";

#[test]
fn it_is_laid_over_the_projects_config_and_stays_out_of_git() {
    let world = World::new();
    world.configure("setup = 'touch from-setup'\ncheck = 'false'");
    world.add_command("a", "test -e from-setup && touch work", "");
    world.commit_all();
    world.write(".git/info/exclude", "mine");
    world.write(LOCAL, "\u{feff}check = 'true'\r\n");
    world
        .crank(&["doctor"])
        .prints("config.local.toml is in effect, and sets check")
        .prints("git does not ignore");
    world.drain().ok();
    world.drain().ok();
    assert_eq!(world.landed(), ["a"]);
    assert_eq!(world.git(&["status", "--porcelain"]), "");
    assert_eq!(world.read(".git/info/exclude"), "mine\n/.crank/config.local.toml\n");
    assert!(!world.crank(&["doctor"]).stdout.contains("git does not ignore"));
}

#[test]
fn a_worker_names_the_line_of_a_slip_and_notices_the_fix() {
    let world = World::new();
    world.configure("check = 'true'\n[limits]\npoll = '1h'");
    let worker = world.start_worker();
    world.wait_until("the worker is idle", || worker.output().contains("waiting for"));
    world.write(LOCAL, "\nchek = 'true'");
    world.wait_until("the worker names the slip", || {
        worker.output().contains("config.local.toml: line 2: chek")
    });
    world.add_command("a", "touch work", "");
    world.write(LOCAL, "check = 'echo x >> $WORLD/marks/checked'");
    world.crank(&["wait", "a"]).ok();
    assert_eq!(world.marks("checked"), ["x"]);
}

#[test]
fn a_copy_that_comes_with_a_branch_has_no_more_power_than_the_config() {
    let world = World::new();
    world.git(&["switch", "--quiet", "--create", "theirs"]);
    world.write(LOCAL, "setup = 'echo x >> $WORLD/marks/ran'");
    world.git(&["add", "--force", LOCAL]);
    world.commit_all();
    world.add_command("a", "touch work", "");
    world.drain().exits(0).says("changes crank's config");
    world.crank(&["doctor"]).prints("git tracks .crank/config.local.toml");
    assert!(world.marks("ran").is_empty());
    world.write(LOCAL, "notify = 'true'");
    world.drain().exits(1).says("config.local.toml: a repository's config may not set `notify`");
}
