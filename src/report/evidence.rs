//! The evidence for a run's work, as the digest, `why` and the dashboard show it.

use serde::Serialize;

use crate::run::{Evidence, Finding, Proof, ProofResult, Run, Step, Verdict};
use crate::sys::text;

/// More would push the rest off the screen. JSON has them all.
const FINDINGS_SHOWN: usize = 10;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    /// The first hundred of the changed files.
    pub files: Vec<String>,
    #[serde(skip)]
    file_count: usize,
    #[serde(skip)]
    needs_unseen: bool,
    /// The task whose check has proved this one too.
    pub checked_with: Option<String>,
    /// It has landed on commits that came after its last check.
    pub overtaken: bool,
    pub flakes: u32,
    pub check: Option<Proof>,
    pub accept: Option<Proof>,
    pub review: Option<LastReview>,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize)]
pub struct LastReview {
    pub agent: Option<String>,
    pub verdict: Verdict,
    pub notes: String,
    pub rounds: usize,
}

/// One line of it.
pub struct Line {
    pub text: String,
    pub is_doubtful: bool,
}

impl Summary {
    pub fn of(run: &Run) -> Summary {
        let evidence = &run.evidence;
        let review = run.reviews().iter().enumerate().rev().find_map(|(at, review)| {
            Some(LastReview {
                agent: review.agent.clone(),
                verdict: review.verdict?,
                notes: review.notes.clone(),
                rounds: at + 1,
            })
        });
        // In the merge queue, a failure may be another task's fault.
        let is_in_queue = *run.step() == Step::Land && run.parked().is_none() && run.awaited().is_none();
        let is_settled = |proof: &Proof| !(is_in_queue && proof.result == ProofResult::Failed);
        Summary {
            files: evidence.files.clone(),
            file_count: evidence.file_count,
            needs_unseen: evidence.unseen.is_needed,
            checked_with: evidence.checked_with.clone(),
            overtaken: evidence.is_overtaken,
            flakes: evidence.flakes,
            check: evidence.check.clone().filter(is_settled),
            accept: evidence.accept.clone().filter(is_settled),
            review,
            findings: evidence.findings(),
        }
    }

    pub fn is_doubtful(&self) -> bool {
        self.lines().first().is_some_and(|line| line.is_doubtful)
    }

    /// Returns it in words, with the doubtful first.
    pub fn lines(&self) -> Vec<Line> {
        self.lines_beside(&[])
    }

    /// Like [`Summary::lines`], without the findings that these `reasons` have given already.
    pub fn lines_beside(&self, reasons: &[String]) -> Vec<Line> {
        let is_new = |finding: &&Finding| !reasons.iter().any(|reason| reason.contains(&finding.to_string()));
        let findings: Vec<&Finding> = self.findings.iter().filter(is_new).collect();
        let mut lines = Vec::new();
        let mut add = |text: String, is_doubtful: bool| lines.push(Line { text, is_doubtful });
        for finding in findings.iter().take(FINDINGS_SHOWN) {
            add(format!("{}: {finding}", if finding.holds { "finding" } else { "remark" }), true);
        }
        if let Some(more @ 1..) = findings.len().checked_sub(FINDINGS_SHOWN) {
            add(format!("and {more} more, which `crank status --json` lists"), true);
        }
        for (name, proof) in [("check", &self.check), ("accept", &self.accept)] {
            let Some(Proof { command, result }) = proof else { continue };
            let how = match result {
                ProofResult::Passed if self.needs_unseen => "passed, with files that do not land",
                ProofResult::Passed if name == "accept" => "passed, and fails without this work",
                ProofResult::PassesOnBase => "also passes on the base branch, so it proves nothing",
                _ => result.word(),
            };
            let batch = self.checked_with.as_ref().filter(|_| name == "check");
            let how = batch.map_or(how.to_owned(), |id| format!("{how}, in one batch with {id}"));
            add(
                format!("{name}: `{}` {how}", text::truncate(&text::sanitize_line(command.trim()), 80)),
                *result != ProofResult::Passed,
            );
        }
        if self.overtaken {
            add(Evidence::OVERTAKEN.to_owned(), true);
        }
        if self.flakes > 0 {
            add(
                format!("flaky: {} failed and then passed", text::pluralize(self.flakes as usize, "check")),
                false,
            );
        }
        if let Some(LastReview { agent, verdict, notes, rounds }) = &self.review {
            let how = match verdict {
                Verdict::Approved => "approved",
                Verdict::ChangesRequested => "asked for changes",
                Verdict::Missing => "gave no verdict",
            };
            let notes = if notes.is_empty() { String::new() } else { format!(": {notes}") };
            add(
                format!("reviewer: {} {how} in round {rounds}{notes}", agent.as_deref().unwrap_or("it")),
                *verdict != Verdict::Approved,
            );
        }
        if self.file_count > 0 {
            let shown = &self.files[..self.files.len().min(FINDINGS_SHOWN)];
            let more = (self.file_count > shown.len())
                .then(|| format!(" and {} more", self.file_count - shown.len()));
            add(format!("files: {}{}", shown.join(", "), more.unwrap_or_default()), false);
        }
        lines.sort_by_key(|line| !line.is_doubtful);
        lines
    }
}
