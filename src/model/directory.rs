//! The four files of a model directory.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::Xxh3;

const FORMAT: u32 = 1;

pub struct ModelFiles {
    pub manifest: Cow<'static, [u8]>,
    pub tokenizer: Cow<'static, [u8]>,
    pub encoder: Cow<'static, [u8]>,
    pub head: Cow<'static, [u8]>,
}

/// The fields that every manifest has.
#[derive(Deserialize)]
struct Header {
    format: u32,
    task: String,
    name: String,
}

impl ModelFiles {
    pub fn read(directory: &Path) -> Result<Self> {
        let read = |name: &str| {
            let path = directory.join(name);
            std::fs::read(&path)
                .map(Cow::Owned)
                .with_context(|| format!("cannot read {}", path.display()))
        };
        Ok(Self {
            manifest: read("manifest.json")?,
            tokenizer: read("tokenizer.json")?,
            encoder: read("encoder.onnx")?,
            head: read("head.onnx")?,
        })
    }

    /// The model's id, as records carry it, and its manifest, which must be for `task`.
    pub fn manifest<M: DeserializeOwned>(&self, task: &str) -> Result<(String, M)> {
        let header: Header = self.parse_manifest()?;
        ensure!(
            header.format == FORMAT,
            "manifest.json has format {}, and this version reads format {FORMAT}",
            header.format
        );
        ensure!(header.task == task, "this is a {} model, not a {task} model", header.task);
        let mut fingerprint = Xxh3::new();
        fingerprint.update(&self.encoder);
        fingerprint.update(&self.head);
        Ok((format!("{}-{:08x}", header.name, fingerprint.digest() >> 32), self.parse_manifest()?))
    }

    fn parse_manifest<M: DeserializeOwned>(&self) -> Result<M> {
        serde_json::from_slice(&self.manifest).context("manifest.json is not valid")
    }
}
