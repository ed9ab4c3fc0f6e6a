//! The .deb and the tarball, unpacked and run with nothing else within reach.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::daemon::Daemon;
use crate::support::succeed;

#[test]
fn each_package_holds_all_that_the_demo_and_the_daemon_need() {
    let work = TempDir::new().unwrap();
    let binary = env!("CARGO_BIN_EXE_threadsift");
    let built = succeed(Command::new("deploy/package").arg(work.path()).arg(binary));
    let package = |ending| built.lines().find(|path| path.ends_with(ending)).unwrap();
    let (root, local) = (work.path().join("root"), work.path().join("local"));
    succeed(Command::new("dpkg-deb").args(["--raw-extract", package(".deb")]).arg(&root));
    fs::create_dir(&local).unwrap();
    succeed(
        Command::new("tar")
            .args(["--strip-components=1", "-xf", package(".tar.gz")])
            .current_dir(&local),
    );

    let kept = fs::read_to_string(root.join("DEBIAN/conffiles")).unwrap();
    assert!(kept.contains("/etc/threadsift/threadsift.toml\n"));
    assert_runs(&root.join("usr"), &root.join("etc/threadsift/threadsift.toml"));
    assert_runs(&local, &local.join("share/threadsift/threadsift.toml"));
}

fn assert_runs(prefix: &Path, config: &Path) {
    for file in [
        "lib/systemd/system/threadsift.service",
        "lib/systemd/system/threadsift@.service",
        "share/doc/threadsift/onnxruntime-LICENSE",
        "share/man/man1/threadsift.1.gz",
        "share/bash-completion/completions/threadsift.bash",
    ] {
        let found = prefix.join(file);
        assert!(found.is_file(), "{} is missing", found.display());
    }
    let home = TempDir::new().unwrap();
    let installed = |verb| {
        let mut command = Command::new(prefix.join("bin/threadsift"));
        command.env_clear().env("HOME", home.path()).current_dir(home.path());
        command.args([verb, "--set", "http.listen=127.0.0.1:0", "--set", "data_dir=state"]);
        command.arg("--config").arg(config);
        command
    };
    assert!(succeed(&mut installed("demo")).contains("SUMMARY"));
    Daemon::spawn(&mut installed("run")).ready().stop();
}
