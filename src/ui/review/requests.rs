//! Carries out what the keys ask for: it saves comments, starts commands and moves from task to task.

use anyhow::{Result, bail, ensure};

use super::comments;
use super::state::{Request, Review};
use super::tour::{self, Subject};
use super::work::Work;
use crate::error;
use crate::project::Project;
use crate::queue::open_shell;
use crate::store::reviews::Comment;
use crate::sys::{console, process, text};
use crate::ui::{action::Action, running_action, screen::Screen, theme::Tone};

impl Review {
    pub fn carry_out(&mut self, request: Request, project: &Project, screen: &mut Screen) -> Result<()> {
        match request {
            Request::Save { old, new } => self.save(project, old, new)?,
            Request::Run(action) => {
                let result = self.run(project, action);
                // Keys that were typed ahead must not approve work that has not been on the screen yet.
                screen.discard_input();
                result?;
            }
            Request::NextTask | Request::PreviousTask => {
                let mut others = self.next_tasks(project)?;
                others.retain(|id| *id != self.work().id);
                if request == Request::PreviousTask {
                    others.reverse();
                }
                ensure!(!others.is_empty(), "there is no other task to review");
                self.show_first(project, &others);
            }
            Request::Reload => {
                if !self.reload(project)? {
                    self.note = Some(("Nothing has changed.".into(), Tone::Plain));
                }
            }
            Request::Shell => {
                screen.lend(|| try_in_shell(project, &self.work().id))??;
                self.reload(project)?;
            }
            Request::Quit => {}
        }
        Ok(())
    }

    fn save(&mut self, project: &Project, old: Option<Comment>, new: Option<Comment>) -> Result<()> {
        let replace = |drafts: &mut Vec<Comment>| {
            drafts.retain(|draft| Some(draft) != old.as_ref());
            drafts.extend(new.clone());
        };
        let saved = project.store.update_review(&self.work().id, |review| replace(&mut review.comments));
        self.page.update(|sheet| match &saved {
            Ok(review) => sheet.work.drafts.clone_from(&review.comments),
            // It can still be sent from here, though it will not outlast the screen.
            Err(_) => replace(&mut sheet.work.drafts),
        });
        saved.map(drop)
    }

    /// Reads the work again, and shows it if it has changed. Returns whether it has.
    fn reload(&mut self, project: &Project) -> Result<bool> {
        let now = Work::load(project, &self.work().id)?;
        let has_changed = !now.is_same_as(self.work());
        if has_changed {
            self.show(now);
            self.note = Some(("The task has changed; this is its current state.".into(), Tone::Warn));
        }
        Ok(has_changed)
    }

    fn run(&mut self, project: &Project, action: Action) -> Result<()> {
        let id = self.work().id.clone();
        open_shell::require_none(project, &id)?;
        let mut sent = Vec::new();
        if action == Action::Answer {
            self.require_comments()?;
            sent.clone_from(&self.work().drafts);
        } else if action == Action::Land && self.reload(project)? {
            bail!(
                "Nothing has landed, because {id} changed while you were reading it. This is its current \
                 state."
            );
        }
        let answer = comments::answer(&sent, |spot| self.work().has(spot));
        text::require_short("answer", &answer)?;
        self.tour.start(project, action, Subject { id, sent }, &answer)?;
        self.is_done = true;
        let next = self.next_tasks(project)?;
        self.show_first(project, &next);
        Ok(())
    }

    pub fn next_tasks(&mut self, project: &Project) -> Result<Vec<String>> {
        let current = self.work().id.clone();
        Ok(self.tour.after(&current, &tour::waiting(project)?))
    }

    /// Shows the first of these tasks that can be read. Those before it are named with their error.
    fn show_first(&mut self, project: &Project, ids: &[String]) {
        for id in ids {
            match Work::load(project, id) {
                Ok(work) => return self.show(work),
                Err(error) => {
                    let note = (format!("cannot show {id}: {}", error::describe(&error)), Tone::Bad);
                    self.tour.results.retain(|(_, other)| *other != note);
                    self.tour.results.push((id.clone(), note));
                }
            }
        }
    }

    /// Collects the finished commands. If no task is shown, one whose command has failed comes back.
    pub fn refresh(&mut self, project: &Project) -> Result<()> {
        let finished = self.tour.reap(project)?;
        if self.is_done && !finished.is_empty() {
            let failed = finished.into_iter().filter(|(_, has_succeeded)| !has_succeeded).map(|(id, _)| id);
            let ids: Vec<String> = failed.chain(self.next_tasks(project)?).collect();
            self.show_first(project, &ids);
        }
        Ok(())
    }
}

fn try_in_shell(project: &Project, id: &str) -> Result<()> {
    let mut crank = running_action::crank_in(&project.home);
    // Its error would vanish behind the screen.
    if !process::run(crank.args(["shell", id]))?.status.success() {
        console::ask("Press enter to return to the review.")?;
    }
    Ok(())
}
