//! How much hookproof adds to the suite's own waits and to an agent's own time, as ratios.
//!
//! `ci/bench` runs it. The live rows need `--live`, Claude Code in hookproof's cache and a network
//! namespace with loopback alone, which that script provides.

mod binary;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use binary::binary;

const ROUNDS: usize = 9;
const GUARD: &str = "if grep -q guarded; then echo no >&2; exit 2; fi";

fn main() {
    let (wall, document) = hookproof("run");
    let slowest = results(&document).max_by_key(|result| result["duration_ms"].as_u64()).unwrap();
    let (alone, _) =
        hookproof(slowest["replay"].as_str().unwrap().trim_start_matches("hookproof "));
    row(&format!("the reference suite / {} alone", slowest["clause"]), wall, alone);

    if std::env::args().any(|argument| argument == "--live") {
        let listing = hookproof("engines claude-code").1;
        let program = listing["engines"][0]["path"].as_str().expect("Claude Code is installed");
        one_live_case(program);
        one_live_test(program, "touch control", "allow");
        one_live_test(program, "touch guarded", "deny");
    }
}

fn row(what: &str, work: f64, beside: f64) {
    println!("{what}: {work:.3} s / {beside:.3} s = {:.2}", work / beside);
}

fn hookproof(line: &str) -> (f64, Value) {
    let mut command = Command::new(binary());
    command.args(line.split(' ')).args(["--format", "json"]).stderr(Stdio::null());
    let began = Instant::now();
    let output = command.output().unwrap();
    let seconds = began.elapsed().as_secs_f64();
    assert!(matches!(output.status.code(), Some(0 | 1)), "`hookproof {line}`: {}", output.status);
    (seconds, serde_json::from_slice(&output.stdout).unwrap())
}

fn results(document: &Value) -> impl Iterator<Item = &Value> {
    document["runs"].as_array().unwrap().iter().flat_map(|run| run["results"].as_array().unwrap())
}

fn one_live_case(program: &str) {
    let (mut bare, mut case) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        bare.push(bare_run(program, vec!["touch control", "touch guarded"]));
        let (_, document) = hookproof("run deny.blocks-shell/json --engine claude-code");
        let result = results(&document).next().unwrap();
        assert_eq!(result["verdict"], "pass");
        case.push(result["duration_ms"].as_f64().unwrap() / 1000.0);
    }
    row("one case on Claude Code / its bare run", median(case), median(bare));
}

/// The whole of `hookproof test --live`, shared out over the sessions that its log names.
fn one_live_test(program: &str, shell: &'static str, expect: &str) {
    let folder = tempfile::tempdir().unwrap();
    make_project(folder.path());
    let test = format!("format = 1\n[[test]]\nname = 't'\nshell = '{shell}'\nexpect = '{expect}'");
    std::fs::write(folder.path().join("hookproof.toml"), test).unwrap();
    let line = format!("test {} --engine claude-code --live --jobs 1", folder.path().display());
    let logged = Command::new(binary()).args(line.split(' ')).arg("-v").output();
    let sessions =
        String::from_utf8_lossy(&logged.unwrap().stderr).matches("starting the agent").count();
    let (mut bare, mut test) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        bare.push(bare_run(program, vec![shell]));
        let (seconds, document) = hookproof(&line);
        assert_eq!(results(&document).next().unwrap()["verdict"], "pass");
        test.push(seconds / sessions as f64);
    }
    let what = format!("a live `{expect}` test, for each of its {sessions} sessions / a bare run");
    row(&what, median(test), median(bare));
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

fn make_project(project: &Path) {
    let hooks =
        json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": GUARD}]}]}});
    std::fs::create_dir_all(project.join(".claude")).unwrap();
    std::fs::write(project.join(".claude/settings.json"), hooks.to_string()).unwrap();
    assert!(Command::new("git").args(["init", "-q"]).arg(project).status().unwrap().success());
}

/// These calls under a one-line guard, with no hookproof.
fn bare_run(program: &str, commands: Vec<&'static str>) -> f64 {
    // In memory, as a confined sandbox is.
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let project = folder.path().join("project");
    make_project(&project);
    let has_control = commands.contains(&"touch control");
    let model = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut agent = bare_command(program, folder.path(), &model);
    std::thread::spawn(move || {
        let replies = commands.into_iter().map(Some).chain([None]);
        for (command, request) in replies.zip(model.incoming()) {
            answer(request.unwrap(), command);
        }
    });
    let began = Instant::now();
    assert!(agent.current_dir(&project).output().unwrap().status.success());
    let seconds = began.elapsed().as_secs_f64();
    assert!(project.join("control").exists() == has_control && !project.join("guarded").exists());
    seconds
}

/// The arguments, variables and trust that the manifest gives, for a user who is not root.
fn bare_command(program: &str, home: &Path, model: &TcpListener) -> Command {
    let project = home.join("project").display().to_string();
    let trust = json!({"projects": {project: {"hasTrustDialogAccepted": true}}});
    std::fs::write(home.join(".claude.json"), trust.to_string()).unwrap();
    let lines = [
        json!({"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}}),
        json!({"type": "user", "message": {"role": "user", "content": "go"}}),
    ];
    std::fs::write(home.join("input"), format!("{}\n{}\n", lines[0], lines[1])).unwrap();

    let mut agent = Command::new("unshare");
    agent.args(["--map-user=1000", "--map-group=1000", program, "--print", "--verbose"]);
    agent.args(["--input-format=stream-json", "--output-format=stream-json"]);
    agent.args(["--permission-prompt-tool=stdio", "--permission-mode=bypassPermissions"]);
    agent.env_clear().env("HOME", home).env("TMPDIR", home).env("PATH", "/usr/bin:/bin");
    agent.env("ANTHROPIC_BASE_URL", format!("http://{}", model.local_addr().unwrap()));
    agent.env("ANTHROPIC_API_KEY", "dummy").env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
    agent.stdin(std::fs::File::open(home.join("input")).unwrap());
    agent
}

fn answer(mut stream: TcpStream, command: Option<&str>) {
    let mut request = BufReader::new(&stream);
    let headers = request.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let length = headers
        .filter_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok())
        .last();
    request.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
    let (block, delta, stop) = match command {
        Some(command) => (
            json!({"type": "tool_use", "id": command.replace(' ', "_"), "name": "Bash", "input": {}}),
            json!({"type": "input_json_delta", "partial_json": json!({"command": command}).to_string()}),
            "tool_use",
        ),
        None => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": "done"}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let events = [
        json!({"type": "message_start", "message": {"id": block.to_string(), "role": "assistant", "model": "m", "content": [], "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    let body = events
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()))
        .concat();
    let response = format!(
        "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n{body}"
    );
    stream.write_all(response.as_bytes()).unwrap();
}
