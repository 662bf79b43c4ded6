//! The `lanefold` program.

// The system's allocator takes a fifth of a run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    env_logger::init_from_env("LANEFOLD_LOG");
    lanefold_cli::main()
}
