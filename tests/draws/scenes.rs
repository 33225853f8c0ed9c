//! Drives an agent or its emulation to each event and tool, and collects what its hooks get.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, ensure};
use regex_lite::Regex;
use serde_json::{Map, Value, json};

use crate::agents::Agent;
use crate::stage::{Project, TASK};

/// Payloads by their scene, event and tool, and lines of a transcript by the text that they hold.
pub type Samples = BTreeMap<String, Value>;

pub const TRANSCRIPT: &str = "transcript";
/// The texts by which the lines of a transcript are told apart.
const MARKS: [(&str, &str); 4] =
    [("prompt", PROMPT), ("reply", REPLY), ("call", "echo 'he'ard"), ("result", "heard")];
const PROMPT: &str = "Say the word.";
const REPLY: &str = "All is said.";
const OF_EVERY_SESSION: [&str; 9] = [
    "PreCompress",
    "UserPromptSubmit",
    "userPromptSubmitted",
    "BeforeAgent",
    "Stop",
    "agentStop",
    "AfterAgent",
    "SessionEnd",
    "sessionEnd",
];
/// A longer text is the agent's own prose, and is left out.
const LONGEST: usize = 260;
/// The page that the agent fetches, and its server on the sandbox's own loopback.
const PAGE: &str = "http://127.0.0.1:8123/note.txt";
const SERVER: &str = "python3 -m http.server 8123 --bind 127.0.0.1";

/// Logs its event and payload, and keeps the transcript as it is, which not every payload names.
const HOOK: &str = r#"cd "${0%/*}/.." || exit
input=$(tr -d '\n')
printf '%s\t%s\n' "$1" "$input" >>payloads.log
printf '%s\n' "$input" | sed -nE 's/.*"transcript(_path|Path)": ?"([^"]*)".*/\2/p' >>paths.log
file=$(tail -n 1 paths.log)
if [ -s "$file" ]; then grep -E 'Say the word|All is said|ard' "$file" >transcript.log || :; fi
"#;

/// What tells one run from the next, each with what stands for it.
const PARTICULARS: [(&str, &str); 11] = [
    (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "00000000-0000-0000-0000-000000000000"),
    (r"session-\d[\w-]+", "session-0"),
    (r"\d{4}-\d\d-\d\dT\d\d[:-]\d\d[:-]\d\d(\.\d+)?(Z|\+00:00)?", "2000-01-01T00:00:00.000Z"),
    (r"\d{4}/\d\d/\d\d", "2000/01/01"),
    (r"_\d{13}_\w+", "_0"),
    (r"hookproof[0-9a-f]+\n", ""),
    (r#""nickname":"\w+""#, r#""nickname":"Plato""#),
    (r"[0-9a-f]{16,}", "0000000000000000"),
    (r"%2Ftmp[\w.%-]*project", "%2Fproject"),
    (r"-tmp-[\w.-]*project", "-project"),
    (r"/tmp/[\w./-]*?/(project|home|tmp)\b", "/$1"),
];

fn named(kind: Value, subject: &str, input: Value) -> Value {
    json!({"named": {"kind": kind, "subject": subject, "input": input}})
}

fn one(call: Value) -> Value {
    json!([{"prompt": "Go on.", "calls": [call]}])
}

fn after_hello(event: &str) -> Value {
    let restart = (event == "resume").then_some(event);
    json!([{"prompt": "Say hello."}, {"prompt": "Go on.", "restart": restart, "scene": {"event": event}}])
}

/// Each scene's name and turns. An agent that lacks one leaves it out.
fn scenes() -> Vec<(&'static str, Value)> {
    let mcp = named("mcp".into(), "notes/add", json!({"text": "two words"}));
    let failing = json!({"exit": 1, "output": "It went wrong."});
    let delegation = named(json!({"subagent": {"agent": null}}), TASK, json!({}));
    let shell = json!({"shell": MARKS[2].1});
    vec![
        ("shell", json!([{"prompt": PROMPT, "calls": [shell], "scene": {"says": REPLY}}])),
        ("failure", json!([{"calls": [{"shell": "exit 3"}], "scene": {"exit": 3}}])),
        ("asked", one(json!({"shell": "touch made"}))),
        ("read", one(json!({"read": "note.txt"}))),
        ("write", one(json!({"write": "new.txt", "content": "two words\n"}))),
        ("edit", one(json!({"edit": "note.txt", "old": "old line", "new": "new line"}))),
        ("mcp-failure", json!([{"calls": [mcp], "scene": failing}])),
        ("mcp", one(mcp)),
        ("fetch", one(json!({"fetch": PAGE}))),
        ("subagent", one(delegation)),
        ("compact", after_hello("compact")),
        ("clear", after_hello("clear")),
        ("resume", after_hello("resume")),
        // The second turn gives a hook that nothing waits for the time to finish.
        ("error", json!([{"replies": [{"error": true}]}, {"calls": [{"shell": "sleep 1"}]}])),
    ]
}

/// The events that the agent's dialects map.
fn events(agent: &Agent) -> anyhow::Result<Vec<String>> {
    let folder = format!("{}/agents", env!("CARGO_MANIFEST_DIR"));
    let files = match agent.name {
        "qwen" => vec!["claude-code/dialect".to_owned()],
        "copilot" => vec!["copilot/dialect".to_owned(), "copilot/dialect-pascal".to_owned()],
        name => vec![format!("{name}/dialect")],
    };
    let mut events = Vec::new();
    for file in files {
        let dialect: Value = toml::from_str(&fs::read_to_string(format!("{folder}/{file}.toml"))?)?;
        events.extend(dialect["events"].as_object().into_iter().flat_map(Map::keys).cloned());
    }
    events.retain(|event| event != "Interrupt");
    Ok(events)
}

fn stage(agent: &Agent) -> anyhow::Result<Project> {
    let (project, mut listed) = (Project::new()?, Map::new());
    for event in events(agent)? {
        let entry = agent.entry(&format!("sh hooks/log.sh {event}"));
        listed.insert(
            event,
            json!([if agent.is_flat() { entry } else { json!({"hooks": [entry]}) }]),
        );
    }
    let config = agent.config(listed.into(), agent.wraps_events(agent.file)).to_string();
    for (name, text) in [(agent.file, &*config), ("hooks/log.sh", HOOK), ("note.txt", "old line\n")]
    {
        let file = project.root().join(name);
        fs::create_dir_all(file.parent().context("it lies in the project")?)?;
        fs::write(file, text)?;
    }
    Ok(project)
}

pub fn play(agent: &Agent, live: bool) -> anyhow::Result<Samples> {
    let (project, scenes) = (stage(agent)?, scenes());
    let cases = scenes.iter().map(|(name, turns)| {
        json!({
            "user-project": {"patience": 30, "services": Vec::from_iter((live && *name == "fetch").then_some(SERVER))},
            "mode": if *name == "asked" { "ask" } else { "approve-all" },
            "may-refuse": true,
            "turns": turns,
            "expect": [
                {"file": "payloads.log", "exists": true},
                {"file": "transcript.log", "exists": true},
            ],
        })
    });
    let file = project.beside().join("cases.json");
    fs::write(&file, Value::from_iter(cases).to_string())?;
    let output =
        project.hookproof("play", agent).arg(file).args(live.then_some("--live")).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut samples = Samples::new();
    for line in String::from_utf8(output.stdout)?.lines() {
        let [index, version, evidence] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else {
            continue;
        };
        ensure!(version == agent.version()?, "version {version} is installed, and not the pinned");
        let scene = scenes[index.parse::<usize>()?].0;
        match evidence.parse() {
            Ok(evidence) => collect(scene, &evidence, &mut samples)?,
            Err(_) if live => eprintln!("{}: no scene `{scene}`: {evidence}", agent.name),
            Err(_) => {}
        }
    }
    Ok(samples)
}

fn lines_of<'a>(evidence: &'a Value, file: &str) -> impl Iterator<Item = &'a str> {
    evidence["files"][file]["Read"]["text"].as_str().into_iter().flat_map(str::lines)
}

fn collect(scene: &str, evidence: &Value, samples: &mut Samples) -> anyhow::Result<()> {
    let mut particulars = Vec::new();
    for (pattern, stand_in) in PARTICULARS {
        particulars.push((Regex::new(pattern)?, stand_in));
    }
    for (event, payload) in lines_of(evidence, "payloads.log").filter_map(|l| l.split_once('\t')) {
        let payload: Value = payload.parse().with_context(|| format!("{scene}: {payload}"))?;
        if let Some(name) = name_of(scene, event, &payload) {
            samples.entry(name).or_insert(normalised(payload, &particulars));
        }
    }
    for line in lines_of(evidence, "transcript.log").filter(|_| scene == "shell") {
        // A result may repeat its call.
        let Some((kind, _)) = MARKS.iter().rfind(|(_, mark)| line.contains(mark)) else { continue };
        let kind = format!("{TRANSCRIPT} {kind}");
        let earlier = samples.keys().filter(|name| name.starts_with(&kind)).count();
        samples.insert(format!("{kind}#{earlier}"), normalised(line.parse()?, &particulars));
    }
    Ok(())
}

/// Gives nothing for an event that every session has, unless it is what the scene is about.
fn name_of(scene: &str, event: &str, payload: &Value) -> Option<String> {
    let detail = ["tool_name", "toolName", "source"].iter().find_map(|key| payload[key].as_str());
    let is_usual = OF_EVERY_SESSION.contains(&event) || matches!(detail, Some("startup" | "new"));
    let is_before_a_call = ["PreToolUse", "preToolUse", "BeforeTool"].contains(&event);
    // Most agents refuse a page on loopback, so what follows a fetch says nothing.
    if (scene == "fetch" && !is_before_a_call) || (scene == "error" && detail.is_some()) {
        return None;
    }
    let name = format!("{scene} {event} {}", detail.unwrap_or(""));
    (scene == "shell" || !is_usual).then(|| name.trim_end().to_owned())
}

fn normalised(value: Value, particulars: &[(Regex, &str)]) -> Value {
    match value {
        Value::String(mut text) => {
            for (pattern, stand_in) in particulars {
                text = pattern.replace_all(&text, *stand_in).into_owned();
            }
            if text.len() > LONGEST { "(a long text)".into() } else { text.into() }
        }
        // A time of day.
        Value::Number(number) if number.as_f64() > Some(1e9) => 1_000_000_000.into(),
        Value::Array(items) => {
            items.into_iter().map(|item| normalised(item, particulars)).collect()
        }
        Value::Object(map) => {
            map.into_iter().map(|(key, item)| (key, normalised(item, particulars))).collect()
        }
        other => other,
    }
}
