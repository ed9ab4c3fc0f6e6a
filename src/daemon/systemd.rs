//! Tells systemd how the daemon is doing. Under any other parent this does nothing.

use std::sync::Arc;
use std::time::Duration;

use sd_notify::NotifyState;
use tracing::warn;

use super::{Control, Metrics};

const WHILE_STARTING: Duration = Duration::from_millis(100);
const WHILE_RUNNING: Duration = Duration::from_secs(1);

/// How long a restore may stand still before systemd gives up on the start.
const RESTORE_PATIENCE_MICROS: u32 = 90_000_000;

/// Passes on what the processing loop does, and nothing else: a loop that hangs feeds no watchdog,
/// however alive the rest of the process is.
pub(super) async fn report(control: Arc<Control>, metrics: Arc<Metrics>) {
    let mut reporter = Reporter::default();
    let pace =
        sd_notify::watchdog_enabled().map_or(WHILE_RUNNING, |limit| WHILE_RUNNING.min(limit / 4));
    loop {
        tell(&reporter.news(Vitals {
            ready: control.is_ready(),
            beats: control.beats(),
            restored: metrics.restored.get(),
        }));
        tokio::time::sleep(if reporter.started { pace } else { WHILE_STARTING }).await;
    }
}

pub(super) fn stopping() {
    tell(&[NotifyState::Stopping, NotifyState::Status("stopping")]);
}

fn tell(states: &[NotifyState<'_>]) {
    if !states.is_empty()
        && let Err(error) = sd_notify::notify(states)
    {
        warn!("cannot notify systemd: {error}");
    }
}

#[derive(Clone, Copy, Default)]
struct Vitals {
    ready: bool,
    beats: u64,
    restored: u64,
}

#[derive(Default)]
struct Reporter {
    last: Vitals,
    started: bool,
}

impl Reporter {
    fn news(&mut self, now: Vitals) -> Vec<NotifyState<'static>> {
        let last = std::mem::replace(&mut self.last, now);
        let mut news = Vec::new();
        if now.ready && !self.started {
            self.started = true;
            news.push(NotifyState::Ready);
        }
        if now.ready != last.ready {
            news.push(NotifyState::Status(if now.ready { "running" } else { "not ready" }));
        } else if !now.ready && now.restored > last.restored {
            news.push(NotifyState::Status("restoring state"));
            news.extend(
                (!self.started).then_some(NotifyState::ExtendTimeoutUsec(RESTORE_PATIENCE_MICROS)),
            );
        }
        if now.beats > last.beats {
            news.push(NotifyState::Watchdog);
        }
        news
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn story(vitals: &[(bool, u64, u64)]) -> Vec<String> {
        let mut reporter = Reporter::default();
        let look = |&(ready, beats, restored): &_| {
            let news = reporter.news(Vitals { ready, beats, restored });
            let lines = news.iter().map(ToString::to_string);
            lines.filter(|line| !line.starts_with("STATUS")).collect::<Vec<_>>().join(" ")
        };
        vitals.iter().map(look).collect()
    }

    #[test]
    fn the_start_is_extended_only_while_the_restore_moves() {
        assert_eq!(
            story(&[(false, 0, 0), (false, 0, 500), (false, 0, 500), (true, 0, 900)]),
            ["", "EXTEND_TIMEOUT_USEC=90000000", "", "READY=1"]
        );
    }

    #[test]
    fn the_watchdog_is_fed_only_while_the_loop_turns_ready_or_not() {
        assert_eq!(
            story(&[(true, 1, 0), (true, 1, 0), (false, 2, 0), (true, 3, 0)]),
            ["READY=1 WATCHDOG=1", "", "WATCHDOG=1", "WATCHDOG=1"]
        );
    }
}
