//! Calls GitHub through `gh api`. gh holds the credentials, and crank never asks it for them.

mod repo;
mod response;

use std::{path::PathBuf, process::Command, time::Duration};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::repo::Repo;
use self::response::{Backoff, Response};
use super::process::{self, Captured, Limit};
use super::{clock::Time, env, files, text};
use crate::error::failure;

const INSTALL_HINT: &str = "install the GitHub CLI with your package manager, then run `gh auth login`";
const CALL_TIMEOUT: Duration = Duration::from_secs(30);
/// gh's exit code when it has no credentials for the host.
const NOT_LOGGED_IN: i32 = 4;
/// gh is stopped once it has printed more. Only a job's log gets near that.
const MAX_REPLY_BYTES: u64 = 64 << 20;
/// Newer versions of gh print no coloured text without this flag, and older ones do not know it.
const ALLOW_ESCAPES: &str = "--allow-escape-sequences";
/// Ends a listing that would never end.
pub const MAX_PAGES: usize = 100;

/// Why a call gave no result.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ApiError {
    /// A transient failure. The request may or may not have been carried out.
    #[error("GitHub did not answer: {0}")]
    Unreachable(String),
    #[error("GitHub's rate limit is used up until {}", until.local("%H:%M:%S"))]
    RateLimited { until: Time },
    #[error("GitHub refused: {message}{}", if *status == 401 { "; run `gh auth login`" } else { "" })]
    Refused { status: u16, message: String },
}

/// Returns the HTTP status if `error` is a refusal by GitHub.
pub fn refusal(error: &anyhow::Error) -> Option<u16> {
    if let ApiError::Refused { status, .. } = error.downcast_ref()? { Some(*status) } else { None }
}

/// Returns whether `error` is a refusal by GitHub whose message has this phrase.
pub fn refusal_says(error: &anyhow::Error, phrase: &str) -> bool {
    matches!(error.downcast_ref(), Some(ApiError::Refused { message, .. }) if message.contains(phrase))
}

/// Returns whether `error` is likely to go away by itself.
pub fn is_transient(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(ApiError::Unreachable(_) | ApiError::RateLimited { .. }))
}

/// Percent-encodes a path segment or query value. That also keeps gh from filling in `{owner}` or `:repo`.
pub fn percent_encode(value: &str) -> String {
    let encode = |byte: u8| match byte {
        b'-' | b'_' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    value.bytes().map(encode).collect()
}

fn command() -> Result<Command> {
    let mut command = process::command(process::require("gh", INSTALL_HINT)?);
    // Each of these would change what gh prints.
    for name in ["GH_DEBUG", "DEBUG", "GH_FORCE_TTY", "CLICOLOR_FORCE"] {
        command.env_remove(name);
    }
    command.envs(["NO_COLOR", "GH_PROMPT_DISABLED", "GH_NO_UPDATE_NOTIFIER"].map(|it| (it, "1")));
    command.current_dir("/");
    Ok(command)
}

/// Returns gh's version line. Fails if gh is missing.
pub fn require() -> Result<String> {
    let mut command = command()?;
    command.arg("--version");
    Ok(process::capture(command, b"", CALL_TIMEOUT)?.text().lines().next().unwrap_or_default().to_owned())
}

/// The reply to a query.
pub struct Queried<T> {
    pub repository: T,
    /// The token was refused some or all of the query's optional field.
    pub is_partial: bool,
}

/// A client for one repository. Its paths are relative to `repos/OWNER/NAME`, and begin with `/`.
pub struct Gh<'a> {
    pub repo: Repo,
    give_up: &'a dyn Fn() -> bool,
}

impl<'a> Gh<'a> {
    pub fn new(repo: Repo, give_up: &'a dyn Fn() -> bool) -> Gh<'a> {
        Gh { repo, give_up }
    }

    pub fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.call("GET", &self.endpoint(path), None)?.parse_at("")
    }

    /// Fetches all pages of a listing. It fails rather than return a part.
    pub fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        self.list_at(path, "")
    }

    /// Like [`Gh::list`], for pages that hold their list at a JSON pointer.
    pub fn list_at<T: DeserializeOwned>(&self, path: &str, pointer: &str) -> Result<Vec<T>> {
        let mut all = Vec::new();
        let joint = if path.contains('?') { '&' } else { '?' };
        let mut endpoint = format!("{}{joint}per_page=100", self.endpoint(path));
        for _ in 0..MAX_PAGES {
            let response = self.call("GET", &endpoint, None)?;
            all.extend(response.parse_at::<Vec<T>>(pointer)?);
            // Only the link's query is followed, so that no response can send gh to another host.
            let Some(query) = response.query_of_next_page() else { return Ok(all) };
            endpoint = format!("{}?{query}", endpoint.split('?').next().unwrap_or_default());
        }
        Err(failure(format!("{path} of {} has more than {MAX_PAGES} pages", self.repo), ""))
    }

    /// Fetches plain text, such as a log. It may hold escape codes.
    pub fn download(&self, path: &str) -> Result<String> {
        let endpoint = self.endpoint(path);
        let response = self.within_rate_limit(|| {
            let mut output = self.run_gh(&[ALLOW_ESCAPES, &endpoint], None)?;
            if output.stdout.is_empty() && String::from_utf8_lossy(&output.stderr).contains("unknown flag") {
                output = self.run_gh(&[&endpoint], None)?;
            }
            let response = read_response(&output)?;
            // Unlike JSON, text that was cut short still parses.
            if response.is_success() && !output.succeeded() {
                return Err(no_answer(&output).into());
            }
            Ok(response)
        })?;
        Ok(response.error_for_status()?.text)
    }

    /// Sends a change, and parses the response.
    pub fn request<T: DeserializeOwned>(&self, method: &str, path: &str, body: &Value) -> Result<T> {
        self.call(method, &self.endpoint(path), Some(body))?.parse_at("")
    }

    pub fn send(&self, method: &str, path: &str, body: &Value) -> Result<()> {
        self.call(method, &self.endpoint(path), Some(body)).map(drop)
    }

    /// Runs a GraphQL query that takes `$owner` and `$name`. The token may be refused the field `optional`.
    pub fn query<T: DeserializeOwned>(
        &self,
        query: &str,
        mut variables: Value,
        optional: &str,
    ) -> Result<Queried<T>> {
        variables["owner"] = json!(self.repo.owner);
        variables["name"] = json!(self.repo.name);
        let body = json!({ "query": query, "variables": variables });
        let mut response = self.exchange("POST", "graphql", Some(&body))?;
        let is_partial = response.ignore_refusals_in(optional);
        Ok(Queried { repository: response.error_for_status()?.parse_at("/data/repository")?, is_partial })
    }

    pub fn mutate(&self, mutation: &str, variables: Value) -> Result<()> {
        let body = json!({ "query": mutation, "variables": variables });
        self.call("POST", "graphql", Some(&body))?.parse_at::<serde_json::Map<_, _>>("/data").map(drop)
    }

    /// Adds a label to an issue or a pull request.
    pub fn add_label(&self, issue: u64, label: &str) -> Result<()> {
        self.send("POST", &format!("/issues/{issue}/labels"), &json!({ "labels": [label] }))
    }

    pub fn remove_label(&self, issue: u64, label: &str) -> Result<()> {
        let endpoint = self.endpoint(&format!("/issues/{issue}/labels/{}", percent_encode(label)));
        match self.call("DELETE", &endpoint, None) {
            Err(error) if refusal(&error) != Some(404) => Err(error),
            _ => Ok(()),
        }
    }

    fn endpoint(&self, path: &str) -> String {
        format!("repos/{}/{}{path}", self.repo.owner, self.repo.name)
    }

    /// Returns the rate limit's file. The limit is the account's, so all repositories on a host share it.
    fn backoff_path(&self) -> Result<PathBuf> {
        let host = self.repo.host.clone().or_else(|| env::get("GH_HOST"));
        let name = text::safe_name(host.as_deref().unwrap_or("github.com"));
        Ok(env::crank_home()?.join("rate-limits").join(name + ".json"))
    }

    fn call(&self, method: &str, endpoint: &str, body: Option<&Value>) -> Result<Response> {
        Ok(self.exchange(method, endpoint, body)?.error_for_status()?)
    }

    fn exchange(&self, method: &str, endpoint: &str, body: Option<&Value>) -> Result<Response> {
        self.within_rate_limit(|| read_response(&self.run_gh(&["--method", method, endpoint], body)?))
    }

    /// Makes a call unless a rate limit is in force, and records a limit that its response reports.
    fn within_rate_limit(&self, call: impl FnOnce() -> Result<Response>) -> Result<Response> {
        let backoff_path = self.backoff_path()?;
        let last_backoff: Option<Backoff> = files::read_json(&backoff_path).ok().flatten();
        if let Some(backoff) = last_backoff.filter(|backoff| backoff.until > Time::now()) {
            return Err(ApiError::RateLimited { until: backoff.until }.into());
        }
        let response = call()?;
        if let Some(backoff) = response.backoff(Time::now(), last_backoff) {
            files::write_json(&backoff_path, &backoff)?;
            return Err(ApiError::RateLimited { until: backoff.until }.into());
        }
        if last_backoff.is_some() {
            files::remove(&backoff_path)?;
        }
        Ok(response)
    }

    fn run_gh(&self, args: &[&str], body: Option<&Value>) -> Result<Captured> {
        let mut command = command()?;
        command.args(["api", "--include"]);
        if let Some(host) = &self.repo.host {
            command.arg(format!("--hostname={host}"));
        }
        if body.is_some() {
            command.arg("--input=-");
        }
        command.args(args);
        let input = body.map(Value::to_string).unwrap_or_default();
        let limit = Limit { time: CALL_TIMEOUT, give_up: self.give_up };
        let output = process::capture_up_to(command, input.as_bytes(), limit, MAX_REPLY_BYTES)?;
        if output.code() == Some(NOT_LOGGED_IN) {
            return Err(failure(format!("gh is not logged in for {}", self.repo), "run `gh auth login`"));
        }
        if output.stdout.len() as u64 > MAX_REPLY_BYTES {
            return Err(failure(format!("GitHub's reply is over {} MiB", MAX_REPLY_BYTES >> 20), ""));
        }
        Ok(output)
    }
}

fn no_answer(output: &Captured) -> ApiError {
    ApiError::Unreachable(text::truncate(&output.error_text(), 200))
}

fn read_response(output: &Captured) -> Result<Response> {
    output.status.and_then(|_| Response::read(&output.text())).with_context(|| no_answer(output))
}
