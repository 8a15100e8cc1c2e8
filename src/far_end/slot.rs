//! A worktree on the runner, which one connection has at a time. It outlasts the connection, and keeps work that home lacks.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{fs::File, io::Read};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::repository::{self, Repository, git_at};
use super::{byproducts::Byproducts, unseen::Unseen};
use crate::config::Pattern;
use crate::link::channel::Sender;
use crate::link::protocol::{AttemptRecord, FromRunner, Leftover, Open, Opened, Snapshot, Sync};
use crate::runner::sidecar;
use crate::sys::git::{self, Git, paths::RepoPaths};
use crate::sys::{files, glob::Glob, lock::Lock, process::tree::Tree, text::Fingerprint};
use crate::worktree::kept;

const STATES: &str = "refs/crank/states";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    task_id: String,
    pub branch: Option<String>,
    /// That of the last connection's jobs.
    mark: Option<String>,
    is_warm: bool,
    pub set_up: Option<Fingerprint>,
    pub byproducts: Byproducts,
    pub unseen: Unseen,
    /// Set from the start of an attempt until home has all of its work.
    pub working: Option<AttemptRecord>,
    pub leftovers: Vec<(Leftover, String)>,
    /// The agent of the last attempt, which may have left files of its own.
    pub agent: Option<String>,
}

pub struct Slot {
    pub dir: PathBuf,
    pub paths: RepoPaths,
    pub record: Record,
    /// The last that it had in common with home.
    pub at_home: Option<Snapshot>,
    pub keep: Vec<Pattern>,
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
    fn take(open: &Open, mark: &str) -> Result<Slot> {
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
            Slot { dir, paths, record, at_home: None, keep, ignored_at_home: open.ignored.clone(), _lock };
        if is_new || slot.record.task_id != open.task_id {
            slot.hand_to(&open.task_id, is_new)?;
        }
        slot.save().map(|()| slot)
    }

    fn hand_to(&mut self, task_id: &str, is_new: bool) -> Result<()> {
        let is_warm = !is_new && !self.keep.is_empty();
        if !is_new {
            let git = self.git();
            git.run(&["update-ref", "--no-deref", "HEAD", repository::EMPTY])?;
            self.record
                .branch
                .iter()
                .try_for_each(|it| git.run(&["update-ref", "-d", &git::branch_ref(it)]).map(drop))?;
            kept::remove_others(&git, &self.keep)?;
        }
        files::force_remove_tree(&self.private_dir())?;
        let Record { mark, set_up, mut byproducts, .. } = std::mem::take(&mut self.record);
        byproducts.forget_missing(&self.dir);
        let set_up = set_up.filter(|_| is_warm);
        self.record =
            Record { task_id: task_id.to_owned(), mark, is_warm, set_up, byproducts, ..Record::default() };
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
        let rules = format!("{}\n{}", self.ignored_at_home, self.record.byproducts.patterns());
        files::write(&sidecar::dir(&self.dir).join("ignore"), rules)?;
        files::write_json(&record_path(&self.dir), &self.record)
    }

    /// Takes a slot, and tells home what is there, with any work of an attempt whose link was lost.
    pub fn open(open: &Open, mark: &str, sender: &Sender<FromRunner>) -> Result<Slot> {
        let mut remark = None;
        let (slot, unsent) = loop {
            let mut slot = Slot::take(open, mark)?;
            match slot.unsent() {
                Ok(unsent) => break (slot, unsent),
                Err(error) => {
                    // With work and no task, it is never chosen again.
                    slot.record.task_id.clear();
                    slot.save()?;
                    remark = Some(format!("earlier work remains in {}: {error:#}", slot.dir.display()));
                }
            }
        };
        let known = slot.git().run(&["for-each-ref", "--count=64", "--format=%(objectname)", STATES])?;
        let known = known.lines().map(str::to_owned).collect();
        let (is_warm, set_up) = (slot.record.is_warm, slot.record.set_up.clone());
        let opened = |unsent| FromRunner::Opened(Opened { known, is_warm, set_up, unsent, remark });
        match unsent {
            Some((unsent, pack)) => sender.send_with(&opened(Some(unsent)), pack),
            None => sender.send(&opened(None)),
        }
        Ok(slot)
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
        git.clear_flags()?;
        git.enter_state(&sync.state)?;
        self.record.byproducts.restore_empty_dirs(&self.dir);
        git.set_ref(
            &format!("{STATES}/{}", self.dir.file_name().unwrap_or_default().display()),
            &sync.state,
        )?;
        repository::share_refs(&self.paths.common_dir, sync)?;
        self.at_home = Some(Snapshot { state: sync.state.clone(), leftovers: Vec::new() });
        self.record.branch = sync.branch.clone().or(self.record.branch.take());
        self.save()
    }

    pub fn copy(&mut self, path: &str, mode: u32, mut file: File) -> Result<()> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let target = self.dir.join(path);
        files::write_private(&target, bytes)?;
        std::fs::set_permissions(&target, PermissionsExt::from_mode(mode))?;
        self.record.byproducts.add_copy(path);
        self.save()
    }

    /// Removes what earlier tasks and `setup` have left.
    pub fn clear(&mut self) -> Result<()> {
        kept::remove_others(&self.git(), &[])?;
        (self.record.is_warm, self.record.set_up) = (false, None);
        self.record.byproducts = Byproducts::default();
        self.save()
    }

    /// Has git ignore what `setup` or `services` has added. The next sync puts back what it has changed.
    pub fn hide_byproducts(&mut self, is_live: bool) -> Result<()> {
        let git = self.git();
        self.record.byproducts.add_untracked(&git, is_live)?;
        self.save()
    }
}
