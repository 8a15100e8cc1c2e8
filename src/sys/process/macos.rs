//! The process table on macOS, from libproc and sysctl.

use std::{fs, io, mem::MaybeUninit, ptr};

use super::Entry;

/// Start times here are wall-clock microseconds, which no later boot repeats.
pub fn boot_id() -> &'static str {
    ""
}

/// # Safety
/// `T` must be the plain C struct that `flavor` fills in.
unsafe fn pid_info<T>(pid: i32, flavor: i32) -> io::Result<T> {
    let mut info = MaybeUninit::<T>::zeroed();
    let size = size_of::<T>() as i32;
    // SAFETY: the buffer has the size that is passed.
    if unsafe { libc::proc_pidinfo(pid, flavor, 0, info.as_mut_ptr().cast(), size) } != size {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the kernel has filled all of it.
    Ok(unsafe { info.assume_init() })
}

pub fn entry(pid: i32) -> io::Result<Option<Entry>> {
    // SAFETY: this flavor fills a proc_bsdinfo.
    let info: libc::proc_bsdinfo = match unsafe { pid_info(pid, libc::PROC_PIDTBSDINFO) } {
        Ok(info) => info,
        // EPERM: the pid now belongs to another user, so it is none of crank's.
        Err(error) if matches!(error.raw_os_error(), Some(libc::ESRCH | libc::EPERM)) => return Ok(None),
        Err(error) => return Err(error),
    };
    // SAFETY: this flavor fills a proc_taskinfo.
    let task: Option<libc::proc_taskinfo> = unsafe { pid_info(pid, libc::PROC_PIDTASKINFO) }.ok();
    // Mach time units: nanoseconds on Intel, 125/3 of one on Apple silicon.
    let units_per_ms = if cfg!(target_arch = "aarch64") { 24_000 } else { 1_000_000 };
    Ok(Some(Entry {
        pid,
        parent: info.pbi_ppid as i32,
        started: info.pbi_start_tvsec * 1_000_000 + info.pbi_start_tvusec,
        zombie: info.pbi_status == libc::SZOMB,
        cpu: task.map_or(0, |task| (task.pti_total_user + task.pti_total_system) / units_per_ms),
    }))
}

pub fn pids() -> io::Result<Vec<i32>> {
    const ROOM_FOR_NEW: usize = 256;
    let counted = |count: i32| usize::try_from(count).map_err(|_| io::Error::last_os_error());
    // SAFETY: a null buffer asks only for the count.
    let mut pids =
        vec![0_i32; counted(unsafe { libc::proc_listallpids(ptr::null_mut(), 0) })? + ROOM_FOR_NEW];
    // SAFETY: the buffer has the size that is passed.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as i32) };
    pids.truncate(counted(count)?);
    Ok(pids)
}

/// The NUL-separated arguments and environment that one of the user's own processes started with.
pub fn environment(pid: i32) -> Option<Vec<u8>> {
    const ARG_MAX: usize = 1 << 20;
    let mut name = [libc::CTL_KERN, libc::KERN_PROCARGS2, pid];
    let mut bytes = vec![0_u8; ARG_MAX];
    let mut length = bytes.len();
    // SAFETY: both buffers have the lengths that are passed.
    let result = unsafe {
        libc::sysctl(name.as_mut_ptr(), 3, bytes.as_mut_ptr().cast(), &mut length, ptr::null_mut(), 0)
    };
    bytes.truncate(length);
    (result == 0).then_some(bytes)
}

fn c_text(text: &[libc::c_char]) -> String {
    let bytes: Vec<u8> = text.iter().map(|&byte| byte as u8).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

pub fn program(pid: i32) -> Option<String> {
    // SAFETY: this flavor fills a proc_bsdinfo.
    let info: libc::proc_bsdinfo = unsafe { pid_info(pid, libc::PROC_PIDTBSDINFO) }.ok()?;
    Some(c_text(&info.pbi_comm))
}

pub fn folder(pid: i32) -> Option<std::path::PathBuf> {
    // SAFETY: this flavor fills a proc_vnodepathinfo.
    let info: libc::proc_vnodepathinfo = unsafe { pid_info(pid, libc::PROC_PIDVNODEPATHINFO) }.ok()?;
    Some(c_text(info.pvi_cdir.vip_path.as_flattened()).into())
}

/// macOS has no subreaper: orphans are found by their mark alone.
pub fn adopt_orphans() -> bool {
    false
}

pub fn scratch_file() -> io::Result<fs::File> {
    tempfile::tempfile()
}

/// Here every command is forked.
pub fn start_without_fork(_: &std::process::Command, _: [&fs::File; 3]) -> Option<rustix::process::Pid> {
    None
}
