//! Handles the keys of the alert list.

use anyhow::{Result, bail};
use crossterm::event::KeyCode;

use super::list::{AlertList, Focus, Prompt, phase_of};
use crate::error;
use crate::ui::{
    PromptResult, action::Action, confirm, jump::Destination, running_action::RunningAction, screen::Input,
    theme::Tone,
};

fn action_of(key: char) -> Option<Action> {
    Action::of_key(key, &Action::ON_ALERTS)
}

impl AlertList {
    pub fn handle(&mut self, input: &Input) {
        if let Err(error) = self.route(input) {
            self.note = Some((error::describe(&error), Tone::Bad));
        }
    }

    fn route(&mut self, input: &Input) -> Result<()> {
        let is_command = self.is_command(input);
        if let Some(guard) = &mut self.guard
            && guard.intercept(input, is_command)?
        {
            return self.undo_typed_keys();
        }
        self.clear_note();
        let Some(focus) = &mut self.focus else { return self.on_list(input) };
        let (action, reply) = match focus.prompt {
            Some(Prompt::Answer) => {
                let draft = self.drafts.entry(focus.alert.id.clone()).or_default();
                if matches!(input.plain(), Some(KeyCode::PageUp | KeyCode::PageDown)) {
                    focus.diff.as_mut().unwrap_or(&mut focus.message).handle(input);
                }
                match draft.handle(input) {
                    PromptResult::Accepted if draft.text().trim().is_empty() => return Ok(()),
                    reply => (Action::Answer, reply),
                }
            }
            Some(Prompt::Confirm(action)) => (action, confirm::reply(input)),
            None if focus.diff.is_some() => return self.on_diff(input),
            None => return self.on_list(input),
        };
        match reply {
            PromptResult::Pending => return Ok(()),
            PromptResult::Cancelled => focus.prompt = None,
            PromptResult::Accepted => {
                focus.unpin();
                self.guard = None;
                let is_replaced = self.store.get(&focus.alert.id).is_some_and(|now| now != focus.alert);
                if action == Action::Land && is_replaced {
                    self.note = Some(("Nothing has landed: the task changed meanwhile.".into(), Tone::Warn));
                } else {
                    self.start(action)?;
                }
            }
        }
        self.reload()
    }

    /// Returns whether the key does anything in the current state.
    fn is_command(&self, input: &Input) -> bool {
        match (self.focus.as_ref().and_then(|focus| focus.prompt.as_ref()), input.plain()) {
            (Some(Prompt::Answer), _) => true,
            (Some(Prompt::Confirm(_)), Some(KeyCode::Char(c))) => "yYnq".contains(c),
            (_, Some(KeyCode::Char('u'))) => !self.dismissed.is_empty(),
            (_, Some(KeyCode::Char(c))) => "jkgGdq b".contains(c) || action_of(c).is_some(),
            (_, Some(KeyCode::Backspace | KeyCode::Tab | KeyCode::Left | KeyCode::Right)) => false,
            (_, key) => key.is_some() || input.is_cancel(),
        }
    }

    /// Undoes what the first letters of a word did, now that they have been forwarded to the pane.
    fn undo_typed_keys(&mut self) -> Result<()> {
        self.clear_note();
        self.jobs.retain(|job| job.action != Action::Diff);
        if let Some(focus) = &mut self.focus {
            focus.unpin();
        }
        while !self.dismissed.is_empty() {
            self.undo_dismiss()?;
        }
        Ok(())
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
            Some(KeyCode::Char(key)) if action_of(key).is_some() => self.begin(key)?,
            _ => {
                if let Some(focus) = &mut self.focus {
                    focus.message.handle(input);
                }
            }
        }
        Ok(())
    }

    fn on_diff(&mut self, input: &Input) -> Result<()> {
        let Some(Focus { diff, .. }) = &mut self.focus else { return Ok(()) };
        if input.is_cancel() || matches!(input.plain(), Some(KeyCode::Char('q' | 'v'))) {
            *diff = None;
            return self.reload();
        }
        match (diff.as_mut().is_some_and(|diff| diff.handle(input)), input.plain()) {
            (false, Some(KeyCode::Char(key))) => self.begin(key),
            _ => Ok(()),
        }
    }

    fn jump(&mut self) -> Result<()> {
        let Some(Focus { alert, .. }) = &self.focus else { return Ok(()) };
        self.arrival = Destination::of_alert(alert).go(self.client.as_deref())?;
        self.is_closed = true;
        self.store.dismiss_firing(&alert.firing())
    }

    fn dismiss(&mut self) -> Result<()> {
        let Some(Focus { alert, .. }) = &self.focus else { return Ok(()) };
        self.store.dismiss_firing(&alert.firing())?;
        self.note = Some(("Dismissed; u brings it back.".into(), Tone::Plain));
        self.dismissed.push(alert.clone());
        self.reload()
    }

    fn undo_dismiss(&mut self) -> Result<()> {
        let Some(alert) = self.dismissed.pop() else { return Ok(()) };
        self.store.restore(&alert)?;
        self.reload()?;
        self.move_to(self.alerts.iter().position(|each| each.id == alert.id).unwrap_or(0));
        Ok(())
    }

    /// Begins the action that has this key: opens its prompt, or starts it.
    fn begin(&mut self, key: char) -> Result<()> {
        let Some(action) = action_of(key) else { return Ok(()) };
        let Some(focus) = &mut self.focus else { return Ok(()) };
        focus.phase = phase_of(&focus.alert);
        let id = focus.alert.task_id.as_deref().unwrap_or_default();
        if self.jobs.iter().any(|job| job.subject.id == focus.alert.id) {
            return Ok(());
        }
        match (focus.phase, action) {
            (None, _) => bail!("cannot {action}: this alert names no task that can be found"),
            (Some(phase), _) if !action.applies_to(phase) => {
                bail!("cannot {action} {id}: it is {phase}")
            }
            (_, Action::Diff) => self.start(action)?,
            (_, Action::Answer) => focus.prompt = Some(Prompt::Answer),
            _ => focus.prompt = Some(Prompt::Confirm(action)),
        }
        Ok(())
    }

    fn start(&mut self, action: Action) -> Result<()> {
        let Some(Focus { alert, .. }) = &self.focus else { return Ok(()) };
        let (Some(repo), Some(id)) = (&alert.repo, &alert.task_id) else { return Ok(()) };
        self.jobs.push(RunningAction::start(action, alert.clone(), repo, id, self.drafts.get(&alert.id))?);
        Ok(())
    }
}
