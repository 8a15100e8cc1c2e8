//! An attempt's inbox: the one file that an agent writes to, even from inside a sandbox.

use std::path::{Path, PathBuf};
use std::{fmt, time::Duration};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::refused;
use crate::run::agent_event::{AgentEvent, Hook};
use crate::run::{Bucket, Lane, Report, Run, RunId, Step};
use crate::sys::clock::{self, Time};
use crate::sys::{files, json_lines};
use crate::task::NewTask;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    Report(Report),
    Hook(Hook),
    Draft(DraftRequest),
    /// The run's owner writes this one.
    Receipt(Receipt),
}

/// An agent asks for a change to its drafts. A sandbox keeps it from writing to `.crank/` itself.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DraftRequest {
    /// A random name, which the receipt repeats.
    pub request: String,
    pub id: String,
    /// `None` withdraws the draft.
    pub task: Option<Box<NewTask>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub request: String,
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub message: String,
    pub hint: String,
}

impl Message {
    pub fn is_activity(&self) -> bool {
        !matches!(self, Message::Hook(Hook { event: AgentEvent::Totals { .. }, .. }))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InboxEntry {
    pub time: Time,
    #[serde(flatten)]
    pub message: Message,
}

/// The value of `CRANK_RUN`. It names one attempt, and is valid only while that attempt runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AttemptToken {
    run: RunId,
    attempt: usize,
    secret: String,
}

impl AttemptToken {
    /// Returns the token of the run's latest attempt.
    pub fn of(run: &Run) -> Option<AttemptToken> {
        let secret = run.attempts.last()?.secret.clone();
        Some(AttemptToken { run: run.id.clone(), attempt: run.attempts.len(), secret })
    }

    fn parse(text: &str) -> Option<AttemptToken> {
        let [run, attempt, secret] = text.split(':').collect::<Vec<_>>().try_into().ok()?;
        Some(AttemptToken { run: RunId::parse(run)?, attempt: attempt.parse().ok()?, secret: secret.into() })
    }
}

impl fmt::Display for AttemptToken {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.run, self.attempt, self.secret)
    }
}

/// Reads the inbox of one attempt, by default the latest, each entry once.
pub struct Inbox {
    path: PathBuf,
    offset: u64,
}

impl Inbox {
    pub fn of(store: &Store, run: &Run) -> Inbox {
        Inbox::of_attempt(store, run, run.attempts.len())
    }

    pub fn of_attempt(store: &Store, run: &Run, number: usize) -> Inbox {
        Inbox { path: store.files_dir(&run.id).join(format!("inbox-{number}.jsonl")), offset: 0 }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn post(&self, message: Message) -> Result<()> {
        files::append_json(&self.path, &InboxEntry { time: Time::now(), message })
    }

    pub fn new_entries(&mut self) -> Result<Vec<InboxEntry>> {
        json_lines::read(&self.path, &mut self.offset)
    }

    /// Returns the requests that have no receipt, oldest first.
    pub fn pending_requests(&mut self) -> Result<Vec<DraftRequest>> {
        let mut pending = Vec::new();
        json_lines::for_each(&self.path, &mut self.offset, |entry: InboxEntry| {
            match entry.message {
                Message::Draft(request) => pending.push(request),
                Message::Receipt(receipt) => pending.retain(|it| it.request != receipt.request),
                Message::Report(_) | Message::Hook(_) => {}
            }
            Ok(true)
        })?;
        Ok(pending)
    }

    /// Posts the request, and waits for its receipt. Without one in time, the request stays pending.
    pub fn ask(&mut self, request: DraftRequest, timeout: Duration) -> Result<Option<Receipt>> {
        self.offset = self.path.metadata().map_or(0, |metadata| metadata.len());
        let name = request.request.clone();
        self.post(Message::Draft(request))?;
        Ok(clock::poll_until(timeout, || {
            self.new_entries().ok()?.into_iter().find_map(|entry| match entry.message {
                Message::Receipt(receipt) if receipt.request == name => Some(receipt),
                _ => None,
            })
        }))
    }

    /// Returns the first report that ends the attempt, or else the latest one.
    pub fn final_report(mut self) -> Result<Option<Report>> {
        let mut latest: Option<Report> = None;
        json_lines::for_each(&self.path, &mut self.offset, |entry: InboxEntry| {
            if let Message::Report(report) = entry.message {
                latest = Some(report);
            }
            Ok(!latest.as_ref().is_some_and(|report| report.verb.ends_attempt()))
        })?;
        Ok(latest)
    }
}

impl Store {
    /// Returns the run whose current attempt has this token. It takes no lock.
    pub fn run_with_token(&self, token: &str) -> Result<Run> {
        if let Some(token) = AttemptToken::parse(token) {
            for &lane in Lane::ALL {
                if let Some(run) = self.read_run(lane, Bucket::Active, &token.run)?
                    && *run.step() == Step::Running
                    && AttemptToken::of(&run).as_ref() == Some(&token)
                {
                    return Ok(run);
                }
            }
        }
        let message = "this report came too late: the attempt in CRANK_RUN has already ended";
        Err(refused(message, "stop working on this task; `crank status` shows what happened to it"))
    }
}
