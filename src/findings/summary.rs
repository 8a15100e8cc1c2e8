//! Puts findings in order, and keeps their number readable.

use crate::run::Finding;
use crate::sys::text;

/// Applies to the holds and to the remarks of each kind, so that allowing one kind hides no hold of another.
const MAX_LISTED: usize = 20;

pub fn ordered_and_bounded(mut findings: Vec<Finding>) -> Vec<Finding> {
    findings.sort_by(|one, other| other.holds.cmp(&one.holds).then_with(|| one.cmp(other)));
    findings.dedup();
    let groups = findings.chunk_by(|one, other| (one.holds, one.kind) == (other.holds, other.kind));
    groups.flat_map(bounded).collect()
}

fn bounded(group: &[Finding]) -> Vec<Finding> {
    let mut listed: Vec<Finding> = group.iter().take(MAX_LISTED).cloned().collect();
    let excess = &group[listed.len()..];
    if let (Some(last), false) = (listed.last_mut(), excess.is_empty()) {
        let mut paths: Vec<_> = excess.iter().map(|finding| text::sanitize_line(&finding.path)).collect();
        paths.dedup();
        let count = text::pluralize(excess.len(), "more finding");
        last.message += &format!("; and {count}, in {}", text::abbreviate_list(&paths));
    }
    listed
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::findings::{hold, remark};
    use crate::words::FindingKind::{Files, Tests};

    #[test]
    fn a_flood_of_one_kind_hides_no_other() {
        let mut findings: Vec<_> = (10..40).map(|n| hold(Tests, &format!("t{n}"), "gone")).collect();
        findings.extend([remark(Tests, "a", "changed"), hold(Files, "z", "stray")]);
        let listed: Vec<_> = ordered_and_bounded(findings).iter().map(Finding::to_string).collect();
        let folded = "t29: gone; and 10 more findings, in t30, t31, t32, t33, t34 and 5 more";
        assert_eq!(listed[19..], [folded, "z: stray", "a: changed"]);
    }
}
