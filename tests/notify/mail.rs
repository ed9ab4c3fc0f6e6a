//! E-mail, against Mailpit with TLS and a login.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use reqwest::Method;
use reqwest::blocking::Client;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::path_of;
use crate::support::standalone::{Standalone, reply, with};
use crate::support::{eventually, succeed};
use crate::thread;
use crate::tools::{Server, free_port};

const PUBLIC_URL: &str = "https://alerts.forum.example";
const PASSWORD: &str = "the-smtp-password";

struct Mailpit {
    smtp: u16,
    http: u16,
    files: TempDir,
    _server: Server,
}

impl Mailpit {
    /// `demand` is the option that makes it insist on one form of TLS.
    fn start(demand: &str) -> Self {
        let (files, smtp, http) = (TempDir::new().unwrap(), free_port(), free_port());
        let certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
                       -subj /CN=localhost -addext subjectAltName=DNS:localhost -keyout key -out cert";
        succeed(Command::new("openssl").current_dir(&files).args(certify.split_whitespace()));
        std::fs::write(files.path().join("logins"), format!("alerts:{PASSWORD}\n")).unwrap();
        let options = format!(
            "--smtp 127.0.0.1:{smtp} --listen 127.0.0.1:{http} --database mail.db {demand} \
             --smtp-tls-cert cert --smtp-tls-key key --smtp-auth-file logins \
             --smtp-disable-rdns --disable-version-check"
        );
        let mut command = Command::new(path_of("mailpit"));
        command.current_dir(&files).args(options.split_whitespace());
        Self { _server: Server::start(&mut command, &[smtp, http]), smtp, http, files }
    }

    fn site(&self, more: &[&str]) -> Standalone {
        let settings = [
            "mail.host=localhost",
            &format!("mail.port={}", self.smtp),
            "mail.from=Forum <alerts@forum.example>",
            "mail.username=alerts",
            &format!("mail.password={PASSWORD}"),
            &format!("mail.ca_file={}", self.files.path().join("cert").display()),
            &format!("http.public_url={PUBLIC_URL}"),
        ];
        Standalone::start(&[&settings, more].concat())
    }

    fn get(&self, path: &str) -> Value {
        let client = Client::builder().no_proxy().build().unwrap();
        client
            .get(format!("http://127.0.0.1:{}/api/v1/{path}", self.http))
            .send()
            .unwrap()
            .json()
            .unwrap()
    }

    /// Waits until there are exactly `count`, and returns the last with its `Headers`.
    #[track_caller]
    fn await_mail(&self, count: usize) -> Value {
        eventually(|| match self.get("messages") {
            list if list["total"] == count => Ok(()),
            list => Err(format!("wanted {count} messages: {list:#}")),
        });
        with(self.get("message/latest"), json!({"Headers": self.get("message/latest/headers")}))
    }
}

fn address() -> Value {
    json!({"kind": "email", "address": "reader@forum.example"})
}

/// The path of the link in `text` that starts with `prefix`.
fn link<'a>(text: &'a Value, prefix: &str) -> &'a str {
    let words = text.as_str().unwrap().split(['<', '>', ' ', '\r', '\n']);
    let mut paths = words.filter_map(|word| word.strip_prefix(PUBLIC_URL));
    paths.find(|path| path.starts_with(prefix)).unwrap_or_else(|| panic!("no {prefix} in {text}"))
}

#[test]
fn a_mail_has_text_and_html_injects_nothing_and_unsubscribes_in_one_click() {
    let mailpit = Mailpit::start("--smtp-require-starttls");
    let site = mailpit.site(&["log.level=trace"]);
    site.api.subscribe("reader", &address());
    let title = json!({"title": "Züge\r\nBcc: victim@forum.example"});
    let text = r#"<script>alert(1)</script> <a href="x">café</a>"#;
    site.api.send(&[with(thread("").remove(0), title), reply("1", text)]);

    let mail = mailpit.await_mail(1);
    assert_eq!(mail["Subject"], "Helpful reply: Züge Bcc: victim@forum.example");
    assert_eq!((&mail["To"][0]["Address"], &mail["Bcc"]), (&address()["address"], &json!([])));
    let (plain, html) = (mail["Text"].as_str().unwrap(), mail["HTML"].as_str().unwrap());
    assert!(plain.contains(text) && plain.contains("https://forum.example/t/1"), "{plain}");
    assert!(
        html.contains("café") && !html.contains("<script") && !html.contains(r#"href="x""#),
        "{html}"
    );
    let call = |method, path| site.api.anonymous(method, path).send().unwrap();
    let cookie = call(Method::GET, link(&mail["Text"], "/enter/")).headers()["set-cookie"].clone();
    assert!(cookie.to_str().unwrap().ends_with("; Secure"));

    assert_eq!(mail["Headers"]["List-Unsubscribe-Post"][0], "List-Unsubscribe=One-Click");
    let unsubscribe = link(&mail["Headers"]["List-Unsubscribe"][0], "/unsubscribe/");
    let status = || site.api.get("/v1/subscribers/reader")["channels"][0]["status"].clone();
    assert_eq!(call(Method::GET, unsubscribe).status(), 200);
    assert_eq!(call(Method::POST, &unsubscribe[..unsubscribe.len() - 3]).status(), 404);
    assert_eq!(status(), "active");
    let click =
        site.api.anonymous(Method::POST, unsubscribe).form(&[("List-Unsubscribe", "One-Click")]);
    assert_eq!(click.send().unwrap().status(), 200);
    site.api.subscribe("reader", &address());
    assert_eq!(status(), "unsubscribed", "not even the operator's script signs them up again");

    site.api.send(&[reply("2", "Take the bus.")]);
    site.api.await_answer("/v1/subscribers/reader/why?post_id=2", |why| {
        why.to_string().contains("is unsubscribed")
    });
    mailpit.await_mail(1);
    assert!(!site.daemon.stop().contains(PASSWORD));
}

#[test]
fn an_address_that_a_subscriber_types_gets_nothing_but_a_few_requests_to_confirm() {
    let mailpit = Mailpit::start("--smtp-require-tls");
    let site = mailpit.site(&["mail.security=tls", "subscribers.allowed_topics=*"]);
    let member = site.api.as_subscriber("member");
    let claimed = with(address(), json!({"status": "active"}));
    assert_eq!(member.subscribe("member", &claimed)["channels"][0]["status"], "unconfirmed");
    let request = mailpit.await_mail(1);
    assert!(!request.to_string().contains("/enter/"), "a stranger must not be signed in");

    let again =
        [0; 3].map(|_| member.call(Method::POST, "/v1/subscribers/member/test", &Value::Null).0);
    assert_eq!(again, [200, 200, 429]);
    let confirm =
        |method| site.api.anonymous(method, link(&request["Text"], "/confirm/")).send().unwrap();
    assert_eq!(confirm(Method::GET).status(), 200);
    site.api.send(&[reply("1", "Too early.")]);
    site.api.await_answer("/v1/subscribers/member/why?post_id=1", |why| {
        why.to_string().contains("is unconfirmed")
    });

    assert_eq!(confirm(Method::POST).status(), 200);
    site.api.send(&[reply("2", "Take the bus.")]);
    assert!(mailpit.await_mail(4)["Text"].as_str().unwrap().contains("Take the bus."));
}

#[test]
fn an_untrusted_certificate_or_a_wrong_password_sends_nothing_and_disables_nobody() {
    let mailpit = Mailpit::start("--smtp-require-starttls");
    for (setting, says) in [("mail.ca_file=", "certificate"), ("mail.password=wrong", "535")] {
        let site = mailpit.site(&[setting]);
        site.api.subscribe("reader", &address());
        site.api.send(&[reply("1", "Take the bus.")]);
        let failing =
            &site.api.await_answer("/v1/status", |status| status["failing_channels"] != json!([]));
        let failing = &failing["failing_channels"][0];
        assert!(
            failing["status"] == "active" && failing["problem"].to_string().contains(says),
            "{failing}"
        );
    }
    assert_eq!(mailpit.get("messages")["total"], 0);
}

#[test]
fn only_a_recipient_that_does_not_exist_is_disabled() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = format!("mail.port={}", server.local_addr().unwrap().port());
    std::thread::spawn(move || {
        for mut client in server.incoming().flatten() {
            let lines = BufReader::new(client.try_clone().unwrap()).lines().map_while(Result::ok);
            let answers = lines.map(|line| match line.strip_prefix("RCPT TO:<") {
                Some("gone@forum.example>") => "550 5.1.1 No such user",
                Some(_) => "550 5.7.1 Relaying denied",
                None => "250 OK",
            });
            let _ = ["220 ready"]
                .into_iter()
                .chain(answers)
                .try_for_each(|a| write!(client, "{a}\r\n"));
        }
    });
    let public_url = format!("http.public_url={PUBLIC_URL}");
    let site = Standalone::start(&[
        "mail.host=127.0.0.1",
        "mail.security=none",
        "mail.from=a@forum.example",
        &port,
        &public_url,
    ]);
    for (id, status) in [("gone", "disabled"), ("present", "active")] {
        site.api.subscribe(id, &json!({"kind": "email", "address": format!("{id}@forum.example")}));
        site.api.send(&[reply(id, "Take the bus.")]);
        let failed =
            |subscriber: &Value| subscriber["channels"][0]["problem"].to_string().contains("550");
        let subscriber = site.api.await_answer(&format!("/v1/subscribers/{id}"), failed);
        assert_eq!(subscriber["channels"][0]["status"], status);
    }
}
