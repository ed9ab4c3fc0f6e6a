//! `threadsift check`.

use anyhow::Result;

use crate::log::kafka::Kafka;
use crate::models::{load_engine, runtime_library};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Args {
    /// Also try the broker and its topics. Changes nothing
    #[arg(long)]
    online: bool,
}

pub fn run(Args { online }: Args, settings: &Settings) -> Result<()> {
    let kafka = settings.kafka.brokers.as_ref().map(|_| Kafka::new(settings)).transpose()?;
    println!("settings     ok");
    let mut engine = load_engine(settings)?;
    println!("runtime      {}", runtime_library(&settings.model)?.display());
    let k = engine.k();
    let threshold = settings.alerts.threshold.unwrap_or(engine.scorer().threshold());
    println!("helpfulness  {}, k {k}, threshold {threshold}", engine.scorer().id());
    println!("summary      {}", engine.summary_model().unwrap_or("off"));
    match kafka {
        Some(kafka) if online => {
            println!("kafka        {}", kafka.check()?)
        }
        Some(_) => println!("kafka        not tried; add --online"),
        None => println!("kafka        not set, so `run` uses its embedded log"),
    }
    Ok(())
}
