//! The operator's credential: `http.admin_token`, or else a file made at the first start.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use secrecy::{ExposeSecret, SecretString};
use tempfile::NamedTempFile;
use tracing::{info, warn};

use crate::daemon::DataDir;
use crate::notify::random_secret;
use crate::settings::{Settings, WebSettings};

const FILE: &str = "admin-token";
const ADVISED_LENGTH: usize = 20;

pub(super) fn establish(settings: &WebSettings, data_dir: &DataDir) -> Result<SecretString> {
    if let Some(token) = &settings.admin_token {
        if token.expose_secret().len() < ADVISED_LENGTH {
            warn!("`http.admin_token` is short enough to guess; unset it to have one generated");
        }
        return Ok(token.clone());
    }
    let path = data_dir.path().join(FILE);
    if fs::metadata(&path).is_err_and(|error| error.kind() == ErrorKind::NotFound) {
        create(&path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    info!("the admin token is in {}", path.display());
    read(&path)
}

/// The token that a daemon with these settings uses.
pub(super) fn find(settings: &Settings) -> Result<SecretString> {
    match &settings.web.admin_token {
        Some(token) => Ok(token.clone()),
        None => read(&DataDir::locate(settings.data_dir.as_deref())?.join(FILE)).context(
            "no admin token: use the daemon's own user and settings, or set `http.admin_token`",
        ),
    }
}

fn create(path: &Path) -> Result<()> {
    // A temporary file is its owner's alone, and appears whole or not at all.
    let mut file = NamedTempFile::new_in(path.parent().context("it has no directory")?)?;
    writeln!(file, "{}", random_secret())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

fn read(path: &Path) -> Result<SecretString> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(!text.trim().is_empty(), "{} is empty; delete it to have a new one", path.display());
    Ok(text.trim().into())
}
