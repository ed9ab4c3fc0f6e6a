//! Merges the sources of settings into one map of dotted keys, and reads typed values from it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use config::{Environment, File, FileFormat, Source, Value, ValueKind};

const DEFAULTS: &str = include_str!("../../config/threadsift.toml");

const ENVIRONMENT: &str = "a THREADSIFT_ variable";

struct Setting {
    text: String,
    origin: String,
}

#[derive(Default)]
pub struct Layers {
    settings: BTreeMap<String, Setting>,
    /// The keys that were asked for. Any other is a mistake.
    known: Vec<&'static str>,
}

impl Layers {
    pub fn defaults() -> Self {
        let mut layers = Self::default();
        layers
            .add(&File::from_str(DEFAULTS, FileFormat::Toml), "the defaults")
            .expect("the default file is valid");
        layers
    }

    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        let origin = path.display().to_string();
        let toml =
            std::fs::read_to_string(path).with_context(|| format!("cannot read {origin}"))?;
        self.add(&File::from_str(toml.trim_start_matches('\u{feff}'), FileFormat::Toml), &origin)
    }

    pub fn add_environment(&mut self) -> Result<()> {
        let variables =
            Environment::with_prefix("THREADSIFT").prefix_separator("_").separator("__");
        self.add(&variables, ENVIRONMENT)?;
        self.settings.retain(|key, setting| !setting.is_from_kubernetes(key));
        Ok(())
    }

    /// Adds one `section.key=value`.
    pub fn add_assignment(&mut self, assignment: &str) -> Result<()> {
        let (key, value) = assignment.split_once('=').context("--set takes section.key=value")?;
        self.flatten(key.trim().to_owned(), value.into(), "--set");
        Ok(())
    }

    fn add(&mut self, source: &dyn Source, origin: &str) -> Result<()> {
        let table = source.collect().map_err(|error| {
            // The parser quotes the line, which may hold a password.
            let message = error.to_string();
            let unquoted: Vec<_> = message.lines().filter(|line| !line.contains(" |")).collect();
            anyhow!("{origin}: {}", unquoted.join(": "))
        })?;
        for (key, value) in table {
            self.flatten(key, value, origin);
        }
        Ok(())
    }

    fn flatten(&mut self, key: String, value: Value, origin: &str) {
        let text = match value.kind {
            ValueKind::Table(table) => {
                for (inner, value) in table {
                    self.flatten(format!("{key}.{inner}"), value, origin);
                }
                return;
            }
            ValueKind::Array(items) => {
                items.iter().map(Value::to_string).collect::<Vec<_>>().join(",")
            }
            scalar => scalar.to_string(),
        };
        self.settings.insert(key, Setting { text, origin: origin.to_owned() });
    }

    /// An empty value counts as unset.
    pub fn optional<T, E: Display>(
        &mut self,
        key: &'static str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        self.known.push(key);
        let setting = self.settings.remove(key).filter(|setting| !setting.text.trim().is_empty());
        setting.map(|setting| setting.parse(key, |text| parse(text.trim()))).transpose()
    }

    pub fn required<T, E: Display>(
        &mut self,
        key: &'static str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<T> {
        self.optional(key, parse)?.with_context(|| format!("`{key}` must not be empty"))
    }

    /// Every key under `prefix`, which ends in a dot, by the rest of its name.
    pub fn table<T, E: Display>(
        &mut self,
        prefix: &'static str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<BTreeMap<String, T>> {
        self.known.push(prefix);
        (self.settings.extract_if(.., |key, _| key.starts_with(prefix)))
            .filter(|(_, setting)| !setting.text.is_empty())
            .map(|(key, setting)| {
                Ok((key[prefix.len()..].to_owned(), setting.parse(&key, &parse)?))
            })
            .collect()
    }

    pub fn reject_unknown_keys(self) -> Result<()> {
        let Some((key, setting)) = self.settings.first_key_value() else { return Ok(()) };
        let last_part = |key: &'_ str| key.rsplit('.').next().map(str::to_owned);
        let candidates = self.known.iter().map(|known| match known.strip_suffix('.') {
            Some(_) => format!("{known}{}", key.splitn(3, '.').last().unwrap_or_default()),
            None => (*known).to_owned(),
        });
        // After a typo, a right name in the wrong section is the likeliest slip.
        let nearest = candidates.zip(&self.known).min_by_key(|(candidate, known)| {
            let distance = strsim::damerau_levenshtein(key, candidate);
            (distance > 2, last_part(known) != last_part(key), distance)
        });
        let nearest = nearest.map(|(candidate, _)| candidate).unwrap_or_default();
        bail!("unknown setting `{key}` in {}; the nearest known one is `{nearest}`", setting.origin)
    }
}

impl Setting {
    /// It sets such variables for a Service named `threadsift`.
    fn is_from_kubernetes(&self, key: &str) -> bool {
        let is_link = key == "port" && self.text.contains("://");
        self.origin == ENVIRONMENT
            && (is_link || key.starts_with("service_") || key.starts_with("port_"))
    }

    fn parse<T, E: Display>(&self, key: &str, parse: impl Fn(&str) -> Result<T, E>) -> Result<T> {
        parse(&self.text)
            .map_err(|error| anyhow!("bad setting `{key}` in {}: {error}", self.origin))
    }
}
