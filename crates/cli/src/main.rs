//! The `lanefold` program.

fn main() -> std::process::ExitCode {
    lanefold_cli::main()
}
