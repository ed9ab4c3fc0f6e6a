//! E-mail over SMTP, as text and HTML, with the one-click unsubscribe of RFC 8058.

use anyhow::{Context, Result, ensure};
use askama::Template;
use lettre::message::header::{HeaderName, HeaderValue};
use lettre::message::{Mailbox, MultiPart};
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Certificate, Tls, TlsParameters};
use lettre::{AsyncSmtpTransport, AsyncTransport, Tokio1Executor};
use secrecy::ExposeSecret;

use super::{Attempt, Envelope, Outcome, TIMEOUT};
use crate::notify::Status;
use crate::notify::message::Message;
use crate::settings::{MailSecurity, MailSettings};
use crate::text::one_line;

/// RFC 3463's codes for a recipient that does not exist. A bare 550 may as well mean that the
/// server refuses to relay, which must not disable every subscriber.
const NO_SUCH_RECIPIENT: [&str; 6] = ["5.1.1 ", "5.1.2 ", "5.1.3 ", "5.1.6 ", "5.1.10 ", "5.2.1 "];

pub struct Mailer {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
}

struct Letter<'a> {
    message: &'a Message,
    /// An address that is not confirmed gets none: it may be a stranger's.
    settings: Option<String>,
    unsubscribe: String,
}

#[derive(Template)]
#[template(path = "mail/letter.txt")]
struct Plain<'a>(&'a Letter<'a>);

#[derive(Template)]
#[template(path = "mail/letter.html")]
struct Rich<'a>(&'a Letter<'a>);

impl Mailer {
    pub fn new(settings: &MailSettings) -> Result<Self> {
        let mut tls = TlsParameters::builder(settings.host.clone());
        if let Some(path) = &settings.ca_file {
            let unusable = || format!("cannot use {} as `mail.ca_file`", path.display());
            let pem = std::fs::read(path).with_context(unusable)?;
            tls = tls.add_root_certificate(Certificate::from_pem(&pem).with_context(unusable)?);
        }
        let tls = match settings.security {
            MailSecurity::StartTls => Tls::Required(tls.build()?),
            MailSecurity::Tls => Tls::Wrapper(tls.build()?),
            MailSecurity::None => Tls::None,
        };
        let mut transport = AsyncSmtpTransport::<Tokio1Executor>::builder_dangerous(&settings.host)
            .port(settings.port)
            .tls(tls);
        if let Some((username, password)) = &settings.login {
            let login = Credentials::new(username.clone(), password.expose_secret().to_owned());
            transport = transport.credentials(login);
        }
        Ok(Self { transport: transport.build(), from: settings.from.clone() })
    }

    pub async fn try_server(&self) -> Result<()> {
        let answer = tokio::time::timeout(TIMEOUT, self.transport.test_connection()).await;
        ensure!(answer.context("the mail server does not answer")??, "the mail server hung up");
        Ok(())
    }

    pub(super) async fn send(&self, envelope: Envelope<'_>, message: &Message) -> Attempt {
        let mail = self.write(envelope, message);
        let mail = mail.map_err(|error| Outcome::Refused(format!("cannot write it: {error}")))?;
        let Err(error) = self.transport.send(mail).await else { return Ok(Outcome::SENT) };
        let problem = one_line(&format!("the mail server: {error}"), 300);
        let gone = error.is_permanent() && NO_SUCH_RECIPIENT.iter().any(|c| problem.contains(c));
        Ok(if gone { Outcome::Dead(problem) } else { Outcome::failed(problem) })
    }

    fn write(&self, envelope: Envelope<'_>, message: &Message) -> Result<lettre::Message> {
        let Envelope { id, channel, owner, links } = envelope;
        let confirmed = channel.health.status != Status::Unconfirmed;
        let settings = confirmed.then(|| links.entrance(&links.personal_token(owner)));
        let letter = Letter { message, settings, unsubscribe: links.unsubscribe(channel) };
        let header = |name, value| HeaderValue::new(HeaderName::new_from_ascii_str(name), value);
        let body =
            MultiPart::alternative_plain_html(Plain(&letter).render()?, Rich(&letter).render()?);
        Ok(lettre::Message::builder()
            .from(self.from.clone())
            .to(Mailbox::new(None, channel.address.parse()?))
            .subject(&message.subject)
            .message_id(Some(format!("<{id}@{}>", self.from.email.domain())))
            .raw_header(header("List-Unsubscribe", format!("<{}>", letter.unsubscribe)))
            .raw_header(header("List-Unsubscribe-Post", "List-Unsubscribe=One-Click".to_owned()))
            .raw_header(header("Auto-Submitted", "auto-generated".to_owned()))
            .multipart(body)?)
    }
}
