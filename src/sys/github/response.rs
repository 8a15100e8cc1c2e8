//! Parses and classifies what `gh api --include` prints.

use std::{collections::HashMap, time::Duration};

use anyhow::Result;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::ApiError;
use crate::sys::{clock::Time, text};

const MIN_BACKOFF: Duration = Duration::from_mins(1);
/// GitHub's own windows are an hour long. A wrong clock must not stop crank for longer.
const MAX_BACKOFF: Duration = Duration::from_hours(1);

/// A pause in all calls, after a rate limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backoff {
    pub until: Time,
    seconds: u64,
}

pub struct Response {
    status: u16,
    /// By lower-case name.
    headers: HashMap<String, String>,
    /// The JSON body, or null if it is empty or not JSON.
    body: Value,
    /// The body as it came.
    pub text: String,
}

/// Reads a body. One of the wrong shape is probably cut short or a proxy's, so it is a transient error.
fn deserialize<T: DeserializeOwned>(value: Value) -> Result<T> {
    let describe = |error| text::truncate(&format!("its reply is unreadable: {error}"), 200);
    Ok(serde_json::from_value(value).map_err(describe).map_err(ApiError::Unreachable)?)
}

impl Response {
    pub fn read(printed: &str) -> Option<Response> {
        let mut lines = printed.split_inclusive('\n');
        let status = lines.next()?.strip_prefix("HTTP/")?.split_whitespace().nth(1)?.parse().ok()?;
        let header =
            |line: &str| line.split_once(':').map(|(name, it)| (name.to_lowercase(), it.trim().into()));
        let headers = lines.by_ref().take_while(|line| !line.trim().is_empty()).filter_map(header).collect();
        let text: String = lines.collect();
        Some(Response { status, headers, body: serde_json::from_str(&text).unwrap_or_default(), text })
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Parses the part of the body that a JSON pointer names.
    pub fn parse_at<T: DeserializeOwned>(&self, pointer: &str) -> Result<T> {
        deserialize(self.body.pointer(pointer).cloned().unwrap_or_default())
    }

    pub fn query_of_next_page(&self) -> Option<&str> {
        let next = self.headers.get("link")?.split('<').find(|link| link.contains("rel=\"next\""))?;
        Some(next.split_once('>')?.0.split_once('?')?.1)
    }

    fn errors(&self) -> &[Value] {
        self.body["errors"].as_array().map_or(&[], Vec::as_slice)
    }

    /// Drops GraphQL's refusals of `field` and of anything in it, which leave nulls in an otherwise whole reply.
    /// Returns whether there were any.
    pub fn ignore_refusals_in(&mut self, field: &str) -> bool {
        let is_refusal = |error: &Value| {
            error["type"] == "FORBIDDEN"
                && error["path"].as_array().is_some_and(|path| path.iter().any(|step| step == field))
        };
        let Some(errors) = self.body.get_mut("errors").and_then(Value::as_array_mut) else { return false };
        let count = errors.len();
        errors.retain(|error| !is_refusal(error));
        errors.len() < count
    }

    fn message(&self) -> String {
        // A field that fails validation is named with a code, and no message.
        let of_field = |it: &Value| Some(format!("`{}` is {}", it["field"].as_str()?, it["code"].as_str()?));
        let all = std::iter::once(&self.body).chain(self.errors());
        let all = all.filter_map(|it| it["message"].as_str().map(str::to_owned).or_else(|| of_field(it)));
        let message = text::truncate(&all.collect::<Vec<_>>().join(": "), 300);
        if self.status == 200 {
            message
        } else {
            format!("{message} (HTTP {})", self.status).trim().to_owned()
        }
    }

    /// Returns how long to pause, if this is a rate limit. `last` is the backoff that has just ended.
    pub fn backoff(&self, now: Time, last: Option<Backoff>) -> Option<Backoff> {
        let number = |name: &str| self.headers.get(name)?.parse::<u64>().ok();
        let asked = number("retry-after");
        let is_spent = number("x-ratelimit-remaining") == Some(0);
        let says_so = self.message().to_lowercase().contains("rate limit");
        let is_limit = match self.status {
            429 => true,
            403 => asked.is_some() || is_spent || says_so,
            200 => !self.errors().is_empty() && (is_spent || says_so),
            _ => false,
        };
        let wanted = match (asked, number("x-ratelimit-reset")) {
            (Some(seconds), _) => Duration::from_secs(seconds),
            (None, Some(reset)) if is_spent => Time(0).plus(Duration::from_secs(reset)).since(now),
            _ => Duration::from_secs(last.map_or(0, |last| last.seconds.saturating_mul(2))).max(MIN_BACKOFF),
        };
        let wait = wanted.min(MAX_BACKOFF);
        is_limit.then(|| Backoff { until: now.plus(wait), seconds: wait.as_secs() })
    }

    pub fn error_for_status(self) -> Result<Response, ApiError> {
        match self.status {
            200..300 if self.errors().is_empty() => Ok(self),
            // GraphQL gives a type to what it refuses, and none to its own failures.
            200..300 if self.errors().iter().all(|error| error["type"].is_null()) => {
                Err(ApiError::Unreachable(self.message()))
            }
            408 | 500.. => Err(ApiError::Unreachable(self.message())),
            status => Err(ApiError::Refused { status, message: self.message() }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn response(status: u16, headers: &str, body: &str) -> Response {
        Response::read(&format!("HTTP/1.1 {status} X\nServer: s\r\n{headers}\r\n{body}")).unwrap()
    }

    #[test]
    fn a_rate_limit_is_waited_out_as_it_asks() {
        const SPENT: &str = "X-Ratelimit-Remaining: 0\r\nX-Ratelimit-Reset: 1300\r\n";
        const GRAPHQL: &str = r#"{"errors":[{"type":"RATE_LIMITED","message":"API rate limit exceeded"}]}"#;
        let table = [
            (429, "Retry-After: 7\r\n", "", None, Some(7)),
            (403, SPENT, "", None, Some(300)),
            (200, SPENT, GRAPHQL, None, Some(300)),
            (403, "", r#"{"message":"secondary rate limit"}"#, None, Some(60)),
            (429, "", "", Some(120), Some(240)),
            (429, "Retry-After: 999999\r\n", "", None, Some(3600)),
            (200, SPENT, "[]", None, None),
            (403, "", r#"{"message":"Resource not accessible"}"#, None, None),
        ];
        for (status, headers, body, last, seconds) in table {
            let last = last.map(|seconds| Backoff { until: Time(0), seconds });
            let backoff = response(status, headers, body).backoff(Time(1_000_000), last);
            assert_eq!(backoff.map(|backoff| backoff.seconds), seconds, "{status} {headers} {body}");
        }
    }

    #[test]
    fn a_refusal_differs_from_a_failure() {
        let refused = |status, body| {
            matches!(response(status, "", body).error_for_status(), Err(ApiError::Refused { .. }))
        };
        assert!(refused(422, "{}") && refused(200, r#"{"errors":[{"type":"NOT_FOUND"}]}"#));
        assert!(!refused(502, "<html>") && !refused(200, r#"{"errors":[{"message":"timeout"}]}"#));
        assert!(response(200, "", "").parse_at::<Vec<u8>>("").is_err());
    }

    #[test]
    fn only_a_refusal_within_the_optional_field_is_ignored() {
        let table = [
            (r#"[{"type":"FORBIDDEN","path":["pr","rollup","nodes",0]}]"#, true, true),
            (
                r#"[{"type":"FORBIDDEN","path":["pr","rollup"]},{"type":"FORBIDDEN","path":["pr"]}]"#,
                true,
                false,
            ),
            (r#"[{"type":"FORBIDDEN"}]"#, false, false),
            (r#"[{"message":"timeout","path":["pr","rollup"]}]"#, false, false),
            ("[]", false, true),
        ];
        for (errors, is_partial, is_usable) in table {
            let mut response = response(200, "", &format!(r#"{{"errors":{errors}}}"#));
            assert_eq!(response.ignore_refusals_in("rollup"), is_partial, "{errors}");
            assert_eq!(response.error_for_status().is_ok(), is_usable, "{errors}");
        }
    }

    #[test]
    fn only_the_query_of_the_next_link_is_kept() {
        let link = "Link: <https://a.invalid/x?page=1>; rel=\"prev\", <https://b.invalid/y?page=3>; rel=\"next\"\r\n";
        assert_eq!(response(200, link, "[]").query_of_next_page(), Some("page=3"));
    }
}
