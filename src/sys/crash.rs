//! Provides crash points, with which tests prove that any step may be interrupted.

/// With the `crash-points` feature, aborts the process if `CRANK_CRASH_AT` names this point.
#[inline]
pub fn point(name: &str) {
    if cfg!(feature = "crash-points") && std::env::var_os("CRANK_CRASH_AT").is_some_and(|at| at == name) {
        std::process::abort();
    }
}
