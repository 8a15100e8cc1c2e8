//! Teammates who each have a clone and a HOME, and share only a bare remote.

mod checkouts;
mod claims;
#[cfg(feature = "crash-points")]
mod crashes;
mod race;
mod remote_faults;

use std::path::PathBuf;

use crate::support::World;

/// Nothing is polled unless the test asks.
const CONFIG: &str = "sync = true\ncheck = 'true'\n[limits]\npoll = '1h'";

/// Returns Ann's world, whose `main` is on a new remote with whatever `prepare` has written.
fn founder(prepare: impl FnOnce(&World)) -> World {
    let ann = World::new();
    ann.configure(CONFIG);
    prepare(&ann);
    ann.commit_all();
    ann.git(&["config", "user.name", "Ann"]);
    ann.git(&["init", "--quiet", "--bare", "--initial-branch=main", remote(&ann).to_str().unwrap()]);
    ann.git(&["remote", "add", "origin", remote(&ann).to_str().unwrap()]);
    ann.git(&["push", "--quiet", "--set-upstream", "origin", "main"]);
    ann
}

fn remote(founder: &World) -> PathBuf {
    founder.root.join("remote.git")
}

fn teammate(founder: &World, name: &str) -> World {
    let world = World::without_repository("repo");
    let name = format!("--config=user.name={name}");
    world.git(&["clone", "--quiet", &name, remote(founder).to_str().unwrap(), "."]);
    world
}

/// Returns the worlds of Ann and Bob.
fn pair(prepare: impl FnOnce(&World)) -> (World, World) {
    let ann = founder(prepare);
    let bob = teammate(&ann, "Bob");
    (ann, bob)
}

/// A task that writes a file named after it.
fn add_writer(world: &World, id: &str, frontmatter: &str) {
    world.add_command(id, &format!("mark ran; echo {id} >> {id}.txt"), frontmatter);
}

fn on_remote(founder: &World, args: &[&str]) -> Vec<String> {
    let printed = founder.git(&[&["-C", remote(founder).to_str().unwrap()], args].concat());
    printed.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

/// The tasks on the remote's `main`, oldest first.
fn landed(founder: &World) -> Vec<String> {
    on_remote(founder, &["log", "--reverse", "--format=%(trailers:key=Crank-Task,valueonly)", "main"])
}

/// Each claim on the remote, as `ID OWNER STATE`.
fn claims(founder: &World) -> Vec<String> {
    let format = "--format=%(refname:lstrip=3) %(authorname) %(subject)";
    let lines = on_remote(founder, &["for-each-ref", format, "refs/crank"]);
    lines.iter().map(|line| line.split(':').next().unwrap().to_owned()).collect()
}

fn tick(world: &World) {
    world.crank(&["tick"]).ok();
}

const NONE: [&str; 0] = [];
