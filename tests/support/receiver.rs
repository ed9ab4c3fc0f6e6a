//! An HTTP server on loopback that records what it is sent, and answers as a test tells it to.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Builder;
use tokio::sync::oneshot;

use super::eventually;

pub const SECRET: &str = "whsec_dGhlIHRlc3RzJyBvd24gc2lnbmluZyBrZXkgMDEyMzQ=";

#[derive(Debug, Clone)]
pub struct Received {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub at: Instant,
    /// `None` if it was left hanging.
    pub answered: Option<StatusCode>,
}

pub struct Receiver {
    pub url: String,
    received: Arc<Mutex<Vec<Received>>>,
    _running: oneshot::Sender<()>,
}

impl Received {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }
}

impl Receiver {
    pub fn accepting() -> Self {
        Self::answering(|_, _| answer(StatusCode::NO_CONTENT))
    }

    /// `respond` is given a request and those before it. `None` never answers.
    pub fn answering(
        respond: impl Fn(&Received, &[Received]) -> Option<Response> + Clone + Send + Sync + 'static,
    ) -> Self {
        let received = Arc::new(Mutex::new(Vec::new()));
        let handle = {
            let received = received.clone();
            async move |uri: Uri, headers: HeaderMap, body: Bytes| {
                let request = Received { uri, headers, body, at: Instant::now(), answered: None };
                let response = {
                    let mut received = received.lock().unwrap();
                    let response = respond(&request, &received);
                    received.push(Received {
                        answered: response.as_ref().map(Response::status),
                        ..request
                    });
                    response
                };
                match response {
                    Some(response) => response,
                    None => std::future::pending().await,
                }
            }
        };
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}/hook", listener.local_addr().unwrap());
        let (_running, dropped) = oneshot::channel();
        std::thread::spawn(move || {
            runtime.spawn(axum::serve(listener, Router::new().fallback(handle)).into_future());
            runtime.block_on(dropped)
        });
        Self { url, received, _running }
    }

    /// This server as a subscriber's webhook.
    pub fn channel(&self) -> Value {
        json!({"kind": "webhook", "url": self.url, "secret": SECRET})
    }

    pub fn requests(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }

    /// Waits for at least `count` requests.
    #[track_caller]
    pub fn await_requests(&self, count: usize) -> Vec<Received> {
        self.await_matching(count, |_| true)
    }

    /// Waits until at least `count` requests were accepted, and returns their bodies.
    #[track_caller]
    pub fn await_accepted(&self, count: usize) -> Vec<Value> {
        let accepted = |request: &Received| request.answered.is_some_and(|code| code.is_success());
        self.await_matching(count, accepted).iter().map(Received::json).collect()
    }

    #[track_caller]
    fn await_matching(&self, count: usize, keep: fn(&Received) -> bool) -> Vec<Received> {
        eventually(|| match Vec::from_iter(self.requests().into_iter().filter(keep)) {
            kept if kept.len() >= count => Ok(kept),
            _ => Err(format!("wanted {count} requests, and got {:#?}", self.requests())),
        })
    }
}

pub fn answer(response: impl IntoResponse) -> Option<Response> {
    Some(response.into_response())
}
