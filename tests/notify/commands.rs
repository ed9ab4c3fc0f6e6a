//! `threadsift subscribers` and `threadsift demo`.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::daemon::Daemon;
use crate::support::receiver::{Receiver, SECRET};
use crate::support::standalone::{Standalone, reply};
use crate::support::{eventually, fail, file_of, set, succeed, threadsift};

fn subscribers(site: &Standalone, line: &str) -> Command {
    let mut command = site.command();
    command.arg("subscribers").args(line.split(' '));
    command
}

#[test]
fn an_operator_manages_a_subscriber_and_restores_them_from_a_backup() {
    let (site, hook, secret) = (Standalone::start(&[]), Receiver::accepting(), file_of(SECRET));
    let run = |line: &str| succeed(&mut subscribers(&site, line));
    run(&format!("add-channel u9 webhook {} --secret-file {}", hook.url, secret.path().display()));
    run("follow u9 --topic travel --summaries --min-score 0 --pace hourly");
    run("follow u9 --everything");
    run("mute u9 --tag ads");
    run("unfollow u9 --everything");
    run(
        "set u9 --time-zone Europe/Lisbon --quiet-hours 22:00-07:00 --allowed-topics travel,baking",
    );
    let shown: Value = serde_json::from_str(&run("show u9")).unwrap();
    let travel = json!({"topic": "travel", "summaries": true, "min_score": 0.0, "pace": "hourly"});
    assert_eq!(shown["follows"], json!([travel, {"tag": "ads", "mute": true}]));
    assert_eq!(shown["quiet_hours"], json!({"from": "22:00:00", "to": "07:00:00"}));
    assert_eq!(shown["allowed_topics"], json!(["baking", "travel"]));
    assert!(run("test u9").contains("sent a test message"));
    site.api.send(&[reply("1", "Take the bus.")]);
    eventually(|| {
        Some(run("why u9 1")).filter(|why| why.contains("It reached them")).ok_or(run("why u9 1"))
    });
    assert!(fail(&mut subscribers(&site, "show nobody")).contains("no such subscriber"));
    assert!(fail(&mut subscribers(&site, "unfollow u9 --tag x")).contains("neither follows"));
    assert!(fail(&mut subscribers(&site, "set u9 --time-zone Mars")).contains("unknown time zone"));

    let (link, restored) = (run("link u9"), TempDir::new().unwrap());
    std::fs::create_dir(restored.path().join("notifier")).unwrap();
    run(&format!("backup {}/notifier/notifier.db", restored.path().display()));
    run("remove u9");
    assert_eq!(run("list"), "");
    let mut orphan = subscribers(&site, "list");
    let _data_dir = site.kill();
    assert!(fail(&mut orphan).contains("no daemon answers"));

    let site = Standalone::start_in(restored, &[]);
    assert_eq!(succeed(&mut subscribers(&site, "list")), "u9\n");
    assert_eq!(
        site.api.holding(link.trim().rsplit('/').next().unwrap()).get("/v1/subscribers/u9"),
        shown
    );
    site.api.send(&[reply("2", "Take the train.")]);
    let request = hook.await_requests(3).remove(2);
    standardwebhooks::Webhook::new(SECRET)
        .unwrap()
        .verify(&request.body, &request.headers)
        .unwrap();
}

#[test]
fn in_a_pipe_the_demo_prints_and_exits_and_touches_no_real_state() {
    let home = TempDir::new().unwrap();
    let real = [
        &format!("data_dir={}/real", home.path().display()),
        "kafka.brokers=127.0.0.1:1",
        "http.listen=127.0.0.1:0",
    ];
    let printed = succeed(threadsift().arg("demo").args(set(&real)).env("TMPDIR", home.path()));
    for part in ["made up", "ALERT [", "SUMMARY [travel]", "http://127.0.0.1:"] {
        assert!(printed.contains(part), "{part:?} is not in:\n{printed}");
    }
    let left = Vec::from_iter(home.path().read_dir().unwrap().map(|entry| entry.unwrap().path()));
    assert!(left.iter().all(|path| !path.is_dir()), "{left:?}");
}

#[test]
fn in_a_terminal_the_demo_serves_its_page_until_it_is_interrupted() {
    let on_a_terminal = "import os, pty, signal, sys\n\
                         pid, terminal = pty.fork()\n\
                         if pid == 0: os.execv(sys.argv[1], sys.argv[1:])\n\
                         signal.signal(signal.SIGINT, lambda *_: os.write(terminal, b'\\x03'))\n\
                         try:\n    while data := os.read(terminal, 999): os.write(1, data)\n\
                         except OSError: pass\n\
                         sys.exit(os.waitpid(pid, 0)[1] != 0)";
    let (reader, writer) = std::io::pipe().unwrap();
    let mut python = Command::new("python3");
    python.args(["-c", on_a_terminal]).arg(threadsift().get_program());
    python.args(["demo", "--set", "http.listen=127.0.0.1:0"]).stdin(Stdio::null()).stdout(writer);
    let mut demo = Daemon::spawn(&mut python);
    drop(python);

    let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
    let links = lines
        .by_ref()
        .take_while(|line| !line.contains("Ctrl-C"))
        .filter(|line| line.contains("/enter/"));
    let links = Vec::from_iter(links);
    assert_eq!(links.len(), 2);
    let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    for link in links {
        let (origin, token) = link.trim().split_once("/enter/").unwrap();
        let page =
            client.get(origin).header("cookie", format!("threadsift={token}")).send().unwrap();
        assert!(page.text().unwrap().contains("<article"));
    }
    demo.signal("INT");
    assert!(demo.exit().success());
}
