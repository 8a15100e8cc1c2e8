//! A test's own repository, HOME and tmux server, all removed on drop.
#![allow(dead_code, reason = "a toolbox, of which no build uses all")]

mod alerts;
mod client;
mod outcome;
mod tmux;

use std::{
    fs,
    io::ErrorKind,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Duration,
};

use serde_json::Value;

#[allow(unused_imports, reason = "a toolbox, of which no build uses all")]
pub use self::{
    client::Client,
    outcome::{Background, Outcome},
};

/// Generous: it only matters when a test is about to fail.
pub const PATIENCE: Duration = Duration::from_secs(90);

/// A world has stand-ins for these, so that no test keeps the machine awake.
pub const INHIBITORS: [&str; 2] = ["caffeinate", "systemd-inhibit"];

/// Put before every script. `mark NAME` leaves a sign for the test; `await NAME` waits for one from it.
const SHELL_HELPERS: &str = r#"
mark() { echo "${2:-$CRANK_TASK_ID}" >> "$WORLD/marks/$1"; }
await() { until [ -e "$WORLD/marks/$1" ]; do [ -d "$WORLD" ] || exit 1; sleep 0.05; done; }
"#;

pub struct World {
    pub root: PathBuf,
    pub repo: PathBuf,
    _folder: tempfile::TempDir,
}

fn is_summary(alert: &Value) -> bool {
    alert["id"].as_str().is_some_and(|id| id.starts_with("summary-"))
}

pub fn bin_dir() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_crank")).parent().unwrap()
}

impl World {
    /// A repository with one commit on `main`, `crank init` done, and `true` as its check.
    pub fn new() -> World {
        World::named("repo")
    }

    pub fn named(folder: &str) -> World {
        let world = World::without_repository(folder);
        world.git(&["init", "--quiet", "--initial-branch=main"]);
        world.write("README.md", "hello\n");
        world.configure("check = 'true'");
        world.commit_all();
        world.crank(&["init"]).ok();
        world
    }

    pub fn without_repository(folder: &str) -> World {
        // Under /tmp, since the path of a tmux socket must be short.
        let temp = tempfile::Builder::new().prefix("ck").tempdir_in("/tmp").unwrap();
        let root = temp.path().canonicalize().unwrap();
        let world = World { repo: root.join(folder), root, _folder: temp };
        for dir in [&world.repo, &world.root.join("marks"), &world.root.join("bin")] {
            fs::create_dir_all(dir).unwrap();
        }
        world.write(world.home().join(".gitconfig"), "[user]\nname = Test\nemail = test@example.invalid\n");
        // Only these two are taken from the user's PATH, so that no real agent can be found there.
        for program in ["git", "tmux"] {
            std::os::unix::fs::symlink(which::which(program).unwrap(), world.root.join("bin").join(program))
                .unwrap();
        }
        for name in INHIBITORS {
            std::os::unix::fs::symlink(which::which("true").unwrap(), world.root.join("bin").join(name))
                .unwrap();
        }
        world.script_agent("crank report failed 'the test gave this agent no script'");
        world
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.repo.join(".git/crank")
    }

    /// Any program, in the repository, with this world's environment and no other.
    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        #[expect(clippy::disallowed_methods, reason = "the tests' one door to child processes")]
        let mut command = Command::new(program);
        let path = format!("{}:{}:/usr/bin:/bin", self.root.join("bin").display(), bin_dir().display());
        command.args(args).current_dir(&self.repo).stdin(Stdio::null()).env_clear();
        command
            .env("PATH", path)
            .env("HOME", self.home())
            .env("TMUX_TMPDIR", &self.root)
            .env("WORLD", &self.root);
        command.envs([
            ("SHELL", "/bin/sh"),
            ("TERM", "xterm-256color"),
            ("LANG", "C.UTF-8"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
        ]);
        command
    }

    pub fn run(&self, program: &str, args: &[&str]) -> Outcome {
        self.spawn(self.command(program, args)).wait()
    }

    pub fn spawn(&self, command: Command) -> Background {
        Background::start(command)
    }

    pub fn crank(&self, args: &[&str]) -> Outcome {
        self.run("crank", args)
    }

    pub fn claim(&self, args: &[&str]) -> Outcome {
        self.run("crank-claim", args)
    }

    pub fn sh(&self, script: &str) -> Outcome {
        self.run("sh", &["-c", &with_helpers(script)])
    }

    /// Must succeed. Gives the output without its last line break.
    pub fn git(&self, args: &[&str]) -> String {
        self.run("git", args).ok()
    }

    pub fn commit_all(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=by the user"]);
    }

    /// A relative path is in the repository. The file appears whole.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        crank::sys::files::write(&self.repo.join(path), content).unwrap();
    }

    /// A shell script with `mark` and `await`.
    pub fn write_script(&self, path: impl AsRef<Path>, script: &str) -> PathBuf {
        let (path, source) = (self.repo.join(path), self.root.join("script-source"));
        self.write(&source, format!("#!/bin/sh{}\n", with_helpers(script)));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let _ = fs::remove_file(&path);
        // Written by another process: a thread that forks while this one has it open would make it "busy".
        self.run("cp", &[source.to_str().unwrap(), path.to_str().unwrap()]).ok();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// The file must exist.
    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let Some(text) = self.read_if_present(&path) else {
            panic!("there is no file {}", path.as_ref().display())
        };
        text
    }

    pub fn read_if_present(&self, path: impl AsRef<Path>) -> Option<String> {
        let path = self.repo.join(path);
        match fs::read_to_string(&path) {
            Ok(text) => Some(text),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => panic!("cannot read {}: {error}", path.display()),
        }
    }

    /// Writes the repository's config: `base`, then `toml`, then the scripted agent as `fake`.
    pub fn configure(&self, toml: &str) {
        let agent =
            format!("[agents.fake]\ncommand = ['{}', '{{prompt_file}}']", self.root.join("agent").display());
        self.write(self.home().join(".crank/config.toml"), format!("agent = 'fake'\n{agent}\n"));
        self.write(".crank/config.toml", format!("base = 'main'\n{toml}\n"));
    }

    /// A script in this world, as a command for `check` or `setup`.
    pub fn script(&self, name: &str, script: &str) -> String {
        self.write_script(self.root.join(name), script).display().to_string()
    }

    pub fn script_agent(&self, script: &str) {
        self.script("agent", script);
    }

    pub fn add_task(&self, id: &str, frontmatter: &str) {
        self.write(
            format!(".crank/{id}.md"),
            format!("---\ntitle: Task {id}\n{frontmatter}\n---\nDo {id}.\n"),
        );
    }

    pub fn add_unsupervised(&self, id: &str, frontmatter: &str) {
        self.add_task(id, &format!("supervision: unsupervised\n{frontmatter}"));
    }

    /// An unsupervised task with its own command, which has `mark` and `await`.
    pub fn add_command(&self, id: &str, script: &str, frontmatter: &str) {
        self.add_unsupervised(id, &format!("run: {}\n{frontmatter}", Value::from(with_helpers(script))));
    }

    /// An unsupervised worker with no terminal.
    pub fn start_worker(&self) -> Background {
        self.spawn(self.command("crank", &["worker", "--mode", "unsupervised"]))
    }

    pub fn start_drain(&self) -> Background {
        self.spawn(self.command("crank", &["worker", "--mode", "unsupervised", "--drain"]))
    }

    /// One worker, until there is nothing left for it.
    pub fn drain(&self) -> Outcome {
        self.start_drain().wait()
    }

    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.crank(&[args, &["--json"]].concat()).ok()).unwrap()
    }

    pub fn phase(&self, id: &str) -> String {
        self.json(&["task", "show", id])["phase"].as_str().unwrap().to_owned()
    }

    /// The task's row in the `work` lane; null before its first run.
    pub fn status(&self, id: &str) -> Value {
        self.json(&["status", id])[0].clone()
    }

    pub fn worktree(&self, id: &str) -> PathBuf {
        self.status(id)["worktree"].as_str().unwrap().into()
    }

    /// The names of the task's events, in order.
    pub fn events(&self, id: &str) -> Vec<String> {
        let lines = self.crank(&["events", "--json"]).ok();
        let events = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        events
            .filter(|event| event["task_id"] == id)
            .map(|event| event["event"].as_str().unwrap().to_owned())
            .collect()
    }

    /// All but the summary, which follows any two tasks.
    pub fn alerts(&self) -> Vec<Value> {
        self.all_alerts().into_iter().filter(|alert| !is_summary(alert)).collect()
    }

    /// The message of the notice that sums up the night.
    pub fn summary(&self) -> Option<String> {
        let summary = self.all_alerts().into_iter().find(is_summary)?;
        summary["message"].as_str().map(str::to_owned)
    }

    fn all_alerts(&self) -> Vec<Value> {
        let entries = fs::read_dir(self.home().join(".crank/alerts")).into_iter().flatten().flatten();
        let files =
            entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|it| it == "json"));
        files
            .filter_map(|path| fs::read(path).ok())
            .map(|bytes| serde_json::from_slice(&bytes).unwrap())
            .collect()
    }

    /// The ids in the `Crank-Task` trailers on `main`, oldest first.
    pub fn landed(&self) -> Vec<String> {
        let trailers =
            self.git(&["log", "--reverse", "--format=%(trailers:key=Crank-Task,valueonly)", "main"]);
        trailers.lines().filter(|line| !line.is_empty()).map(str::to_owned).collect()
    }

    /// Lets every `await NAME` continue.
    pub fn open_gate(&self, name: &str) {
        self.write(self.root.join("marks").join(name), "");
    }

    /// One line for each `mark NAME` so far.
    pub fn marks(&self, name: &str) -> Vec<String> {
        let text = self.read_if_present(self.root.join("marks").join(name)).unwrap_or_default();
        text.lines().map(str::to_owned).collect()
    }

    pub fn wait_for_mark(&self, name: &str) -> String {
        self.wait_until(&format!("the mark `{name}` is left"), || !self.marks(name).is_empty());
        self.marks(name).remove(0)
    }

    /// Waits until the worker has recorded the task's activity more often than earlier events can explain.
    pub fn wait_for_activity(&self, id: &str) {
        let path = self.state_dir().join("activity").join(self.status(id)["run"].as_str().unwrap());
        for _ in 0..3 {
            let before = crank::sys::files::modified(&path);
            self.wait_until(&format!("{id} is active"), || crank::sys::files::modified(&path) != before);
        }
    }

    pub fn wait_for_phase(&self, id: &str, phase: &str) {
        self.wait_until(&format!("{id} is {phase}"), || self.phase(id) == phase);
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        if crank::sys::clock::poll_until(PATIENCE, || holds().then_some(())).is_none() {
            let (status, events) = (self.crank(&["status"]), self.crank(&["events"]));
            panic!(
                "gave up waiting until {what}\n{}{}\n{}",
                status.stdout,
                events.stdout,
                self.all_screens()
            );
        }
    }
}

fn with_helpers(script: &str) -> String {
    format!("{SHELL_HELPERS}{script}")
}

pub fn is_alive(pid: &str) -> bool {
    use crank::sys::process::{Probe, ProcessId};
    ProcessId::of(pid.trim().parse().unwrap()).is_some_and(|process| process.alive() == Probe::Yes)
}

impl Drop for World {
    fn drop(&mut self) {
        let quietly =
            |program, args| self.command(program, args).stdout(Stdio::null()).stderr(Stdio::null()).status();
        if self.repo.exists() {
            let _ = quietly("crank", &["stop", "--now"]);
        }
        let sockets = fs::read_dir(self.root.join(format!("tmux-{}", rustix::process::getuid().as_raw())));
        for socket in sockets.into_iter().flatten().flatten() {
            let mut kill = self.command("tmux", &["-S", socket.path().to_str().unwrap(), "kill-server"]);
            let _ = kill.current_dir("/").stderr(Stdio::null()).status();
        }
    }
}
