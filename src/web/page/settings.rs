//! A subscriber's follows, channels and preferences, for them and for the operator.

use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Html;
use secrecy::ExposeSecret;
use serde::Deserialize;

use super::forms::{ChannelForm, FollowForm, PreferencesForm, filled};
use super::session::Submitted;
use super::{Page, Session, render, sentence};
use crate::notify::{Status, Subscriber, Topics, Trial};
use crate::web::auth::Viewer;
use crate::web::{App, Problem};

#[derive(Template)]
#[template(path = "page/settings.html")]
struct SettingsPage {
    session: Session,
    subscriber: Subscriber,
    topics: Topics,
    sends_mail: bool,
    usual_cap: usize,
    /// What came of the form that was just sent.
    notices: Vec<String>,
    failed: bool,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub(super) enum Action {
    Follow(FollowForm),
    Unfollow { target: String },
    AddChannel(ChannelForm),
    RemoveChannel { channel: String },
    TestChannel { channel: String },
    Prefer(PreferencesForm),
    Revoke,
    Link,
    Why { post_id: String, thread_id: String },
}

pub(super) async fn show(
    State(app): State<Arc<App>>,
    session: Session,
    Path(id): Path<String>,
) -> Page {
    page(&app, session, &id, Vec::new(), false).await
}

pub(super) async fn change(
    State(app): State<Arc<App>>,
    Path(id): Path<String>,
    Submitted(session, action): Submitted<Action>,
) -> Result<(StatusCode, Html<String>), Problem> {
    let (status, notices) = match perform(&app, &session.viewer, &id, action).await {
        Ok(notices) => (StatusCode::OK, notices),
        Err(problem) if problem.status == StatusCode::UNAUTHORIZED => return Err(problem),
        Err(problem) => (problem.status, vec![sentence(&problem.message)]),
    };
    Ok((status, page(&app, session, &id, notices, status != StatusCode::OK).await?))
}

async fn page(app: &App, session: Session, id: &str, notices: Vec<String>, failed: bool) -> Page {
    let (subscriber, policy) =
        (app.subscriber(&session.viewer, id).await?, &app.notifier()?.policy);
    let topics = subscriber.preferences.topics(policy).clone();
    let (sends_mail, usual_cap) = (policy.notify.mail.is_some(), policy.notify.hourly_cap);
    render(&SettingsPage { session, subscriber, topics, sends_mail, usual_cap, notices, failed })
}

async fn perform(
    app: &App,
    viewer: &Viewer,
    id: &str,
    action: Action,
) -> Result<Vec<String>, Problem> {
    let current = app.subscriber(viewer, id).await?;
    let change: Box<dyn FnOnce(&mut Subscriber) + Send> = match action {
        Action::Follow(form) => {
            let follow = form.read()?;
            Box::new(|subscriber| subscriber.follow(follow))
        }
        Action::Unfollow { target } => Box::new(move |subscriber| subscriber.unfollow(&target)),
        Action::AddChannel(form) => {
            let channel = form.read()?;
            Box::new(|subscriber| subscriber.add_channel(channel))
        }
        Action::RemoveChannel { channel } => Box::new(move |subscriber| {
            subscriber.channels.retain(|old| old.id.to_string() != channel)
        }),
        Action::Prefer(form) => {
            let preferences = form.read()?;
            Box::new(|subscriber| subscriber.preferences = preferences)
        }
        Action::TestChannel { channel } => {
            let mut channels = current.channels;
            channels.retain(|candidate| candidate.id.to_string() == channel);
            return Ok(app.try_channels(viewer, &channels).await?.iter().map(describe).collect());
        }
        Action::Revoke => {
            app.revoke_links(viewer, id).await?;
            return match viewer.subscriber() {
                Some(_) => Err(Problem::new(StatusCode::UNAUTHORIZED, "signed out")),
                None => Ok(vec!["Every link, session and feed address is revoked.".to_owned()]),
            };
        }
        Action::Link => {
            viewer.require_operator()?;
            let links = &app.notifier()?.links;
            return Ok(vec![links.entrance(&links.personal_token(&app.enrol(id).await?))]);
        }
        Action::Why { post_id, thread_id } => {
            viewer.require_operator()?;
            let thread_id = filled(&thread_id).map(str::to_owned);
            let explanation = app.explain(id.to_owned(), post_id.trim().to_owned(), thread_id);
            return Ok(explanation.await?.reasons.iter().map(|why| sentence(why)).collect());
        }
    };
    let (saved, trials) = app.edit(viewer, id, change).await?;
    let secrets = saved.channels.iter().filter(|channel| channel.reveals_secret);
    let secrets = secrets.filter_map(|channel| channel.secret.as_ref()).map(|secret| {
        format!("Its signing secret is shown only this once: {}", secret.expose_secret())
    });
    Ok(["Saved.".to_owned()]
        .into_iter()
        .chain(secrets)
        .chain(trials.iter().map(describe))
        .collect())
}

fn describe(Trial { channel, detail, .. }: &Trial) -> String {
    sentence(&format!("{channel}: {detail}"))
}
