//! `threadsift manual`.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Args {
    /// Usually /usr/local/share or ~/.local/share
    directory: PathBuf,
}

/// Each file goes where its reader looks for it under a `share` directory.
pub fn run(Args { directory }: &Args, mut command: Command) -> Result<()> {
    let create = |name: &str| {
        let path = directory.join(name);
        let created = fs::create_dir_all(&path);
        created.with_context(|| format!("cannot create {}", path.display())).map(|()| path)
    };
    clap_mangen::generate_to(command.clone(), create("man/man1")?)?;
    for (shell, place) in [
        (Shell::Bash, "bash-completion/completions"),
        (Shell::Zsh, "zsh/vendor-completions"),
        (Shell::Fish, "fish/vendor_completions.d"),
    ] {
        clap_complete::generate_to(shell, &mut command, "threadsift", create(place)?)?;
    }
    Ok(())
}
