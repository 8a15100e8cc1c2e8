//! What each key does in the list.

use anyhow::{Result, bail};
use crossterm::event::KeyCode;

use super::key_guard::Guard;
use super::list::{Focus, Job, List, Prompt, phase_of};
use crate::error;
use crate::ui::{
    Reply, action::Action, confirm, jump::Destination, running_action::RunningAction, screen::Input,
    theme::Tone,
};

impl List {
    pub fn handle(&mut self, input: &Input) {
        if let Err(error) = self.route(input) {
            self.note = Some((error::describe(&error), Tone::Bad));
        }
    }

    fn route(&mut self, input: &Input) -> Result<()> {
        let is_command = self.is_command(input);
        if self.guard.as_mut().map_or(Ok(false), |guard| guard.intercept(input, is_command))? {
            return self.take_back();
        }
        self.clear_note();
        let Some(focus) = &mut self.focus else { return self.on_list(input) };
        let (deed, reply) = match focus.prompt {
            Some(Prompt::Answer) => {
                let draft = self.drafts.entry(focus.alert.id.clone()).or_default();
                if matches!(input.plain(), Some(KeyCode::PageUp | KeyCode::PageDown)) {
                    focus.diff.as_mut().unwrap_or(&mut focus.message).handle(input);
                }
                match draft.handle(input) {
                    Reply::Accepted if draft.text().trim().is_empty() => return Ok(()),
                    reply => (Action::Answer, reply),
                }
            }
            Some(Prompt::Confirm(deed)) => (deed, confirm::reply(input)),
            None if focus.diff.is_some() => return self.on_diff(input),
            None => return self.on_list(input),
        };
        match reply {
            Reply::Pending => return Ok(()),
            Reply::Cancelled => focus.prompt = None,
            Reply::Accepted => {
                (focus.prompt, focus.diff) = (None, None);
                self.guard.iter_mut().for_each(Guard::stand_down);
                let is_replaced = self.store.get(&focus.alert.id).is_some_and(|now| now != focus.alert);
                if deed == Action::Land && is_replaced {
                    self.note = Some(("Nothing has landed: the task changed meanwhile.".into(), Tone::Warn));
                } else {
                    self.start(deed)?;
                }
            }
        }
        self.look()
    }

    /// Whether the key does anything, as things stand.
    fn is_command(&self, input: &Input) -> bool {
        match (self.focus.as_ref().and_then(|focus| focus.prompt.as_ref()), input.plain()) {
            (Some(Prompt::Answer), _) => true,
            (Some(Prompt::Confirm(_)), Some(KeyCode::Char(c))) => "yYnq".contains(c),
            (_, Some(KeyCode::Char('u'))) => !self.dismissed.is_empty(),
            (_, Some(KeyCode::Char(c))) => {
                "jkgGdq b".contains(c) || Action::of_key(c, &Action::ON_ALERTS).is_some()
            }
            (_, Some(KeyCode::Backspace | KeyCode::Tab | KeyCode::Left | KeyCode::Right)) => false,
            (_, key) => key.is_some() || input.is_cancel(),
        }
    }

    /// Undoes what the first letters of a word did, now that they have gone to the pane.
    fn take_back(&mut self) -> Result<()> {
        self.clear_note();
        self.jobs.retain(|job| job.deed != Action::Diff);
        if let Some(focus) = &mut self.focus {
            (focus.prompt, focus.diff) = (None, None);
        }
        (0..self.dismissed.len()).try_for_each(|_| self.undo_dismiss())
    }

    fn on_list(&mut self, input: &Input) -> Result<()> {
        let row = self.cursor().unwrap_or(0);
        match input.plain() {
            _ if input.is_cancel() => self.is_closed = true,
            Some(KeyCode::Char('q')) => self.is_closed = true,
            Some(KeyCode::Char('j') | KeyCode::Down) => self.move_to(row + 1),
            Some(KeyCode::Char('k') | KeyCode::Up) => self.move_to(row.saturating_sub(1)),
            Some(KeyCode::Char('g') | KeyCode::Home) => self.move_to(0),
            Some(KeyCode::Char('G') | KeyCode::End) => self.move_to(usize::MAX),
            Some(KeyCode::Enter) => self.jump()?,
            Some(KeyCode::Char('d')) => self.dismiss()?,
            Some(KeyCode::Char('u')) => self.undo_dismiss()?,
            Some(KeyCode::Char(key)) if Action::of_key(key, &Action::ON_ALERTS).is_some() => {
                self.begin(key)?
            }
            _ => drop(self.focus.as_mut().map(|focus| focus.message.handle(input))),
        }
        Ok(())
    }

    fn on_diff(&mut self, input: &Input) -> Result<()> {
        let Some(Focus { diff, .. }) = &mut self.focus else { return Ok(()) };
        if input.is_cancel() || matches!(input.plain(), Some(KeyCode::Char('q' | 'v'))) {
            *diff = None;
            return self.look();
        }
        match (diff.as_mut().is_some_and(|diff| diff.handle(input)), input.plain()) {
            (false, Some(KeyCode::Char(key))) => self.begin(key),
            _ => Ok(()),
        }
    }

    fn jump(&mut self) -> Result<()> {
        let Some(Focus { alert, .. }) = &self.focus else { return Ok(()) };
        self.arrival = Some(Destination::of_alert(alert).go(self.client.as_deref())?);
        self.is_closed = true;
        self.store.dismiss_firing(&alert.firing())
    }

    fn dismiss(&mut self) -> Result<()> {
        let Some(Focus { alert, .. }) = &self.focus else { return Ok(()) };
        self.store.dismiss_firing(&alert.firing())?;
        self.note = Some(("Dismissed; u brings it back.".into(), Tone::Plain));
        self.dismissed.push(alert.clone());
        self.look()
    }

    fn undo_dismiss(&mut self) -> Result<()> {
        let Some(alert) = self.dismissed.pop() else { return Ok(()) };
        self.store.restore(&alert)?;
        self.look()?;
        self.move_to(self.alerts.iter().position(|each| each.id == alert.id).unwrap_or(0));
        Ok(())
    }

    /// The first step of the deed that has this key.
    fn begin(&mut self, key: char) -> Result<()> {
        let (Some(deed), Some(focus)) = (Action::of_key(key, &Action::ON_ALERTS), &mut self.focus) else {
            return Ok(());
        };
        focus.phase = phase_of(&focus.alert);
        let id = focus.alert.task_id.as_deref().unwrap_or_default();
        if self.jobs.iter().any(|job| job.alert.id == focus.alert.id) {
            return Ok(());
        }
        match (focus.phase, deed) {
            (None, _) => bail!("cannot {}: this alert names no task that can be found", deed.command()),
            (Some(phase), _) if !deed.suits(phase) => bail!("cannot {} {id}: it is {phase}", deed.command()),
            (_, Action::Diff) => self.start(deed)?,
            (_, Action::Answer) => focus.prompt = Some(Prompt::Answer),
            _ => focus.prompt = Some(Prompt::Confirm(deed)),
        }
        Ok(())
    }

    fn start(&mut self, deed: Action) -> Result<()> {
        let Some(Focus { alert, .. }) = &self.focus else { return Ok(()) };
        let (Some(repo), Some(id)) = (&alert.repo, &alert.task_id) else { return Ok(()) };
        let answer = self.drafts.get(&alert.id).filter(|_| deed == Action::Answer).map(|draft| draft.text());
        let operands: Vec<&str> = [id.as_str()].into_iter().chain(answer).collect();
        let action = RunningAction::start(repo, &[deed.command()], &operands)?;
        self.jobs.push(Job { deed, alert: alert.clone(), action });
        Ok(())
    }
}
