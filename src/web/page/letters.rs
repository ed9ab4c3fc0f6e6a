//! Where the links in an e-mail lead. GET only asks, because mail scanners follow links.

use std::sync::Arc;

use axum::extract::{Path, State};
use jiff::Timestamp;

use super::{Notice, Page, render};
use crate::notify::store::channels;
use crate::notify::{Channel, Purpose, Status, Token};
use crate::web::{App, Problem};

type Site = State<Arc<App>>;

pub(super) async fn ask_to_confirm(State(app): Site, Path(token): Path<String>) -> Page {
    let address = channel_of(&app, &token, Purpose::Confirm).await?.address;
    let text = &format!("Send helpful replies from the forum to {address}?");
    render(&Notice { title: "Confirm your address", text, button: Some("Confirm") })
}

pub(super) async fn confirm(State(app): Site, Path(token): Path<String>) -> Page {
    let channel = channel_of(&app, &token, Purpose::Confirm).await?;
    set_status(&app, &channel, Status::Active).await?;
    let text = &format!("Helpful replies will be sent to {}.", channel.address);
    render(&Notice { title: "Confirmed", text, button: None })
}

pub(super) async fn ask_to_unsubscribe(State(app): Site, Path(token): Path<String>) -> Page {
    let address = channel_of(&app, &token, Purpose::Unsubscribe).await?.address;
    let text = &format!("Stop all e-mail to {address}?");
    render(&Notice { title: "Unsubscribe", text, button: Some("Unsubscribe") })
}

pub(super) async fn unsubscribe(State(app): Site, Path(token): Path<String>) -> Page {
    let channel = channel_of(&app, &token, Purpose::Unsubscribe).await?;
    set_status(&app, &channel, Status::Unsubscribed).await?;
    let text = &format!("No more e-mail will be sent to {}.", channel.address);
    render(&Notice { title: "Unsubscribed", text, button: None })
}

async fn channel_of(app: &App, text: &str, purpose: Purpose) -> Result<Channel, Problem> {
    let notifier = app.notifier()?;
    if let Some(token) = Token::parse(text).filter(|token| token.purpose == purpose)
        && let Ok(id) = token.subject.parse()
        && let Some(channel) = notifier.store.read(move |db| channels::get(db, id)).await?
        && notifier.links.signer.accepts(&token, &channel.address, Timestamp::now())
    {
        app.limits.request(Some(text))?;
        return Ok(channel);
    }
    app.limits.request(None)?;
    Err(Problem::not_found("this link has expired, or its address was removed"))
}

async fn set_status(app: &App, channel: &Channel, status: Status) -> Result<(), Problem> {
    let id = channel.id;
    Ok(app.notifier()?.store.write(move |db| channels::set_status(db, id, status)).await?)
}
