//! Runs the picker's event loop. skim brings an allocator and some 140 crates, so no other binary links it.
//!
//! It uses skim's matcher, list and terminal, but not its event loop. That loop matches in the background,
//! so a fast `enter` takes a row of the previous search, and it wakes 120 times a second.

mod list;
mod picker;
mod question;
mod view;

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use crank::sys::{process, text, waker::Waker};
use crank::{cli::pick::Pick, error, project::Project, task::NewTask, ui::picker::Choice};
use crossterm::event::{self, Event};
use skim::tui::{Size, Tui};

use crate::picker::{Picker, Request};
use crate::question::Question;

/// A pause this long ends a burst of typing.
const TYPING_TIMEOUT: Duration = Duration::from_millis(400);
const MAX_TYPING_TIME: Duration = Duration::from_secs(5);

fn main() -> std::process::ExitCode {
    crank::sys::logging::init();
    crank::sys::console::report(crank::cli::pick::crank_pick(choose))
}

fn choose(project: &Project, pick: &Pick) -> Result<Option<Choice>> {
    let mut waker = Waker::default();
    project.watch(&mut waker);
    let mut picker = Picker::open(project, pick)?;
    let unusable = |cause| anyhow!("cannot use the terminal: {cause}");
    let mut tui = Tui::new_with_height(Size::Percent(100)).map_err(unusable)?;
    tui.disable_mouse().enter_terminal().map_err(unusable)?;
    if pick.required && pick.message.is_some() {
        drop_typing()?;
    }
    loop {
        // Handle queued keys before drawing, so that a held key never runs ahead of the screen.
        if !event::poll(Duration::ZERO)? {
            tui.draw(|frame| view::draw(frame, &mut picker))?;
        }
        let request = match picker.next_event(&mut waker)? {
            Some(event) if picker.question.is_some() => picker.answer(event),
            Some(Event::Key(key)) => picker.press(key),
            Some(Event::Paste(pasted)) => {
                picker.change_search(|query| query.push_str(&text::sanitize_line(&pasted)));
                None
            }
            _ => None,
        };
        match request {
            None => {}
            Some(Request::Leave) if pick.required => {
                picker.message = Some(
                    "this worker is waiting for you to pick a task; run `crank stop` to stop it".to_owned(),
                );
            }
            Some(Request::Leave) => return Ok(None),
            Some(Request::Pick(choice)) if may_pick(&mut picker, pick, &choice)? => return Ok(Some(choice)),
            Some(Request::Pick(_)) => {}
            Some(Request::Plan(goal)) => match project.tasks.create(None, &NewTask::plan(&goal)) {
                Ok(id) => {
                    let choice = Choice { id, when_busy: None };
                    if may_pick(&mut picker, pick, &choice)? {
                        return Ok(Some(choice));
                    }
                }
                Err(error) => picker.message = Some(error::describe(&error)),
            },
            Some(request @ (Request::Edit(_) | Request::New)) => {
                tui.pause().map_err(unusable)?;
                let written = write(project, request);
                tui.resume(true).map_err(unusable)?;
                tui.force_full_redraw();
                picker.after_edit(written)?;
            }
        }
    }
}

/// Returns whether the choice holds. If not, the picker says why, or asks what to do.
fn may_pick(picker: &mut Picker, pick: &Pick, Choice { id, when_busy }: &Choice) -> Result<bool> {
    picker.reload()?;
    picker.message = picker.model.refusal(id);
    if picker.message.is_some() {
        // This removes the task's stale row.
        picker.list.move_by(0);
    } else if pick.to_start
        && when_busy.is_none()
        && let Some(running) = picker.model.slot_holders(id)
    {
        picker.question = Some(Question::Busy { id: id.clone(), running });
    }
    Ok(picker.message.is_none() && picker.question.is_none())
}

/// Discards keys until a pause. If an agent exits while the user is typing, the rest must not pick a task.
fn drop_typing() -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < MAX_TYPING_TIME && event::poll(TYPING_TIMEOUT)? {
        event::read()?;
    }
    Ok(())
}

/// Runs the editor, and returns the id of the task that was written, if any.
fn write(project: &Project, request: Request) -> Result<Option<String>> {
    let Request::Edit(id) = request else { return project.create_task_in_editor() };
    process::edit(&project.tasks.require(&id)?)?;
    Ok(Some(id))
}
