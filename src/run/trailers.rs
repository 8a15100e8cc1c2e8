//! The trailers by which crank knows its commits, even after a rebase.

pub const TASK: &str = "Crank-Task";
pub const RUN: &str = "Crank-Run";
pub const UNDO: &str = "Crank-Undo";

/// Returns the values of one of them in a commit's message. A subject is never a trailer.
/// They are sought in every later paragraph, since a hook may add to the message and a person may squash commits.
pub fn values<'m>(message: &'m str, key: &str) -> Vec<&'m str> {
    let after_subject = message.lines().skip_while(|line| !line.is_empty());
    after_subject.filter_map(|line| line.strip_prefix(key)?.strip_prefix(':')).map(str::trim).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_subject_or_a_quotation_is_no_trailer() {
        let message = "Crank-Task: title\n\n Crank-Task: quoted\nCrank-Tasks: other\n\nCrank-Task: a\nSigned-off-by: A\n";
        assert_eq!(super::values(message, super::TASK), ["a"]);
    }
}
