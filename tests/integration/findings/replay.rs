//! The measurement behind scripts/replay-findings.sh.

use std::{env, path::Path, time::Instant};

use crank::findings::{Context, of_change};
use crank::sys::git::Git;

const COMMITS: usize = 200;

#[test]
#[ignore = "it needs a repository: use scripts/replay-findings.sh"]
fn replay_a_repositorys_history() {
    let git = Git::at(Path::new(&env::var_os("REPLAY_REPO").unwrap()));
    let check = env::var("REPLAY_CHECK").ok().filter(|check| !check.is_empty());
    let context = Context { check: check.as_deref(), ..Context::default() };
    let count = format!("--max-count={}", COMMITS + 1);
    let commits = git.run(&["rev-list", "--first-parent", &count, "HEAD", "--"]).unwrap();
    let commits: Vec<&str> = commits.lines().collect();
    assert_eq!(commits.len(), COMMITS + 1, "the history is too short");
    let mut held = 0;
    let mut times = Vec::new();
    for pair in commits.windows(2) {
        let start = Instant::now();
        let findings = of_change(&git, pair[1], pair[0], context).unwrap();
        times.push(start.elapsed());
        held += usize::from(findings.iter().any(|finding| finding.holds));
        for finding in findings.iter().filter(|finding| finding.holds) {
            println!(
                "{:.8} {} {}",
                pair[0],
                finding.kind,
                crank::sys::text::sanitize_line(&finding.to_string())
            );
        }
    }
    times.sort();
    let rate = 100.0 * held as f64 / COMMITS as f64;
    println!(
        "held {held} of {COMMITS} ({rate:.1}%) up to {:.8}; median {:.0?} each",
        commits[0],
        times[COMMITS / 2]
    );
}
