//! GitHub, through `gh api`. gh holds the credentials: crank never asks it for them.

mod reply;
mod repo;

use std::{fmt, path::PathBuf, process::Command, time::Duration};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::reply::{Backoff, Reply};
pub use self::repo::Repo;
use super::process::{self, Limit};
use super::{clock::Time, env, files, text};
use crate::error::failure;

const HOW_TO_GET_IT: &str = "install the GitHub CLI with your package manager, then run `gh auth login`";
const CALL_LIMIT: Duration = Duration::from_secs(30);
/// gh's exit code when it has no credentials for the host.
const NOT_LOGGED_IN: i32 = 4;
/// Ends a listing that would never end.
pub const MAX_PAGES: usize = 100;

/// Why a call gave no result.
#[derive(Debug, PartialEq, Eq)]
pub enum ApiError {
    /// It may pass by itself, and the request may or may not have been carried out.
    Unreachable(String),
    RateLimited {
        until: Time,
    },
    Refused {
        status: u16,
        message: String,
    },
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ApiError::Unreachable(cause) => write!(f, "GitHub did not answer: {cause}"),
            ApiError::RateLimited { until } => {
                write!(f, "GitHub's rate limit is reached until {}", until.local("%H:%M:%S"))
            }
            ApiError::Refused { status: 401, message } => {
                write!(f, "GitHub refused: {message}; run `gh auth login`")
            }
            ApiError::Refused { message, .. } => write!(f, "GitHub refused: {message}"),
        }
    }
}

impl std::error::Error for ApiError {}

/// The HTTP status with which GitHub said no, if that is what `error` is.
pub fn refusal(error: &anyhow::Error) -> Option<u16> {
    match error.downcast_ref() {
        Some(ApiError::Refused { status, .. }) => Some(*status),
        _ => None,
    }
}

/// Whether `error` is likely to pass with no person's help.
pub fn is_transient(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ApiError::Unreachable(_) | ApiError::RateLimited { .. }))
}

/// One path segment or query value. gh would also fill in a `{owner}` or `:repo` that was left as it is.
pub fn encoded(value: &str) -> String {
    let encode = |byte: u8| match byte {
        b'-' | b'_' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    value.bytes().map(encode).collect()
}

fn command() -> Result<Command> {
    let mut command = process::command(process::require("gh", HOW_TO_GET_IT)?);
    // Each of these would change what gh prints.
    for name in ["GH_DEBUG", "DEBUG", "GH_FORCE_TTY", "CLICOLOR_FORCE"] {
        command.env_remove(name);
    }
    command
        .current_dir("/")
        .envs(["NO_COLOR", "GH_PROMPT_DISABLED", "GH_NO_UPDATE_NOTIFIER"].map(|it| (it, "1")));
    Ok(command)
}

/// gh's version line, or an error if it is missing.
pub fn require() -> Result<String> {
    let mut command = command()?;
    command.arg("--version");
    Ok(process::capture(command, b"", CALL_LIMIT)?.text().lines().next().unwrap_or_default().to_owned())
}

/// One repository on GitHub. A path is taken from `repos/OWNER/NAME`, and begins with `/`.
pub struct Gh<'a> {
    pub repo: Repo,
    give_up: &'a dyn Fn() -> bool,
}

impl<'a> Gh<'a> {
    pub fn new(repo: Repo, give_up: &'a dyn Fn() -> bool) -> Gh<'a> {
        Gh { repo, give_up }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call("GET", &self.endpoint(path), None)?.parse()
    }

    /// All pages of a listing, or an error: a part is never passed off as the whole.
    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        let (mut all, joint) = (Vec::new(), if path.contains('?') { '&' } else { '?' });
        let mut endpoint = format!("{}{joint}per_page=100", self.endpoint(path));
        for _ in 0..MAX_PAGES {
            let reply = self.call("GET", &endpoint, None)?;
            all.extend(reply.parse::<Vec<T>>()?);
            // Only the link's query is followed, so that no reply can send gh to another host.
            let Some(query) = reply.query_of_next_page() else { return Ok(all) };
            endpoint = format!("{}?{query}", endpoint.split('?').next().unwrap_or_default());
        }
        Err(failure(format!("{path} of {} has more than {MAX_PAGES} pages", self.repo), ""))
    }

    /// A change whose reply matters.
    pub fn ask<T: DeserializeOwned>(&self, method: &str, path: &str, body: &Value) -> Result<T> {
        self.call(method, &self.endpoint(path), Some(body))?.parse()
    }

    pub fn send(&self, method: &str, path: &str, body: &Value) -> Result<()> {
        self.call(method, &self.endpoint(path), Some(body)).map(drop)
    }

    /// The `repository` of a query that takes `$owner` and `$name`.
    pub fn query<T: DeserializeOwned>(&self, query: &str, mut variables: Value) -> Result<T> {
        (variables["owner"], variables["name"]) = (json!(self.repo.owner), json!(self.repo.name));
        let reply = self.call("POST", "graphql", Some(&json!({ "query": query, "variables": variables })))?;
        reply::understand(reply.parse::<Value>()?.pointer("/data/repository").cloned().unwrap_or_default())
    }

    /// Works for a pull request too.
    pub fn add_label(&self, issue: u64, label: &str) -> Result<()> {
        self.send("POST", &format!("/issues/{issue}/labels"), &json!({ "labels": [label] }))
    }

    pub fn remove_label(&self, issue: u64, label: &str) -> Result<()> {
        match self.call("DELETE", &self.endpoint(&format!("/issues/{issue}/labels/{}", encoded(label))), None)
        {
            Err(error) if refusal(&error) != Some(404) => Err(error),
            _ => Ok(()),
        }
    }

    fn endpoint(&self, path: &str) -> String {
        format!("repos/{}/{}{path}", self.repo.owner, self.repo.name)
    }

    /// A rate limit is the account's, so all repositories on a host share its record.
    fn rest_path(&self) -> Result<PathBuf> {
        let host = self.repo.host.clone().or_else(|| env::get("GH_HOST"));
        let name = text::safe_name(host.as_deref().unwrap_or("github.com"));
        Ok(env::crank_home()?.join("rate-limits").join(name + ".json"))
    }

    fn call(&self, method: &str, endpoint: &str, body: Option<&Value>) -> Result<Reply> {
        let rest_path = self.rest_path()?;
        let last_rest: Option<Backoff> = files::read_json(&rest_path).ok().flatten();
        if let Some(rest) = last_rest.filter(|rest| rest.until > Time::now()) {
            return Err(ApiError::RateLimited { until: rest.until }.into());
        }
        let reply = self.exchange(method, endpoint, body)?;
        if let Some(rest) = reply.rest(Time::now(), last_rest) {
            files::write_json(&rest_path, &rest)?;
            return Err(ApiError::RateLimited { until: rest.until }.into());
        }
        if last_rest.is_some() {
            files::remove(&rest_path)?;
        }
        reply.trouble().map_or(Ok(reply), |trouble| Err(trouble.into()))
    }

    fn exchange(&self, method: &str, endpoint: &str, body: Option<&Value>) -> Result<Reply> {
        let mut command = command()?;
        command.args(["api", "--include", "--method", method]);
        command.args(self.repo.host.iter().map(|host| format!("--hostname={host}")));
        command.args(body.map(|_| "--input=-")).arg(endpoint);
        let input = body.map(Value::to_string).unwrap_or_default();
        let output =
            process::capture(command, input.as_bytes(), Limit { time: CALL_LIMIT, give_up: self.give_up })?;
        if output.code() == Some(NOT_LOGGED_IN) {
            return Err(failure(format!("gh is not logged in for {}", self.repo), "run `gh auth login`"));
        }
        let no_answer = || ApiError::Unreachable(text::truncate(&output.error_text(), 200));
        output.status.and_then(|_| Reply::read(&output.text())).with_context(no_answer)
    }
}
