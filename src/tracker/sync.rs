//! Keeps one item and its task in sync. Each change is safe to repeat after a crash or a lost response.

use std::collections::BTreeSet;

use anyhow::Result;

use super::link::{Closer, Link, Links};
use super::source::{Source, TrackerItem};
use super::status_update::{self, StatusUpdate};
use crate::config::{IssueState, Tracker};
use crate::pr;
use crate::project::Project;
use crate::queue::control::{self, Requeued};
use crate::queue::{Board, Phase};
use crate::run::{Run, Verb};
use crate::sys::{console, crash, text};
use crate::task::Status;

const ANSWER_CHARS: usize = 20_000;

pub struct Syncer<'a> {
    pub project: &'a Project,
    pub tracker: &'a Tracker,
    pub source: &'a dyn Source,
    pub links: &'a Links,
    pub give_up: &'a dyn Fn() -> bool,
}

impl Syncer<'_> {
    /// Syncs one link. `listed` is the item if it is open and labelled. Returns a run that a reply queued.
    /// `board` may be stale, and only decides whether to check further.
    pub fn sync(&self, link: &Link, listed: Option<&TrackerItem>, board: &Board) -> Result<Option<Run>> {
        let is_posted =
            StatusUpdate::of(board, &link.task_id).is_none_or(|update| link.last_posted == Some(update.mark));
        if listed.is_none() && link.is_dormant && (is_posted || link.closed_by == Some(Closer::Person)) {
            return Ok(None);
        }
        // A listing may lag behind a closing.
        let item = match listed {
            Some(item) if link.closed_by.is_none() => Some(item.clone()),
            _ => self.source.item(&link.key)?,
        };
        let mut updated = link.clone();
        let result = match item {
            Some(item) if item.is_open || link.closed_by == Some(Closer::Crank) => {
                self.follow(&mut updated, &item, board)
            }
            item => self.cancel(&mut updated, item.as_ref()),
        };
        if updated != *link {
            self.links.save(&updated)?;
        }
        result
    }

    /// Cancels the task of an item that a person has closed or deleted. This never queues a run.
    fn cancel(&self, link: &mut Link, item: Option<&TrackerItem>) -> Result<Option<Run>> {
        let id = &link.task_id;
        // A merge closes the issues it fixes. Check before loading the board: a run ends before its record.
        if pr::is_merged(self.project, id, self.give_up)? {
            link.closed_by = Some(Closer::Person);
            link.is_dormant = true;
            return Ok(None);
        }
        let mut board = Board::load(self.project)?;
        let run = board.runs.of(id).map(|open| &open.run);
        // Its work is on the base branch, and the task is about to close.
        if run.is_some_and(|run| run.is_committed()) {
            return Ok(None);
        }
        if run.is_some() {
            control::cancel(self.project, id)?;
            // It may have been a continuation of a closed task, which stays closed.
            board = Board::load(self.project)?;
        }
        let is_over = |phase: Phase| phase.is_over() || phase == Phase::Invalid;
        if !board.phase(id).is_none_or(is_over) && self.project.tasks.locate(id).is_some() {
            link.has_cancelled = true;
            control::set_status(self.project, id, Status::Cancelled)?;
            console::say(&format!("{id}: cancelled, because its issue was closed"));
        }
        if let Some(item) = item
            && board.phase(id) != Some(Phase::Closed)
        {
            self.relabel(item, None)?;
            link.last_posted = None;
        }
        link.closed_by = Some(Closer::Person);
        link.is_dormant = true;
        Ok(None)
    }

    fn follow(&self, link: &mut Link, item: &TrackerItem, board: &Board) -> Result<Option<Run>> {
        let id = link.task_id.clone();
        if item.is_open {
            if link.has_cancelled && board.phase(&id) == Some(Phase::Cancelled) {
                control::set_status(self.project, &id, Status::Open)?;
                console::say(&format!("{id}: reopened, because its issue was reopened"));
            }
            link.closed_by = None;
            link.has_cancelled = false;
        }
        let update = StatusUpdate::of(board, &id);
        if let Some(update) = update.as_ref().filter(|it| link.last_posted.as_ref() != Some(&it.mark)) {
            self.post(link, item, update)?;
            link.last_posted = Some(update.mark.clone());
        }
        link.is_dormant = link.closed_by.is_some() || board.phase(&id).is_none_or(Phase::is_over);
        let Some(question) = update.filter(|update| update.awaits_reply) else { return Ok(None) };
        self.apply_replies(&id, item, &question)
    }

    fn post(&self, link: &mut Link, item: &TrackerItem, update: &StatusUpdate) -> Result<()> {
        let mapping = update.verb.map(|verb| self.tracker.verbs.of(verb));
        // The comment may have been posted although the response was lost.
        if mapping.is_some_and(|mapping| mapping.comment)
            && !self.source.comments(&item.key)?.iter().any(|comment| comment.text.contains(&update.mark))
        {
            self.source.comment(&item.key, &update.comment())?;
            crash::point("tracker-comment");
        }
        self.relabel(item, update.verb)?;
        let closes = update.is_final && mapping.is_some_and(|it| it.state == Some(IssueState::Closed));
        if closes && item.is_open {
            // Save first, or after a lost response crank would mistake its own closing for a person's.
            link.closed_by = Some(Closer::Crank);
            self.links.save(link)?;
            self.source.set_open(&item.key, false)?;
        } else if !closes && !item.is_open {
            self.source.set_open(&item.key, true)?;
            link.closed_by = None;
        }
        Ok(())
    }

    /// Sets the verb's label, and removes crank's other labels.
    fn relabel(&self, item: &TrackerItem, verb: Option<Verb>) -> Result<()> {
        let same = |one: &str, other: &str| one.to_lowercase() == other.to_lowercase();
        let wanted = verb.and_then(|verb| self.tracker.verbs.of(verb).label.as_ref()).map(|label| &*label.0);
        if let Some(wanted) = wanted.filter(|wanted| !item.labels.iter().any(|label| same(label, wanted))) {
            self.source.set_label(&item.key, wanted, true)?;
        }
        let is_stale = |label: &&String| {
            self.tracker.own_labels().any(|own| same(own, label)) && !wanted.is_some_and(|it| same(it, label))
        };
        for label in item.labels.iter().filter(is_stale) {
            self.source.set_label(&item.key, label, false)?;
        }
        Ok(())
    }

    /// Answers the question with what people with write access have written since it was posted.
    fn apply_replies(&self, id: &str, item: &TrackerItem, question: &StatusUpdate) -> Result<Option<Run>> {
        if !question.verb.is_some_and(|verb| self.tracker.verbs.of(verb).comment) {
            return Ok(None);
        }
        let comments = self.source.comments(&item.key)?;
        let since = comments.iter().skip_while(|comment| !comment.text.contains(&question.mark));
        let mut replies: Vec<_> = since
            .filter(|it| !status_update::is_own_comment(&it.text) && !it.text.trim().is_empty())
            .collect();
        let authors: BTreeSet<&str> = replies.iter().map(|reply| &*reply.author).collect();
        for author in authors {
            if !self.source.has_write_access(author)? {
                replies.retain(|reply| reply.author != author);
            }
        }
        // The question may have been answered locally during those requests.
        if replies.is_empty() || StatusUpdate::of(&Board::load(self.project)?, id).as_ref() != Some(question)
        {
            return Ok(None);
        }
        let texts: Vec<&str> = replies.iter().map(|reply| reply.text.trim()).collect();
        let answer: String = text::sanitize(&texts.join("\n\n")).chars().take(ANSWER_CHARS).collect();
        let requeued = control::answer(self.project, id, &answer)?;
        console::say(&format!("{id}: answered by {}", text::sanitize_line(&replies[0].author)));
        Ok(if let Requeued::Queued(run) = requeued { Some(*run) } else { None })
    }
}
