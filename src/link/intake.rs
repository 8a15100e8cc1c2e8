//! What home takes from a runner's attempt: snapshots of its worktree, its inbox and its transcripts. Nothing else.

use std::io::{self, Read};
use std::{fs::File, path::PathBuf};

use anyhow::{Context, Result, bail};

use super::protocol::{FromRunner, Snapshot};
use crate::run::{Run, RunId};
use crate::store::Store;
use crate::store::inbox::{Inbox, Message, Receipt};
use crate::sys::git::Git;
use crate::sys::{files, text};

/// Past this, an attempt's transcripts are cut off, so that a runner cannot fill the disk with them.
const MAX_TRANSCRIPT_BYTES: u64 = 1024 * 1024 * 1024;
const MAX_LEFTOVERS: usize = 100;

pub struct Intake {
    store: Store,
    run: RunId,
    attempt: usize,
    inbox: Inbox,
    /// git in the run's worktree, and the state that this last had in common with the runner's. A reviewer has none.
    worktree: Option<(Git<'static>, String)>,
    transcript_room: u64,
}

/// Stores a snapshot's objects, and keeps each of its leftovers in a rescue ref.
pub fn store_snapshot(git: &Git, store: &Store, run: &RunId, snapshot: &Snapshot, pack: File) -> Result<()> {
    git.take_untrusted_pack(pack, &snapshot.commits())?;
    for (what, commit) in snapshot.leftovers.iter().take(MAX_LEFTOVERS) {
        let saved = run.rescue_ref(what.word(), commit);
        if git.resolve(&saved)?.is_none() {
            git.set_ref(&saved, commit)?;
            store.log_line(run, &format!("the runner had work that would not land; it is saved in {saved}"));
        }
    }
    Ok(())
}

impl Intake {
    pub fn new(store: &Store, run: &Run, worktree: Option<(Git<'static>, String)>) -> Intake {
        Intake {
            store: store.clone(),
            run: run.id.clone(),
            attempt: run.attempts.len(),
            inbox: Inbox::of(store, run),
            worktree,
            transcript_room: MAX_TRANSCRIPT_BYTES,
        }
    }

    fn transcript_path(&self, number: u8) -> PathBuf {
        self.store.files_dir(&self.run).join(format!("transcript-{}-{number}.jsonl", self.attempt))
    }

    pub(super) fn take(&mut self, message: FromRunner, file: Option<File>) -> Result<()> {
        match (message, file) {
            (FromRunner::Snapshot(snapshot), Some(pack)) => self.take_snapshot(&snapshot, pack),
            (FromRunner::Inbox(message), None) => self.post(message),
            (FromRunner::Transcript(number), Some(more)) => {
                let mut transcript = files::open_for_append(&self.transcript_path(number))?;
                self.transcript_room -= io::copy(&mut more.take(self.transcript_room), &mut transcript)?;
                Ok(())
            }
            _ => bail!("it sent a message that is not valid during an attempt"),
        }
    }

    fn take_snapshot(&mut self, snapshot: &Snapshot, pack: File) -> Result<()> {
        let (git, common) = self.worktree.as_mut().context("a reviewer tried to change the work")?;
        store_snapshot(git, &self.store, &self.run, snapshot, pack)?;
        let own = git.state()?;
        if own != *common {
            let saved = self.run.rescue_ref("at-home", &own);
            git.set_ref(&saved, &own)?;
            self.store.log_line(
                &self.run,
                &format!("edits made here while the runner was working are saved in {saved}"),
            );
        }
        git.enter_state(&snapshot.state)?;
        snapshot.state.clone_into(common);
        Ok(())
    }

    fn post(&self, mut message: Message) -> Result<()> {
        match &mut message {
            Message::Report(report) => {
                text::require_short("note", report.note.as_deref().unwrap_or_default())?;
                text::require_short("commit message", report.message.as_deref().unwrap_or_default())?;
            }
            // No path of this machine is read on a runner's word.
            Message::Hook(hook) => {
                let number = hook.transcript.take().and_then(|name| name.to_str()?.parse().ok());
                hook.transcript = number.map(|number| self.transcript_path(number));
            }
            Message::Draft(_) => {}
            Message::Receipt(_) => bail!("it sent a receipt, which only the worker may write"),
        }
        self.inbox.post(message)
    }

    pub(super) fn new_receipts(&mut self) -> Result<Vec<Receipt>> {
        let receipt = |message| if let Message::Receipt(receipt) = message { Some(receipt) } else { None };
        Ok(self.inbox.new_entries()?.into_iter().filter_map(|entry| receipt(entry.message)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::agent_event::{AgentEvent, Hook};
    use crate::run::{Report, Verb};

    fn new_run() -> Run {
        let mut run = Run::default();
        run.id = RunId::new("a");
        run
    }

    fn repository(dir: &std::path::Path) -> Git<'static> {
        files::make_dir(dir).unwrap();
        let git = Git::at(dir);
        for args in [
            &["init", "-q"][..],
            &["config", "user.name", "T"],
            &["config", "user.email", "t@example.invalid"],
        ] {
            git.run(args).unwrap();
        }
        git.run(&[
            "update-ref",
            "HEAD",
            &git.commit_tree(&git.run(&["write-tree"]).unwrap(), &[], "first").unwrap(),
        ])
        .unwrap();
        git
    }

    #[test]
    fn only_whole_and_harmless_snapshots_are_taken_and_an_edit_at_home_is_saved() {
        let temp = tempfile::tempdir().unwrap();
        let [home, far] = ["home", "far"].map(|name| repository(&temp.path().join(name)));
        let run = new_run();
        let store = Store::open(temp.path().join("store")).unwrap();
        let mut intake = Intake::new(&store, &run, Some((home.clone(), home.state().unwrap())));
        let mut offer = |state: &str, known: &[String]| {
            let pack = far.pack(&[far.resolve(state).unwrap().unwrap()], known).unwrap();
            intake.take(
                FromRunner::Snapshot(Snapshot { state: state.to_owned(), leftovers: Vec::new() }),
                Some(pack),
            )
        };
        let state_with_file = |name: &str| {
            let line = format!("100644 blob {}\t{name}\n", far.write_blob(name.as_bytes(), "x").unwrap());
            far.state_with(&far.run_with_stdin(&["mktree"], line.as_bytes()).unwrap().text()).unwrap()
        };
        let work = state_with_file("work");
        assert!(offer(&state_with_file(".git"), &[]).is_err() && offer(&state_with_file(".."), &[]).is_err());
        assert!(offer("HEAD", &[]).is_err() && offer(&work, std::slice::from_ref(&work)).is_err());
        files::write(&home.dir().join("mine"), "typed").unwrap();
        offer(&work, &[]).unwrap();
        assert_eq!(
            files::names_in(home.dir())
                .unwrap()
                .into_iter()
                .filter(|name| name != ".git")
                .collect::<Vec<_>>(),
            ["work"]
        );
        let saved = home.run(&["for-each-ref", "--format=%(refname)", "refs/crank/"]).unwrap();
        assert_eq!(home.run(&["show", &format!("{saved}:mine")]).unwrap(), "typed");
    }

    #[test]
    fn a_runner_names_no_path_of_this_machine_and_writes_no_receipt() {
        let temp = tempfile::tempdir().unwrap();
        let run = new_run();
        let store = Store::open(temp.path().to_owned()).unwrap();
        let intake = Intake::new(&store, &run, None);
        for name in ["/etc/passwd", "../3", "3"] {
            let hook = Hook { event: AgentEvent::Alive, conversation: None, transcript: Some(name.into()) };
            intake.post(Message::Hook(hook)).unwrap();
        }
        assert!(intake.post(Message::Receipt(Receipt { request: "r".into(), refusal: None })).is_err());
        assert!(intake.post(Message::Report(Report::new(Verb::Done, Some("x".repeat(100_000))))).is_err());
        let named = |message| if let Message::Hook(hook) = message { hook.transcript } else { panic!() };
        let entries = Inbox::of(&store, &run).new_entries().unwrap();
        let paths: Vec<_> = entries.into_iter().map(|entry| named(entry.message)).collect();
        assert_eq!(paths, [None, None, Some(intake.transcript_path(3))]);
    }
}
