//! Finds, installs and loads the ONNX Runtime library.

use std::env::consts::{ARCH, DLL_SUFFIX, OS};
use std::fs::{self, File};
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, anyhow, bail, ensure};
use directories::ProjectDirs;
use ort::environment::Environment;
use sha2::{Digest, Sha256};
use zip::ZipArchive;

pub const VERSION: &str = "1.31.1";

/// Unless this variable is 1, ONNX Runtime makes up a device id and reports to Microsoft, whatever
/// its API is told. Only a program's `main` can set it safely.
pub const TELEMETRY_SWITCH: &str = "ORT_DISABLE_TELEMETRY";

/// Microsoft's wheel for this platform: its tag and its SHA-256.
fn wheel() -> Result<(&'static str, &'static str)> {
    Ok(match (OS, ARCH) {
        ("linux", "x86_64") => (
            "manylinux_2_28_x86_64",
            "1f3dea47f2f0e5117c2404cea7d21fd253ae7836a3bf167a501cdfbb2600d536",
        ),
        ("linux", "aarch64") => (
            "manylinux_2_28_aarch64",
            "0b9a492176886992e0e875f06bc0367e333f5fff11711a2d642e18b02f3009cc",
        ),
        ("macos", "aarch64") => (
            "macosx_14_0_arm64",
            "96dd2564b10ea7153ad9c207e7cd8e5917cb3ba521e0e0a62ac03486fdc8d56c",
        ),
        _ => bail!("no ONNX Runtime is known for {OS} on {ARCH}; set `model.runtime` to your own"),
    })
}

#[derive(Clone)]
pub struct Runtime(Environment);

impl Runtime {
    /// A process can hold only one runtime, so later calls get the first that loaded.
    pub fn load(library: &Path) -> Result<Self> {
        static LOADED: Mutex<Option<Runtime>> = Mutex::new(None);
        let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
        let runtime = loaded.clone().map_or_else(|| Self::open(library), Ok)?;
        Ok(loaded.insert(runtime).clone())
    }

    fn open(library: &Path) -> Result<Self> {
        ensure!(
            std::env::var_os(TELEMETRY_SWITCH).is_some(),
            "set {TELEMETRY_SWITCH}=1 before loading ONNX Runtime, or it reports to Microsoft"
        );
        let advice = "run `threadsift setup` to install it, or set `model.runtime` to the library";
        ensure!(library.is_file(), "ONNX Runtime is not at {}: {advice}", library.display());
        let builder = ort::init_from(std::path::absolute(library)?)
            .map_err(|error| anyhow!("ONNX Runtime does not load ({error}): {advice}"))?;
        Ok(Self(builder.with_name("threadsift").with_telemetry(false).build()?))
    }

    pub(super) fn environment(&self) -> &Environment {
        &self.0
    }
}

/// Unless `model.runtime` is set: the library that came in a package with this binary, or else
/// where `setup` puts it.
pub fn default_library() -> Result<PathBuf> {
    let name = format!("libonnxruntime{DLL_SUFFIX}");
    let binary = std::env::current_exe().unwrap_or_default();
    let packaged =
        binary.ancestors().nth(2).map(|prefix| prefix.join("lib/threadsift").join(&name));
    if let Some(library) = packaged.filter(|library| library.is_file()) {
        return Ok(library);
    }
    let directories = ProjectDirs::from("", "", "threadsift")
        .context("this user has no home directory; set `model.runtime` to the library's path")?;
    let directory = directories.data_dir().join(format!("onnxruntime-{VERSION}"));
    Ok(directory.join(name))
}

/// Installs the library, with its licence beside it. pip fetches it, so that a site's mirror,
/// proxy and certificates apply.
pub fn install(library: &Path) -> Result<()> {
    let library = std::path::absolute(library)?;
    let directory = library.parent().context("`model.runtime` must name a file")?;
    let scratch = fs::create_dir_all(directory)
        .and_then(|()| tempfile::tempdir_in(directory))
        .with_context(|| format!("cannot write to {}", directory.display()))?;
    let mut archive = ZipArchive::new(Cursor::new(download(scratch.path())?))?;
    let packed_library = match OS {
        "macos" => format!("capi/libonnxruntime.{VERSION}.dylib"),
        _ => format!("capi/libonnxruntime.so.{VERSION}"),
    };
    for (packed, target) in [
        ("LICENSE", directory.join("onnxruntime-LICENSE")),
        ("ThirdPartyNotices.txt", directory.join("onnxruntime-ThirdPartyNotices.txt")),
        (&packed_library, library.clone()),
    ] {
        // Renamed into place, so that no process ever loads half a library.
        let partial = scratch.path().join("partial");
        io::copy(
            &mut archive.by_name(&format!("onnxruntime/{packed}"))?,
            &mut File::create(&partial)?,
        )?;
        fs::rename(&partial, &target)
            .with_context(|| format!("cannot write {}", target.display()))?;
    }
    Ok(())
}

fn download(directory: &Path) -> Result<Vec<u8>> {
    let (platform, sha256) = wheel()?;
    let status = Command::new("python3")
        .args(["-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--no-deps"])
        .args(["--only-binary=:all:", "--python-version=3.12", "--platform", platform, "--dest"])
        .arg(directory)
        .arg(format!("onnxruntime=={VERSION}"))
        .stdout(Stdio::null())
        .status()
        .context("cannot run python3: install Python 3 with pip, which fetches ONNX Runtime")?;
    ensure!(status.success(), "pip could not fetch ONNX Runtime {VERSION}; its message is above");
    let wheel =
        fs::read(directory.join(format!("onnxruntime-{VERSION}-cp312-cp312-{platform}.whl")))?;
    let digest: String = Sha256::digest(&wheel).iter().map(|byte| format!("{byte:02x}")).collect();
    ensure!(digest == sha256, "the download is not Microsoft's build: its SHA-256 is {digest}");
    Ok(wheel)
}
