//! The formats that can be imported.

use crate::words;

words! {
    Format, "format" {
        Backlog = "backlog",
        Beans = "beans",
        Ticket = "ticket",
        Checklist = "checklist",
        Beads = "beads",
        Taskmaster = "taskmaster",
    }
}

impl Format {
    /// Returns whether one file holds all the tasks. A fault anywhere in it then stops the import.
    pub(super) fn is_single_file(self) -> bool {
        match self {
            Format::Backlog | Format::Beans | Format::Ticket => false,
            Format::Checklist | Format::Beads | Format::Taskmaster => true,
        }
    }
}
