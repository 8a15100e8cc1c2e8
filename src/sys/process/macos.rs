//! Reads the process table on macOS, through `sysinfo`.

use std::{io, path::PathBuf};

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};
pub use tempfile::tempfile as scratch_file;

use super::Entry;

/// Start times are stored in microseconds, but `sysinfo` gives whole seconds. That is precise enough, since
/// macOS goes through all other pids before it reuses one.
pub const START_RESOLUTION: u64 = 1_000_000;

/// Returns no id: start times here are wall-clock times, which no later boot repeats.
pub fn boot_id() -> &'static str {
    ""
}

fn session_of(pid: i32) -> i32 {
    rustix::process::getsid(rustix::process::Pid::from_raw(pid)).map_or(0, |session| session.as_raw_pid())
}

/// Returns the CPU time of the children that it has waited for, without which a build of many short commands looks idle.
#[expect(deprecated, reason = "libc points to another crate for this one call")]
fn children_cpu_millis(pid: i32) -> u64 {
    // SAFETY: both structures are plain numbers, and each call writes only the one whose type it is given.
    let (usage, timebase) = unsafe {
        let mut usage: libc::rusage_info_v2 = std::mem::zeroed();
        let mut timebase: libc::mach_timebase_info = std::mem::zeroed();
        libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V2, (&raw mut usage).cast());
        libc::mach_timebase_info(&raw mut timebase);
        (usage, timebase)
    };
    // These are ticks, which are nanoseconds only on Intel.
    let ticks = usage.ri_child_user_time.saturating_add(usage.ri_child_system_time);
    ticks / 1000 * u64::from(timebase.numer) / u64::from(timebase.denom.max(1)) / 1000
}

/// A snapshot, because `sysinfo` lists all pids even when it is asked for one.
pub struct Table(System);

impl Table {
    pub fn load() -> io::Result<Table> {
        let details = ProcessRefreshKind::nothing().with_cpu().with_cwd(UpdateKind::Always);
        Table::of(
            ProcessesToUpdate::All,
            details.with_cmd(UpdateKind::Always).with_environ(UpdateKind::Always),
        )
    }

    /// `wanted` must include this process. `sysinfo` reports no errors: it returns an empty table, as it does
    /// when many processes start while it lists them. That must not read as "all are gone".
    fn of(wanted: ProcessesToUpdate, details: ProcessRefreshKind) -> io::Result<Table> {
        const TRIES: usize = 3;
        for _ in 0..TRIES {
            let mut system = System::new();
            if system.refresh_processes_specifics(wanted, false, details) > 0 {
                return Ok(Table(system));
            }
        }
        Err(io::Error::other("the system lists no processes"))
    }

    /// Leaves out other users' processes and unreadable zombies, to which `sysinfo` gives a start time of 0.
    pub fn entries(&self) -> impl Iterator<Item = Entry> {
        self.0.processes().values().filter(|process| process.start_time() > 0).map(|process| Entry {
            pid: process.pid().as_u32().cast_signed(),
            parent: process.parent().map_or(0, |parent| parent.as_u32().cast_signed()),
            session: session_of(process.pid().as_u32().cast_signed()),
            program: process.name().to_string_lossy().into_owned(),
            started: process.start_time() * START_RESOLUTION,
            is_zombie: process.status() == ProcessStatus::Zombie,
            is_stopped: process.status() == ProcessStatus::Stop,
            cpu_millis: process.accumulated_cpu_time()
                + children_cpu_millis(process.pid().as_u32().cast_signed()),
        })
    }

    pub fn pids(&self) -> impl Iterator<Item = i32> {
        self.entries().map(|entry| entry.pid)
    }

    fn process(&self, pid: i32) -> Option<&Process> {
        self.0.process(Pid::from_u32(pid.cast_unsigned()))
    }

    /// Searches the arguments too: for each empty one, `sysinfo` takes a variable for an argument.
    pub fn variable(&self, pid: i32, name: &str) -> Option<String> {
        let process = self.process(pid)?;
        let mut settings = process.environ().iter().chain(process.cmd());
        settings.find_map(|setting| Some(setting.to_str()?.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    }

    pub fn directory(&self, pid: i32) -> Option<PathBuf> {
        self.process(pid)?.cwd().map(PathBuf::from)
    }
}

pub fn entry(pid: i32) -> io::Result<Option<Entry>> {
    let pids = [pid.cast_unsigned(), std::process::id()].map(Pid::from_u32);
    let table = Table::of(ProcessesToUpdate::Some(&pids), ProcessRefreshKind::nothing())?;
    Ok(table.entries().find(|entry| entry.pid == pid))
}

/// Returns `false`: macOS has no subreaper, so orphans are found by their session and their mark.
pub fn adopt_orphans() -> bool {
    false
}
