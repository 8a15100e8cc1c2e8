//! Finds out whether a disk that runs write to is nearly full.

use std::{fmt, path::Path, path::PathBuf};

use super::Project;

const MIB: u64 = 1024 * 1024;
const GIB: u64 = 1024 * MIB;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LowDisk {
    dir: PathBuf,
    /// The bytes that should be free. What is free changes all the time, and would make every message new.
    reserve: u64,
}

impl fmt::Display for LowDisk {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let reserve = if self.reserve == GIB {
            "1 GiB".to_owned()
        } else {
            format!("{} MiB", self.reserve.div_ceil(MIB))
        };
        write!(
            f,
            "the disk with {} has less than {reserve} free; free some space, for example with `crank clean`",
            self.dir.display()
        )
    }
}

/// Returns the bytes that should be free, if fewer are.
fn missed_reserve(free: u64, total: u64) -> Option<u64> {
    let reserve = GIB.min(total / 10);
    (free < reserve).then_some(reserve)
}

/// Measures the disk on which `dir` is, or will be made. One that gives no answer counts as having room.
fn measure(dir: &Path) -> Option<LowDisk> {
    let stats = dir.ancestors().find_map(|dir| fs2::statvfs(dir).ok())?;
    let reserve = missed_reserve(stats.available_space(), stats.total_space())?;
    Some(LowDisk { dir: dir.to_owned(), reserve })
}

impl Project {
    /// Returns the disk of the worktrees or of the repository, if it is nearly full.
    pub fn low_disk(&self) -> Option<LowDisk> {
        let worktrees = self.worktrees_dir().ok();
        worktrees.iter().chain([&self.home, &self.paths.common_dir]).find_map(|dir| measure(dir))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reserve_is_the_smaller_of_a_gibibyte_and_a_tenth() {
        let rows = [
            (GIB, 500 * GIB, None),
            (GIB - 1, 500 * GIB, Some(GIB)),
            (100 * MIB, 1000 * MIB, None),
            (99 * MIB, 1000 * MIB, Some(100 * MIB)),
            // Some network and FUSE file systems report no size at all.
            (0, 0, None),
        ];
        for (free, total, expected) in rows {
            assert_eq!(missed_reserve(free, total), expected, "{free} of {total}");
        }
    }
}
