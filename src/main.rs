/// Cleaning and scoring make many small allocations, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    #[expect(unsafe_code)]
    // SAFETY: no other thread exists yet, so nothing can be reading the environment.
    unsafe {
        std::env::set_var(threadsift::model::runtime::TELEMETRY_SWITCH, "1");
    }
    threadsift::cli::main()
}
