fn main() -> std::process::ExitCode {
    crank::sys::logging::init();
    crank::error::report(crank::cli::alert::crank_alert())
}
