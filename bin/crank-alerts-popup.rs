fn main() -> std::process::ExitCode {
    crank::sys::logging::init();
    crank::error::report(crank::cli::alerts_popup::crank_alerts_popup())
}
