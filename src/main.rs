use std::process::ExitCode;

// Parsing allocates on every core at once, where the system allocator is the bottleneck.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    prunewise::run_command_line()
}
