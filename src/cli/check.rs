//! `threadsift check`.

use std::io::{Write, stdout};

use anyhow::{Context, Result, ensure};

use crate::discourse;
use crate::log::kafka::Kafka;
use crate::models::{load_engine, runtime_library};
use crate::notify::Transports;
use crate::settings::{Misconfigured, Settings};

#[derive(clap::Args)]
pub struct Args {
    /// Also try the broker, the Kafka topics, the mail server and the forum. Changes nothing
    #[arg(long)]
    online: bool,
}

const MAIL_ADVICE: &str = "cannot use the mail server; check `mail.host`, `mail.port`, \
                           `mail.security` and the login";

pub fn run(Args { online }: Args, settings: &Settings) -> Result<()> {
    let (kafka, transports) = check_offline(settings).map_err(Misconfigured)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let mut trials = Trials { online, failures: Vec::new() };
    trials.run("kafka", kafka, "`run` uses its embedded log", |kafka| kafka.check())?;
    trials.run("mail", settings.notify.mail.as_ref(), "no e-mail is sent", |_| {
        runtime.block_on(transports.try_mail_server()).context(MAIL_ADVICE)?;
        Ok("ok".to_owned())
    })?;
    trials.run("discourse", settings.discourse.url.clone(), "no forum is asked", |site| {
        runtime.block_on(discourse::check(site, &settings.discourse))
    })?;
    ensure!(trials.failures.is_empty(), trials.failures.join("\n"));
    Ok(())
}

/// Each service is tried whatever became of the last, so that one run shows all there is to mend.
struct Trials {
    online: bool,
    failures: Vec<String>,
}

impl Trials {
    fn run<T>(
        &mut self,
        name: &str,
        service: Option<T>,
        without: &str,
        attempt: impl FnOnce(T) -> Result<String>,
    ) -> Result<()> {
        let finding = match service {
            None => format!("not set, so {without}"),
            Some(_) if !self.online => "not tried; add --online".to_owned(),
            Some(service) => attempt(service).unwrap_or_else(|error| {
                self.failures.push(format!("{name}: {error:#}"));
                "FAILED".to_owned()
            }),
        };
        Ok(writeln!(stdout(), "{name:<12} {finding}")?)
    }
}

fn check_offline(settings: &Settings) -> Result<(Option<Kafka>, Transports)> {
    let kafka = settings.kafka.brokers.as_ref().map(|_| Kafka::new(settings)).transpose()?;
    let transports = Transports::new(settings.notify.mail.as_ref())?;
    writeln!(stdout(), "settings     ok")?;
    let mut engine = load_engine(settings)?;
    writeln!(stdout(), "runtime      {}", runtime_library(&settings.model)?.display())?;
    let k = engine.k();
    let threshold = settings.alerts.threshold.unwrap_or(engine.scorer().threshold());
    writeln!(stdout(), "helpfulness  {}, k {k}, threshold {threshold}", engine.scorer().id())?;
    writeln!(stdout(), "summary      {}", engine.summary_model().unwrap_or("off"))?;
    Ok((kafka, transports))
}
