fn main() -> std::process::ExitCode {
    crank::sys::logging::init();
    crank::error::report(crank::cli::claim::crank_claim())
}
