//! Where settings come from, kept so that a running daemon can read them again.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Layers, Settings};

/// A failure that only a change of settings can mend, so that starting again is of no use.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Misconfigured(pub anyhow::Error);

#[derive(Debug, Clone, Default, clap::Args)]
pub struct Sources {
    /// A TOML file of settings
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// One setting, which wins over the file and the environment. May be repeated
    #[arg(long, global = true, value_name = "SECTION.KEY=VALUE")]
    pub set: Vec<String>,
}

impl Sources {
    pub fn read(&self) -> Result<Settings> {
        let mut layers = Layers::defaults();
        for file in self.config.iter().chain(&self.secrets()) {
            layers.add_file(file)?;
        }
        layers.add_environment()?;
        for assignment in &self.set {
            layers.add_assignment(assignment)?;
        }
        Settings::read(layers)
    }

    /// The file that systemd passes as a credential. Outside the service its original is read, by
    /// those who may, so that `check` and `import` see what the daemon sees.
    fn secrets(&self) -> Option<PathBuf> {
        let credentials = std::env::var_os("CREDENTIALS_DIRECTORY");
        let credential = credentials.map(|directory| Path::new(&directory).join("secrets.toml"));
        let original = self.config.as_ref().map(|file| file.with_extension("secrets.toml"));
        credential.filter(|file| file.exists()).or(original.filter(|file| File::open(file).is_ok()))
    }
}
