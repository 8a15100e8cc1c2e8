fn main() -> std::process::ExitCode {
    crank::sys::logging::init();
    crank::sys::console::report(crank::cli::alert::crank_alert())
}
