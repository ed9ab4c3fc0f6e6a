use std::io::Write;

/// Cleaning and scoring make many small allocations, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[expect(unsafe_code)]
fn main() {
    // SAFETY: no other thread exists yet, so nothing can be reading the environment.
    unsafe {
        std::env::set_var(threadsift::model::runtime::TELEMETRY_SWITCH, "1");
    }
    let status = threadsift::cli::main();
    let _ = std::io::stdout().flush();
    // A client may still be waiting for a broker, and would crash if OpenSSL's exit handler ran.
    // SAFETY: it takes no pointer, and everything that we write has been flushed or committed.
    unsafe { libc::_exit(status.into()) }
}
