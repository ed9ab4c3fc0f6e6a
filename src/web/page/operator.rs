//! The operator's pages.

use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::extract::{Query, State};
use axum::response::Redirect;
use serde::Deserialize;

use super::session::Submitted;
use super::{Page, Session, render};
use crate::notify::store::subscribers;
use crate::web::api::Report;
use crate::web::{App, Problem};

const SUBSCRIBERS_SHOWN: u32 = 100;

#[derive(Template)]
#[template(path = "page/status.html")]
struct Status {
    session: Session,
    report: Report,
    alert_rate: Chart,
    scores: Chart,
}

#[derive(Template)]
#[template(path = "page/chart.html")]
struct Chart {
    bars: Vec<(String, u64)>,
    ends: [&'static str; 2],
}

#[derive(Template)]
#[template(path = "page/subscribers.html")]
struct Subscribers {
    session: Session,
    ids: Vec<String>,
    has_more: bool,
}

#[derive(Template)]
#[template(source = "/subscribers/{{ self.0|urlencode_strict }}", ext = "txt")]
struct SettingsPath<'a>(&'a str);

#[derive(Deserialize)]
pub(super) struct Choice {
    #[serde(default)]
    id: String,
}

pub(super) async fn status(State(app): State<Arc<App>>, session: Session) -> Page {
    session.viewer.require_operator()?;
    let report = Report::of(&app).await?;
    let hours = (0..24).rev().zip(&report.overview.alerts_per_hour);
    let hours = hours.map(|(ago, &count)| (format!("{ago} to {} h ago", ago + 1), count.into()));
    let tenths = (0..).zip(report.score_spread).map(|(tenth, count): (u8, _)| {
        (format!("{:.1} to {:.1}", f32::from(tenth) / 10.0, f32::from(tenth + 1) / 10.0), count)
    });
    let alert_rate = Chart { bars: hours.collect(), ends: ["24 h ago", "now"] };
    let scores = Chart { bars: tenths.collect(), ends: ["0", "1"] };
    render(&Status { session, report, alert_rate, scores })
}

/// Those whose id sorts after the given one.
pub(super) async fn subscribers(
    State(app): State<Arc<App>>,
    session: Session,
    Query(Choice { id }): Query<Choice>,
) -> Page {
    session.viewer.require_operator()?;
    let store = &app.notifier()?.store;
    let ids = store.read(move |db| subscribers::list(db, &id, SUBSCRIBERS_SHOWN)).await?;
    render(&Subscribers { session, has_more: ids.len() == SUBSCRIBERS_SHOWN as usize, ids })
}

pub(super) async fn open_subscriber(
    State(app): State<Arc<App>>,
    Submitted(session, Choice { id }): Submitted<Choice>,
) -> Result<Redirect, Problem> {
    session.viewer.require_operator()?;
    Ok(Redirect::to(&SettingsPath(&app.enrol(id.trim()).await?.id).to_string()))
}

impl Status {
    fn span(seconds: &f64) -> String {
        if *seconds < 100.0 {
            return format!("{seconds:.1} s");
        }
        humantime::format_duration(Duration::from_mins((seconds / 60.0).round() as u64)).to_string()
    }
}

impl Chart {
    fn peak(&self) -> u64 {
        self.bars.iter().map(|(_, count)| *count).max().unwrap_or(0)
    }

    /// From 0 to 100.
    fn height(&self, count: &u64) -> u64 {
        (count * 100).div_ceil(self.peak().max(1))
    }
}
