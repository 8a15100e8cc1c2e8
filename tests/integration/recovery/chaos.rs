//! A short seeded run of `scripts/chaos.sh`, which does its own verifying.

use crate::support::{World, bin_dir};

#[test]
fn a_queue_survives_random_kills() {
    assert_survives("7");
}

/// With an even seed, the first queue has `keep` and `services`.
#[test]
fn a_queue_in_warm_worktrees_survives_random_kills() {
    assert_survives("8");
}

fn assert_survives(seed: &str) {
    let world = World::without_repository("unused");
    let mut chaos =
        world.command("bash", &[concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/chaos.sh"), seed, "15"]);
    // The script has a deadline of its own, on progress and not on the whole.
    let output = chaos.env("CHAOS_BIN", bin_dir()).env("CHAOS_TASKS", "12").output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && said.contains("nothing lost, nothing landed twice"), "{said}");
}
