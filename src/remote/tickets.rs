//! A ticket is the commit that a claim's ref points to. It holds no file, only a name, a time and a state.

use anyhow::Result;

use crate::project::Project;
use crate::store::shared::{Claim, ClaimState};
use crate::sys::{clock::Time, git, text};

/// Where the claims are on the remote, and where a fetch mirrors them.
pub(super) const REMOTE_PREFIX: &str = "refs/crank/claims/";
pub(super) const MIRROR_PREFIX: &str = "refs/crank/team/claims/";
/// For `git for-each-ref`. None of these fields can hold a line break.
pub(super) const FORMAT: &str =
    "--format=%(refname)%00%(objectname)%00%(authorname)%00%(authordate:unix)%00%(subject)";
const MAX_OWNER_COLUMNS: usize = 40;
const MAX_NOTE_COLUMNS: usize = 120;

fn printable(untrusted: &str, columns: usize) -> String {
    let start: String = untrusted.trim().chars().take(4 * columns).collect();
    text::truncate(&text::sanitize_line(&start), columns)
}

/// Makes a ticket, and records it as this clone's before anyone can push it.
pub(super) fn make(
    project: &Project,
    name: &str,
    state: ClaimState,
    note: &str,
    current: Option<&str>,
) -> Result<String> {
    let git = project.git();
    let note = printable(note.lines().next().unwrap_or_default(), MAX_NOTE_COLUMNS);
    // Two pushes of one commit would both succeed, so each ticket is unique.
    let message = format!("{state}: {note}\n\nA claim of crank's on {name}.\n{}\n", text::random_uuid());
    let ticket = git.commit_tree(&git.empty_tree()?, &[], &message)?;
    project.store.add_own_ticket(name, &ticket, current)?;
    Ok(ticket)
}

/// Reads a line in [`FORMAT`], and returns the claim with its name. A ref that crank cannot make sense of still
/// counts as a claim, since a later release may have written it.
pub(super) fn parse(line: &str) -> Option<(&str, Claim)> {
    let [name, ticket, owner, seconds, subject] = line.splitn(5, '\0').collect::<Vec<_>>()[..] else {
        return None;
    };
    let (state, note) = subject.split_once(':').unwrap_or_default();
    let owner = Some(printable(owner, MAX_OWNER_COLUMNS)).filter(|owner| !owner.is_empty());
    let claim = Claim {
        ticket: Some(ticket).filter(|id| git::is_id(id))?.to_owned(),
        state: state.parse().unwrap_or(ClaimState::Working),
        owner: owner.unwrap_or_else(|| "someone".to_owned()),
        note: printable(note, MAX_NOTE_COLUMNS),
        since: Time(i64::from(seconds.parse::<u32>().unwrap_or_default()) * 1000),
        is_ours: false,
    };
    Some((name.strip_prefix(MIRROR_PREFIX)?, claim))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_is_read_as_untrusted_text() {
        let long = "x".repeat(500);
        for (owner, seconds, subject, shown) in [
            ("Ann", "5", "working:", "Ann has claimed it"),
            ("Ann", "5", "failed: no disk: /", "it failed for Ann: no disk: /"),
            ("Ann", "5", "closed:", "Ann has closed it"),
            ("Ann", "99999999999999999999", "a later word: x", "Ann has claimed it"),
            ("", "", "", "someone has claimed it"),
            ("\x1b[2JAnn", "-1", "failed: \x07", "it failed for \u{fffd}[2JAnn: \u{fffd}"),
            (&long, "5", "closed:", &format!("{} has closed it", text::truncate(&long, MAX_OWNER_COLUMNS))),
        ] {
            let line = [&format!("{MIRROR_PREFIX}a"), "abc123", owner, seconds, subject].join("\0");
            let (name, claim) = parse(&line).unwrap();
            assert_eq!((name, claim.to_string().as_str()), ("a", shown));
        }
    }
}
