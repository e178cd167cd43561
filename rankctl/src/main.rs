//! The `rankctl` program.

fn main() -> std::process::ExitCode {
    rankctl::run(std::env::args_os())
}
