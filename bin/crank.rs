fn main() -> std::process::ExitCode {
    crank::sys::logging::init();
    crank::sys::console::report(crank::cli::crank())
}
