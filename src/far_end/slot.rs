//! A worktree on the runner, which one connection has at a time. It outlasts the connection, and keeps work that home lacks.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs::File, io::Read};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::repository::{Repository, git_at};
use super::unseen::Unseen;
use crate::agent;
use crate::config::Pattern;
use crate::link::channel::Sender;
use crate::link::protocol::{AttemptRecord, FromRunner, Open, Opened, Sync, Unsent};
use crate::runner::sidecar;
use crate::sys::git::{self, Git, paths::RepoPaths};
use crate::sys::{env, files, glob::Glob, lock::Lock, process::tree::Tree, text::Fingerprint};
use crate::worktree::kept;

const STATES: &str = "refs/crank/states";
const GITLINK: &str = "160000";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    task_id: String,
    branch: Option<String>,
    /// That of the last connection's jobs.
    mark: Option<String>,
    is_warm: bool,
    pub set_up: Option<Fingerprint>,
    /// What `copy`, `setup` and `services` have written. It is not the task's work.
    byproducts: Vec<String>,
    /// The directories among that which hold no file, and which a sync would remove.
    empty_dirs: Vec<PathBuf>,
    pub unseen: Unseen,
    /// Set from the start of an attempt until home has all of its work.
    pub working: Option<AttemptRecord>,
    /// The agent of the last attempt, which may have left files of its own.
    pub agent: Option<String>,
}

pub struct Slot {
    pub dir: PathBuf,
    pub paths: RepoPaths,
    pub record: Record,
    /// The last state that it had in common with home.
    pub state: Option<String>,
    keep: Vec<Pattern>,
    ignored_at_home: String,
    _lock: Lock,
}

fn record_path(dir: &Path) -> PathBuf {
    sidecar::dir(dir).join("slot.json")
}

/// Ranks a free slot for a task, the lowest first. One with another task's unsent work is left for that task.
fn rank(record: &Record, task_id: &str) -> Option<u8> {
    match (record.task_id == task_id, record.working.is_some()) {
        (true, true) => Some(0),
        (true, false) => Some(1),
        (false, false) => Some(2),
        (false, true) => None,
    }
}

fn choose(repository: &Repository, task_id: &str) -> Result<(PathBuf, Record, Lock)> {
    let mut best: Option<(u8, (PathBuf, Record, Lock))> = None;
    for number in 1.. {
        let dir = repository.root.join(number.to_string());
        let is_new = !sidecar::dir(&dir).exists();
        if is_new && best.is_some() {
            break;
        }
        let Some(lock) = Lock::try_take(&repository.root.join("locks").join(number.to_string()))? else {
            continue;
        };
        let record: Record = files::read_json(&record_path(&dir)).ok().flatten().unwrap_or_default();
        if let Some(rank) =
            rank(&record, task_id).filter(|rank| best.as_ref().is_none_or(|(best, _)| rank < best))
        {
            best = Some((rank, (dir, record, lock)));
        }
    }
    best.map(|(_, slot)| slot).context("no slot is free")
}

impl Slot {
    /// Takes the best free slot for the task. `mark` is that of this connection's jobs.
    pub fn take(open: &Open, mark: &str) -> Result<Slot> {
        let repository = Repository::lock(open)?;
        let (dir, mut record, _lock) = choose(&repository, &open.task_id)?;
        Tree { mark: record.mark.replace(mark.to_owned()), ..Tree::default() }.stop()?;
        files::make_dir(&sidecar::dir(&dir))?;
        let is_new = repository.ensure_worktree(&dir, &sidecar::dir(&dir).join("ignore"))?;
        drop(repository);
        let paths = RepoPaths::at(&dir).context("the runner's worktree is gone")?;
        for name in ["index.lock", "HEAD.lock"] {
            files::remove(&paths.git_dir.join(name))?;
        }
        let keep = open.keep.iter().filter_map(|text| Glob::new(text).ok()).map(Pattern).collect();
        let mut slot =
            Slot { dir, paths, record, state: None, keep, ignored_at_home: open.ignored.clone(), _lock };
        if is_new || slot.record.task_id != open.task_id {
            slot.hand_to(&open.task_id, is_new)?;
        }
        slot.save().map(|()| slot)
    }

    fn hand_to(&mut self, task_id: &str, is_new: bool) -> Result<()> {
        let is_warm = !is_new && !self.keep.is_empty();
        if !is_new {
            let git = self.git();
            git.run(&["update-ref", "--no-deref", "HEAD", "refs/crank/empty"])?;
            self.record
                .branch
                .iter()
                .try_for_each(|it| git.run(&["update-ref", "-d", &git::branch_ref(it)]).map(drop))?;
            kept::remove_others(&git, &self.keep)?;
        }
        files::force_remove_tree(&self.private_dir())?;
        let Record { mark, set_up, mut byproducts, mut empty_dirs, .. } = std::mem::take(&mut self.record);
        byproducts.retain(|path| self.dir.join(path).exists());
        empty_dirs.retain(|path| self.dir.join(path).exists());
        let set_up = set_up.filter(|_| is_warm);
        self.record = Record {
            task_id: task_id.to_owned(),
            mark,
            is_warm,
            set_up,
            byproducts,
            empty_dirs,
            ..Record::default()
        };
        Ok(())
    }

    pub fn git(&self) -> Git<'static> {
        git_at(&self.dir)
    }

    /// For prompts, agents' settings, and what is set aside. It is emptied for the next task.
    pub fn private_dir(&self) -> PathBuf {
        sidecar::dir(&self.dir).join("task")
    }

    pub fn aside_dir(&self) -> PathBuf {
        self.private_dir().join("aside")
    }

    pub fn save(&self) -> Result<()> {
        let own: String = self
            .record
            .byproducts
            .iter()
            .map(|path| format!("/{}\n", sidecar::literal_pattern(path)))
            .collect();
        files::write(&sidecar::dir(&self.dir).join("ignore"), format!("{}\n{own}", self.ignored_at_home))?;
        files::write_json(&record_path(&self.dir), &self.record)
    }

    /// Tells home what is here, and sends any work of an attempt whose link was lost.
    pub fn announce(&mut self, sender: &Sender<FromRunner>) -> Result<()> {
        let known = self.git().run(&["for-each-ref", "--count=64", "--format=%(objectname)", STATES])?;
        let known = known.lines().map(str::to_owned).collect();
        let opened =
            Opened { known, is_warm: self.record.is_warm, set_up: self.record.set_up.clone(), unsent: None };
        let Some(attempt) = self.record.working.clone() else {
            return Ok(sender.send(&FromRunner::Opened(opened)));
        };
        self.finish_attempt()?;
        let state = self.snapshot(&env::Changes::default())?;
        // Home may lack any later state, and may have pruned the first.
        let pack = self
            .git()
            .pack(&[&state], &[self.git().run(&["rev-parse", &format!("{}^", attempt.states[0])])?])?;
        sender.send_with(
            &FromRunner::Opened(Opened { unsent: Some(Unsent { attempt, state }), ..opened }),
            pack,
        );
        Ok(())
    }

    pub fn sync(&mut self, sync: &Sync, pack: File) -> Result<()> {
        let git = self.git();
        if !sync.shallow.is_empty() {
            files::write(&self.paths.common_dir.join("shallow"), &sync.shallow)?;
        }
        git.take_pack(pack)?;
        if let Some(operation) = git.unfinished_operation() {
            let _ = git.run(&[operation, "--quit"]);
        }
        match &sync.branch {
            Some(branch) => git.run(&["symbolic-ref", "HEAD", &git::branch_ref(branch)])?,
            None => git.run(&["update-ref", "--no-deref", "HEAD", &format!("{}^", sync.state)])?,
        };
        git.enter_state(&sync.state)?;
        for dir in &self.record.empty_dirs {
            // The work may have put a file in its place.
            let _ = files::make_dir(&self.dir.join(dir));
        }
        git.set_ref(
            &format!("{STATES}/{}", self.dir.file_name().unwrap_or_default().display()),
            &sync.state,
        )?;
        // All slots share this branch, and another may be moving it just now.
        let _ = git.set_ref(&git::branch_ref(&sync.base), &sync.base_tip);
        self.state = Some(sync.state.clone());
        self.record.branch = sync.branch.clone().or(self.record.branch.take());
        self.save()
    }

    pub fn copy(&mut self, path: &str, mode: u32, mut file: File) -> Result<()> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let target = self.dir.join(path);
        files::write_private(&target, bytes)?;
        std::fs::set_permissions(&target, PermissionsExt::from_mode(mode))?;
        self.add_byproducts(vec![path.to_owned()])
    }

    /// Removes what earlier tasks and `setup` have left.
    pub fn clear(&mut self) -> Result<()> {
        kept::remove_others(&self.git(), &[])?;
        (self.record.is_warm, self.record.set_up) = (false, None);
        self.record.byproducts.clear();
        self.save()
    }

    fn add_byproducts(&mut self, paths: Vec<String>) -> Result<()> {
        self.record.byproducts.extend(paths.iter().map(|path| path.trim_end_matches('/').to_owned()));
        self.record.byproducts.sort();
        self.record.byproducts.dedup();
        self.save()
    }

    /// Has git ignore what `setup` or `services` has added. The next sync puts back what it has changed.
    pub fn hide_byproducts(&mut self) -> Result<()> {
        let untracked = self.git().status()?.uncommitted.into_iter().filter(|it| !it.is_tracked);
        self.add_byproducts(untracked.map(|it| it.path).collect())?;
        let tops = self.git().run_z(&["ls-files", "-z", "--others", "--directory", "--exclude-standard"])?;
        let entries = tops.iter().flat_map(|top| walkdir::WalkDir::new(self.dir.join(top))).flatten();
        let is_empty = |dir: &Path| dir.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        let empty = entries.filter(|entry| entry.file_type().is_dir() && is_empty(entry.path()));
        self.record.empty_dirs =
            empty.filter_map(|it| Some(it.path().strip_prefix(&self.dir).ok()?.to_owned())).collect();
        self.save()
    }

    /// Returns the present state. A repository inside the worktree is left out, since none of its files would travel.
    fn snapshot(&self, settings: &env::Changes) -> Result<String> {
        let git = self.git().with_env(settings.clone());
        let mut tree = git.snapshot()?;
        let first = self
            .record
            .working
            .as_ref()
            .and_then(|attempt| attempt.states.first())
            .context("no attempt has begun")?;
        let changes = git.run_z(&["diff-tree", "-r", "-z", "--no-renames", first, &tree])?;
        for change in changes.chunks_exact(2).filter(|change| change[0].split(' ').nth(1) == Some(GITLINK)) {
            tree = git.tree_with(&tree, &change[1], None)?;
        }
        git.state_with(&tree)
    }

    /// Sends the attempt's work so far, if home lacks any. `settings` hide the agent's own temporary files.
    pub fn send_snapshot(&mut self, sender: &Sender<FromRunner>, settings: &env::Changes) -> Result<()> {
        if self.record.working.is_none() || self.state.is_none() {
            return Ok(());
        }
        let state = self.snapshot(settings)?;
        if self.state.as_ref() == Some(&state) {
            return Ok(());
        }
        let pack = self.git().pack(&[&state], self.state.as_slice())?;
        self.record.working.iter_mut().for_each(|attempt| attempt.states.push(state.clone()));
        self.save()?;
        sender.send_with(&FromRunner::Snapshot(state.clone()), pack);
        self.state = Some(state);
        Ok(())
    }

    /// Cleans up after an agent whose processes are gone. It is idempotent.
    pub fn finish_attempt(&mut self) -> Result<()> {
        self.record.agent.iter().try_for_each(|name| agent::tidy_after(name, &self.dir))?;
        let git = self.git();
        self.record.unseen.collect(&git, &self.keep)?;
        self.save()
    }

    pub fn forget_attempt(&mut self) -> Result<()> {
        if self.record.working.take().is_some() { self.save() } else { Ok(()) }
    }
}
