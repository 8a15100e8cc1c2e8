//! `crank nudge`: a message that the run's worker types into its agent.
//!
//! It goes through the private directory and not the inbox, since whoever can type into an agent can leave its sandbox.

use std::{fmt, path::PathBuf, time::Duration};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Board, Ownership, Runs};
use crate::error::{refused, usage};
use crate::project::Project;
use crate::run::{Run, Step};
use crate::sys::clock::{self, Time};
use crate::sys::{files, text};

/// A terminal drops what goes beyond this in one line.
const MAX_BYTES: usize = 1000;
const REPLY_TIMEOUT: Duration = Duration::from_mins(1);
const REQUEST: &str = "txt";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// One of the agent's hooks has confirmed it.
    Confirmed,
    /// Typed and sent, but no hook could confirm it.
    Unconfirmed(String),
    /// Nothing was typed.
    Refused(String),
    Failed(String),
}

impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Delivery::Confirmed => f.write_str("the agent received the message"),
            Delivery::Unconfirmed(why) => {
                write!(f, "the message was typed, but crank cannot confirm that the agent received it: {why}")
            }
            Delivery::Refused(why) | Delivery::Failed(why) => f.write_str(why),
        }
    }
}

/// The messages for a run's latest attempt.
pub struct NudgeQueue(PathBuf);

/// The file in which the sender of one message awaits the result.
pub struct ReplyFile(PathBuf);

impl ReplyFile {
    pub fn reply(&self, delivery: &Delivery) {
        let _ = files::write_json(&self.0, delivery);
    }
}

impl NudgeQueue {
    pub fn of(project: &Project, run: &Run) -> Result<NudgeQueue> {
        Ok(NudgeQueue(project.private_run_dir(&run.id)?.join(format!("nudges-{}", run.attempts.len()))))
    }

    /// Takes the oldest message. It belongs to whoever removes its file: the worker, or a sender that gives up.
    pub fn take(&self) -> Result<Option<(ReplyFile, String)>> {
        for name in files::names_in(&self.0)?.iter().filter(|name| name.ends_with(REQUEST)) {
            let request = self.0.join(name);
            if let Some(text) = files::read_text(&request)?
                && files::remove(&request)?
            {
                return Ok(Some((ReplyFile(request.with_extension("json")), text)));
            }
        }
        Ok(None)
    }
}

fn running<'r>(runs: &'r Runs, id: &str) -> Option<&'r Run> {
    let open = runs.of(id)?;
    (open.ownership == Ownership::Owned && *open.run.step() == Step::Running).then_some(&open.run)
}

/// Returns once the worker has said what became of the message.
pub fn send(project: &Project, id: &str, message: &str) -> Result<Delivery> {
    let message = text::sanitize_line(message.trim());
    if message.is_empty() || message.len() > MAX_BYTES {
        let hint = "put longer text in a file, and mention its path";
        return Err(usage(format!("a nudge must be between 1 and {MAX_BYTES} bytes long"), hint));
    }
    let board = Board::load(project)?;
    let run = match (running(&board.runs, id), board.runs.of(id)) {
        (Some(run), _) if run.agent_name().is_some() => run,
        (_, Some(open)) if open.ownership == Ownership::Owned => {
            let hint = format!("run `crank logs {id}` to see what is running");
            return Err(refused(format!("cannot nudge {id}: it has no running agent"), hint));
        }
        _ => return Err(board.refusal(id, "nudge")),
    };
    let name = format!("{}-{}.{REQUEST}", Time::now().0, text::random_name(4));
    let request = NudgeQueue::of(project, run)?.0.join(name);
    files::write_private(&request, &*message)?;
    project.store.notify_waiters();
    let reply = || files::read_json::<Delivery>(&request.with_extension("json")).ok().flatten();
    let is_same = |now: &Run| now.id == run.id && now.attempts.len() == run.attempts.len();
    let is_over = || Runs::load(project).is_ok_and(|runs| !running(&runs, id).is_some_and(is_same));
    clock::poll_until(REPLY_TIMEOUT, || (reply().is_some() || is_over()).then_some(()));
    Ok(match (reply(), files::remove(&request)?) {
        (Some(delivery), _) => delivery,
        (None, true) if is_over() => Delivery::Refused("the attempt has just ended".to_owned()),
        (None, true) => Delivery::Failed("its worker has not picked up the message".to_owned()),
        (None, false) => Delivery::Failed("its worker has not confirmed the message".to_owned()),
    })
}
