//! Reads the process table on Linux, from `/proc`.

use std::{fs, io, os::unix::fs::MetadataExt, sync::OnceLock};

use super::Entry;

/// Start times are in clock ticks since boot, and are exact.
pub const START_RESOLUTION: u64 = 1;

pub fn boot_id() -> &'static str {
    static ID: OnceLock<String> = OnceLock::new();
    ID.get_or_init(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default()).trim()
}

pub fn entry(pid: i32) -> io::Result<Option<Entry>> {
    let stat = match fs::read(format!("/proc/{pid}/stat")) {
        Err(error) if matches!(error.raw_os_error(), Some(libc::ENOENT | libc::ESRCH)) => return Ok(None),
        stat => stat?,
    };
    Ok(Some(parse_stat(pid, &String::from_utf8_lossy(&stat)).ok_or(io::ErrorKind::InvalidData)?))
}

fn parse_stat(pid: i32, stat: &str) -> Option<Entry> {
    // The name, field 2, may itself hold spaces and brackets.
    let (program, fields) = stat.split_once('(')?.1.rsplit_once(')')?;
    let fields: Vec<&str> = fields.split_whitespace().collect();
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    let ticks: u64 = (14..=17).filter_map(field).sum();
    Some(Entry {
        pid,
        parent: i32::try_from(field(4)?).ok()?,
        session: i32::try_from(field(6)?).ok()?,
        program: program.to_owned(),
        started: field(22)?,
        is_zombie: matches!(*fields.first()?, "Z" | "X"),
        is_stopped: *fields.first()? == "T",
        // The kernel gives these in hundredths of a second on every architecture in use.
        cpu_millis: ticks * 10,
    })
}

/// The pids at one moment. The rest is read from `/proc` on demand.
pub struct Table(Vec<i32>);

impl Table {
    pub fn load() -> io::Result<Table> {
        let names = fs::read_dir("/proc")?.flatten().map(|entry| entry.file_name());
        Ok(Table(names.filter_map(|name| name.to_str()?.parse().ok()).collect()))
    }

    pub fn pids(&self) -> impl Iterator<Item = i32> {
        self.0.iter().copied()
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.0.iter().filter_map(|&pid| entry(pid).ok()?)
    }

    /// Returns a variable that one of the user's own processes started with.
    pub fn variable(&self, pid: i32, name: &str) -> Option<String> {
        let path = format!("/proc/{pid}/environ");
        if fs::metadata(&path).ok()?.uid() != rustix::process::geteuid().as_raw() {
            return None;
        }
        let environment = fs::read(path).ok()?;
        let mut settings = environment.split(|&byte| byte == 0);
        let value = settings.find_map(|setting| setting.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
        Some(String::from_utf8_lossy(value).into_owned())
    }

    pub fn directory(&self, pid: i32) -> Option<std::path::PathBuf> {
        fs::read_link(format!("/proc/{pid}/cwd")).ok()
    }
}

/// Makes orphaned descendants children of this process, so that none escapes. Returns whether that worked.
pub fn adopt_orphans() -> bool {
    rustix::process::set_child_subreaper(Some(rustix::process::getpid())).is_ok()
}

/// Returns a nameless file for a child's output. It is in memory, so a full disk cannot cut it short.
pub fn scratch_file() -> io::Result<fs::File> {
    let in_memory = rustix::fs::memfd_create("crank", rustix::fs::MemfdFlags::CLOEXEC);
    in_memory.map(Into::into).or_else(|_| tempfile::tempfile())
}
