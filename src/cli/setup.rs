//! `threadsift setup`.

use std::path::Path;

use anyhow::Result;

use crate::model::{Runtime, runtime};
use crate::models::runtime_library;
use crate::settings::Settings;

pub fn run(settings: &Settings) -> Result<()> {
    let library = runtime_library(&settings.model)?;
    if Runtime::load(&library).is_err() {
        install(&library)?;
    }
    println!("ONNX Runtime is installed at {}", library.display());
    Ok(())
}

pub fn install(library: &Path) -> Result<()> {
    eprintln!("Fetching ONNX Runtime {}", runtime::VERSION);
    runtime::install(library)
}
