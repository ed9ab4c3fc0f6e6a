//! Loads the runtime and the models that the settings name.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::engine::Engine;
use crate::helpfulness::Scorer;
use crate::model::{ModelFiles, Runtime, runtime};
use crate::settings::{ModelSettings, Settings};
use crate::summary::Summariser;

/// The files of a model under `models/`, as part of the binary.
macro_rules! built_in {
    ($model:literal) => {
        ModelFiles {
            manifest: built_in!($model, "manifest.json"),
            tokenizer: built_in!($model, "tokenizer.json"),
            encoder: built_in!($model, "encoder.onnx"),
            head: built_in!($model, "head.onnx"),
        }
    };
    ($model:literal, $file:literal) => {
        include_bytes!(concat!("../models/", $model, "/", $file)).as_slice().into()
    };
}

pub fn runtime_library(settings: &ModelSettings) -> Result<PathBuf> {
    settings.runtime.clone().map_or_else(runtime::default_library, Ok)
}

pub fn load_engine(settings: &Settings) -> Result<Engine> {
    let models = &settings.model;
    let runtime = Runtime::load(&runtime_library(models)?)?;
    let directory = models.helpfulness.as_deref();
    let scorer = load("model.helpfulness", directory, built_in!("helpfulness"), |files| {
        Scorer::load(&runtime, files)
    })?;
    let summariser = (settings.summary.enabled)
        .then(|| {
            load("model.summary", models.summary.as_deref(), built_in!("summary"), |files| {
                Summariser::load(&runtime, files)
            })
        })
        .transpose()?;
    Ok(Engine::new(scorer, summariser, settings))
}

fn load<M>(
    key: &str,
    directory: Option<&Path>,
    built_in: ModelFiles,
    build: impl FnOnce(&ModelFiles) -> Result<M>,
) -> Result<M> {
    let Some(directory) = directory else { return build(&built_in) };
    ModelFiles::read(directory).and_then(|files| build(&files)).with_context(|| {
        format!(
            "`{key}` must name a model directory, and {} is not a usable one",
            directory.display()
        )
    })
}
