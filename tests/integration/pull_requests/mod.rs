//! Landing through pull requests, with the real gh, a real bare remote and a mock of GitHub.

mod checks;
mod continuations;
mod faults;
mod gates;
mod life;
mod merging;
mod reviews;
mod signing;
mod teams;
mod tokens;

use std::ops::Deref;

use serde_json::Value;

use crate::support::{World, github::GitHub, pull_requests::await_look};

struct Scene {
    // First, so that a stalled call is let go before the world ends.
    github: GitHub,
    world: World,
}

impl Deref for Scene {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Scene {
    /// `land` holds more keys for `[land]`. Nothing is polled unless the test ticks.
    fn new(land: &str) -> Scene {
        let world = World::new();
        world.configure(&format!(
            "check = 'true'\n[limits]\npoll = '1h'\n[land]\nunsupervised = 'pr'\n{land}"
        ));
        world.commit_all();
        world.script_agent("cp \"$1\" $WORLD/prompt; echo $CRANK_TASK_ID $CRANK_ATTEMPT > file; crank done --note 'Wrote it'");
        Scene { github: GitHub::start(&world), world }
    }

    /// With task `a` at pull request 1.
    fn opened(land: &str) -> Scene {
        let scene = Scene::new(land);
        scene.add_unsupervised("a", "");
        scene.work("a");
        assert_eq!(scene.github.data().pulls.len(), 1, "{}", scene.crank(&["why", "a"]).stdout);
        scene
    }

    /// Runs a worker, and waits for the look that it sets off.
    fn work(&self, id: &str) {
        self.drain().ok();
        self.await_look(id);
    }

    fn await_look(&self, id: &str) {
        await_look(self, id);
    }

    /// Gives task `a`'s gate afterwards.
    fn tick(&self) -> String {
        self.crank(&["tick"]).ok();
        self.gate()
    }

    fn gate(&self) -> String {
        self.status("a")["gate"].as_str().unwrap_or("none").to_owned()
    }

    /// Polls, lets the agent work on what goes back to it, and returns its prompt.
    fn next_round(&self) -> String {
        self.crank(&["tick"]).exits(0).says("back to the agent");
        self.work("a");
        self.prompt()
    }

    /// Returns the status and the detail of one of the doctor's checks.
    fn doctor(&self, check: &str) -> Option<(String, String)> {
        let rows: Vec<Value> = serde_json::from_str(&self.crank(&["doctor", "--json"]).stdout).unwrap();
        let row = rows.iter().find(|row| row["check"] == check)?;
        Some((row["status"].as_str()?.to_owned(), row["detail"].as_str()?.to_owned()))
    }

    fn prompt(&self) -> String {
        self.read(self.root.join("prompt"))
    }
}

#[track_caller]
fn assert_has(text: &str, wanted: &[&str], unwanted: &[&str]) {
    for part in wanted {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
    for part in unwanted {
        assert!(!text.contains(part), "{part:?} is in:\n{text}");
    }
}
