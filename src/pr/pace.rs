//! Spaces out the polls of many pull requests, so that together they stay within GitHub's rate limit.

use std::time::Duration;

use crate::land::pr_record::PrRecord;
use crate::project::Project;

/// A poll costs one of the account's 5,000 GraphQL points an hour. The rest is for the user's other tools.
const MAX_POLLS_PER_HOUR: u32 = 2000;

/// Returns the time between two polls of one pull request.
pub fn poll_interval(project: &Project, configured: Duration) -> Duration {
    interval_among(PrRecord::open_ids(project).len(), configured)
}

fn interval_among(open: usize, configured: Duration) -> Duration {
    let each = Duration::from_hours(1) / MAX_POLLS_PER_HOUR;
    configured.max(each.saturating_mul(open.try_into().unwrap_or(u32::MAX)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_grows_only_once_the_polls_would_exceed_their_share() {
        let table = [(0, 45, 45), (25, 45, 45), (30, 45, 54), (500, 45, 900), (500, 3600, 3600)];
        for (open, configured, expected) in table {
            assert_eq!(interval_among(open, Duration::from_secs(configured)).as_secs(), expected, "{open}");
        }
    }
}
