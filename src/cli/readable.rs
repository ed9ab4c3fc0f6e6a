//! Records as people read them in a terminal.

use std::io::{self, Write};

use console::{Term, style};

use crate::record::{
    Alert, DeadLetter, Origin, Record, Retraction, Score, Summary, ThreadInfo, Withdrawal,
};

const MAX_WIDTH: usize = 100;

/// What a run came to, for someone who is judging the threshold.
#[derive(Default)]
pub struct Totals {
    replies: u64,
    alerts: u64,
    summaries: u64,
}

impl Totals {
    pub fn count(&mut self, records: &[Record]) {
        for record in records {
            match record {
                Record::Score(_) => self.replies += 1,
                Record::Alert(_) => self.alerts += 1,
                Record::Summary(_) => self.summaries += 1,
                _ => {}
            }
        }
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let Self { replies, alerts, summaries } = *self;
        let share = 100.0 * alerts as f64 / replies.max(1) as f64;
        let line =
            format!("Replies: {replies}. Alerts: {alerts} ({share:.0}%). Summaries: {summaries}.");
        writeln!(out, "\n{}", style(line).bold())?;
        writeln!(out, "For more alerts or fewer, `threadsift calibrate` finds a threshold.")
    }
}

pub fn write(out: &mut impl Write, record: &Record) -> io::Result<()> {
    match record {
        Record::Score(Score { score, context, .. }) => {
            let line = format!("score {score:.2}  {}", context.reply.text.excerpt(width() - 14));
            writeln!(out, "{}", style(line).dim())
        }
        Record::Alert(alert) => write_alert(out, "ALERT", alert),
        Record::AlertUpdated(alert) => write_alert(out, "UPDATED", alert),
        Record::Summary(summary) => write_summary(out, summary),
        Record::Retraction(Retraction { post_id, thread_id, reason, .. }) => {
            let why = match reason {
                Withdrawal::Deleted => "it was deleted",
                Withdrawal::Private => "it is private",
                Withdrawal::ThreadDeleted => "its thread was deleted",
                Withdrawal::ThreadPrivate => "its thread is private",
            };
            let (post, thread) = (post_id.escape_debug(), thread_id.escape_debug());
            writeln!(out, "{} post {post} of thread {thread}: {why}", style("RETRACTED").red())
        }
        Record::SummaryRemoved { thread_id } => {
            let thread = thread_id.escape_debug();
            writeln!(out, "{} the summary of thread {thread}", style("REMOVED").red())
        }
        Record::DeadLetter(DeadLetter { reason, origin }) => {
            write!(out, "{} ", style("BAD").yellow())?;
            if let Origin::File { file, line } = origin {
                write!(out, "{file}, line {line}: ")?;
            }
            writeln!(out, "{reason}")
        }
    }
}

fn write_alert(out: &mut impl Write, label: &str, alert: &Alert) -> io::Result<()> {
    let Alert { score, relevance, novelty, .. } = alert;
    writeln!(out, "\n{} {}", style(label).green().bold(), heading(&alert.thread))?;
    write_quote(out, alert.author.as_deref(), &alert.excerpt)?;
    let figures = format!("score {score:.2}, relevance {relevance:.2}, novelty {novelty:.2}");
    writeln!(out, "  {}  {}", style(figures).dim(), alert.url.as_deref().unwrap_or_default())
}

fn write_summary(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let label = style("SUMMARY").cyan().bold();
    writeln!(out, "\n{label} {} ({} posts)", heading(&summary.thread), summary.posts)?;
    for post in summary.sentences.chunk_by(|a, b| a.post_id == b.post_id) {
        let sentences: Vec<_> = post.iter().map(|sentence| sentence.text.as_str()).collect();
        write_quote(out, post[0].author.as_deref(), &sentences.join(" "))?;
    }
    Ok(())
}

fn write_quote(out: &mut impl Write, author: Option<&str>, text: &str) -> io::Result<()> {
    let quote = format!("{}: {text}", author.unwrap_or("someone"));
    let layout = textwrap::Options::new(width()).initial_indent("  ").subsequent_indent("    ");
    writeln!(out, "{}", textwrap::fill(&quote, layout))
}

fn heading(thread: &ThreadInfo) -> String {
    let title = thread
        .title
        .clone()
        .unwrap_or_else(|| format!("Thread {}", thread.thread_id.escape_debug()));
    match &thread.topic {
        Some(topic) => format!("[{topic}] {}", style(title).bold()),
        None => style(title).bold().to_string(),
    }
}

fn width() -> usize {
    usize::from(Term::stdout().size().1).clamp(40, MAX_WIDTH)
}
