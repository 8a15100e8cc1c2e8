//! Parses the name of a repository on GitHub, and finds it from a git remote.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::error::failure;
use crate::sys::git::Git;

/// `OWNER/NAME` or `HOST/OWNER/NAME`, as gh writes it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Repo {
    /// `None` leaves the choice to gh.
    pub host: Option<String>,
    pub owner: String,
    pub name: String,
}

impl Repo {
    /// Returns the repository that a git remote points to. Its URL may hold a password, so it is not shown.
    pub fn of_remote(git: &Git, remote: &str) -> Result<Repo> {
        let Some(written) = git.run_optional(&["config", "--get", &format!("remote.{remote}.url")])? else {
            let hint = "add it with `git remote add`, or set `remote` under [land]";
            return Err(failure(format!("there is no git remote `{remote}`"), hint));
        };
        // `insteadOf` may turn a real URL into a mirror's, or a shorthand into a real one.
        let rewritten = git.run(&["remote", "get-url", "--", remote])?;
        Repo::in_url(&rewritten).or_else(|| Repo::in_url(&written)).ok_or_else(|| {
            let message = format!("the URL of the remote `{remote}` is not a GitHub repository");
            failure(message, "set `repo = \"OWNER/NAME\"` under [land]")
        })
    }

    fn in_url(url: &str) -> Option<Repo> {
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':')?,
        };
        let host = authority.rsplit('@').next()?.split(':').next()?;
        let host = if host == "ssh.github.com" { "github.com" } else { host };
        let path = path.trim_matches('/');
        let repo = Repo::try_from(format!("{host}/{}", path.strip_suffix(".git").unwrap_or(path))).ok()?;
        repo.host.is_some().then_some(repo)
    }
}

impl TryFrom<String> for Repo {
    type Error = String;

    fn try_from(text: String) -> Result<Repo, String> {
        let is_name = |part: &str| {
            part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
                && !part.trim_matches('.').is_empty()
        };
        let (host, owner, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [owner, name] => (None, owner, name),
            [host, owner, name] => (Some(host), owner, name),
            _ => (None, "", ""),
        };
        if !host.into_iter().chain([owner, name]).all(is_name) {
            return Err(format!("`{text}` is not OWNER/NAME or HOST/OWNER/NAME"));
        }
        Ok(Repo { host: host.map(str::to_owned), owner: owner.to_owned(), name: name.to_owned() })
    }
}

impl From<Repo> for String {
    fn from(repo: Repo) -> String {
        repo.to_string()
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(host) = &self.host {
            write!(f, "{host}/")?;
        }
        write!(f, "{}/{}", self.owner, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remotes_url_gives_its_repository_and_no_password() {
        let table = [
            ("https://me:secret@forge.invalid/acme/w.js.git", Some("forge.invalid/acme/w.js")),
            ("git@forge.invalid:acme/w.git", Some("forge.invalid/acme/w")),
            ("ssh://git@forge.invalid:22/acme/w/", Some("forge.invalid/acme/w")),
            ("https://forge.invalid/acme", None),
            ("https://forge.invalid/../w", None),
            ("file:///srv/w.git", None),
            ("/srv/w.git", None),
        ];
        for (url, repo) in table {
            assert_eq!(Repo::in_url(url).map(String::from).as_deref(), repo, "{url}");
        }
    }
}
