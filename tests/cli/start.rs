//! Settings, runtime and models are checked before anything else happens.

use std::fs;
use std::process::Command;

use tempfile::TempDir;
use threadsift::model::runtime;

use crate::support::{fail, file_of, set, succeed, threadsift};

#[test]
fn later_sources_of_settings_win() {
    let file = file_of("\u{feff}[window]\r\nk = 2\r\n[alerts]\r\nthreshold = '0.25'\r\n");
    let mut check = threadsift();
    check.arg("check").arg("--config").arg(file.path());
    assert!(succeed(&mut check).contains("k 2, threshold 0.25"));
    assert!(succeed(check.env("THREADSIFT_WINDOW__K", "3")).contains("k 3, threshold 0.25"));
    assert!(succeed(check.args(set(&["window.k=4"]))).contains("k 4, threshold 0.25"));
}

#[test]
fn a_bad_setting_says_what_to_do() {
    for (setting, advice) in [
        ("alerts.treshold=0.5", "nearest known one is `alerts.threshold`"),
        ("kafka.max_age=1h", "nearest known one is `alerts.max_age`"),
        ("kafka.propertys.sasl.username=a", "`kafka.properties.sasl.username`"),
        ("alerts.threshold=50", "from 0 to 1"),
        ("summary.interval=60", "a number and a unit"),
        ("summary.min_words=300", "above `summary.max_words`"),
        ("kafka.topics.alerts=forum.posts", "a name of its own"),
        ("kafka.properties.enable.auto.commit=true", "guarantees depend on it"),
        ("kafka.properties.sasl.pasword=SECRET", "`kafka.properties.sasl.pasword`"),
        ("kafka.properties.acks=1", "`acks` must be"),
        ("window.k", "section.key=value"),
    ] {
        let message =
            fail(threadsift().arg("check").args(set(&["kafka.brokers=127.0.0.1:1", setting])));
        assert!(message.contains(advice) && !message.contains("SECRET"), "{setting}: {message}");
    }
    assert!(fail(threadsift().arg("check").env("THREADSIFT_WINDOW_K", "3")).contains("`window.k`"));
}

#[test]
fn the_variables_of_a_kubernetes_service_are_no_settings() {
    let injected = ["THREADSIFT_SERVICE_HOST", "THREADSIFT_PORT", "THREADSIFT_PORT_8470_TCP_ADDR"];
    let report = succeed(threadsift().arg("check").envs(injected.map(|name| (name, "tcp://x:1"))));
    assert!(report.contains("settings     ok"), "{report}");
    assert!(fail(threadsift().arg("check").env("THREADSIFT_PORT", "9000")).contains("`port`"));
}

#[test]
fn a_broken_settings_file_is_located_but_not_quoted() {
    let file = file_of("[kafka.properties]\n'sasl.password' = SECRET\n");
    let message = fail(threadsift().arg("check").arg("--config").arg(file.path()));
    assert!(message.contains("line 2") && !message.contains("SECRET"), "{message}");
}

/// Both `check` and `run` refuse the setting, and say `advice`.
#[track_caller]
fn refused(setting: &str, advice: &str) {
    let data_dir = TempDir::new().unwrap();
    for verb in ["check", "run"] {
        let mut command = threadsift();
        command.arg(verb).env("THREADSIFT_DATA_DIR", data_dir.path());
        let message = fail(command.args(set(&["http.listen=127.0.0.1:0", setting])));
        assert!(message.contains(advice), "{message}");
    }
}

#[test]
fn a_missing_broken_or_old_runtime_stops_the_start() {
    let directory = TempDir::new().unwrap();
    let library = directory.path().join("libonnxruntime.so");
    let setting = format!("model.runtime={}", library.display());
    refused(&setting, "threadsift setup");

    fs::write(&library, "not a library").unwrap();
    refused(&setting, "threadsift setup");

    let old = file_of(
        r#"static const char *version(void) { return "1.10.0"; }
           static void *base[] = {0, (void *)version};
           void *OrtGetApiBase(void) { return base; }"#,
    );
    succeed(
        Command::new("cc").args(["-shared", "-fPIC", "-xc", "-o"]).arg(&library).arg(old.path()),
    );
    refused(&setting, "1.10.0");
}

#[test]
fn a_bad_model_stops_the_start() {
    let models = concat!(env!("CARGO_MANIFEST_DIR"), "/models");
    refused(&format!("model.helpfulness={models}/summary"), "this is a summary model");

    let directory = TempDir::new().unwrap();
    let setting = format!("model.helpfulness={}", directory.path().display());
    refused(&setting, "manifest.json");

    for file in ["manifest.json", "tokenizer.json", "encoder.onnx"] {
        fs::copy(format!("{models}/helpfulness/{file}"), directory.path().join(file)).unwrap();
    }
    fs::write(directory.path().join("head.onnx"), "not a graph").unwrap();
    refused(&setting, "head.onnx");
    fs::copy(format!("{models}/summary/head.onnx"), directory.path().join("head.onnx")).unwrap();
    refused(&setting, "head.onnx");
}

#[test]
fn onnx_runtime_keeps_no_telemetry() {
    let home = TempDir::new().unwrap();
    let mut check = threadsift();
    check.arg("check").env("THREADSIFT_MODEL__RUNTIME", runtime::default_library().unwrap());
    check
        .env("HOME", home.path())
        .env_remove("XDG_CACHE_HOME")
        .env_remove(runtime::TELEMETRY_SWITCH);
    succeed(&mut check);
    assert_eq!(fs::read_dir(home.path()).unwrap().count(), 0);
}

#[test]
fn the_built_in_models_stay_small() {
    let files = ["helpfulness", "summary"].into_iter().flat_map(|model| {
        fs::read_dir(format!("{}/models/{model}", env!("CARGO_MANIFEST_DIR"))).unwrap()
    });
    let bytes: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!(bytes <= 15_000_000, "{bytes}");
}
