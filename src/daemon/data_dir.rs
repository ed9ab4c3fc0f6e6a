//! The directory of local state, which one process holds at a time.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use directories::ProjectDirs;

pub struct DataDir {
    path: PathBuf,
    instance: u64,
    _lock: File,
}

impl DataDir {
    /// Where it is, without opening it.
    pub fn locate(configured: Option<&Path>) -> Result<PathBuf> {
        let path = configured.map(Path::to_owned).or_else(platform_default);
        path.context("this user has no home directory; set `data_dir`")
    }

    pub fn open(configured: Option<&Path>) -> Result<Self> {
        let path = Self::locate(configured)?;
        let unusable =
            || format!("cannot use {}; set `data_dir` to a writable directory", path.display());
        create_private(&path).with_context(unusable)?;
        let file = File::options().read(true).append(true).create(true).open(path.join("instance"));
        let file = file.with_context(unusable)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another threadsift uses {}; give each its own `data_dir`", path.display())
            }
            locked => locked.with_context(unusable)?,
        }
        let instance = read_or_choose_instance(&file).with_context(unusable)?;
        Ok(Self { path, instance, _lock: file })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A directory within, which only this user can read: it will hold forum text.
    pub fn private_directory(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.path.join(name);
        create_private(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(path)
    }

    /// Adds what to do, if the error came from a store.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        if !error.is::<rusqlite::Error>() {
            return error;
        }
        error.context(format!(
            "cannot keep state in {}; free some space there or mend the disk, and start again",
            self.path.display()
        ))
    }

    /// Names this daemon across restarts, so that it can end its own unfinished transaction.
    pub fn instance(&self) -> String {
        format!("{:016x}", self.instance)
    }
}

fn platform_default() -> Option<PathBuf> {
    let directories = ProjectDirs::from("", "", "threadsift")?;
    Some(directories.state_dir().unwrap_or(directories.data_local_dir()).to_owned())
}

fn create_private(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

fn read_or_choose_instance(mut file: &File) -> io::Result<u64> {
    let stored = io::read_to_string(file).unwrap_or_default();
    if let Ok(instance) = u64::from_str_radix(stored.trim(), 16) {
        return Ok(instance);
    }
    let instance = fastrand::u64(..);
    file.set_len(0)?;
    writeln!(file, "{instance:016x}")?;
    Ok(instance)
}
