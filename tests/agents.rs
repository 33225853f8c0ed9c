//! Finding, installing and running agents, with stand-ins for npm, Node and the agents.
#![cfg(feature = "cli")]

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use pretty_assertions::assert_eq;
use serde_json::Value;

/// A home, a cache and two folders on PATH.
struct Machine(tempfile::TempDir);

struct Outcome {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Machine {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    /// Another process writes it, because a script that a forking process has open cannot start.
    fn script(&self, name: &str, text: &str) {
        let write = r#"mkdir -p "${1%/*}" && printf '%s\n' "$2" >"$1" && chmod 755 "$1""#;
        let mut sh = Command::new("/bin/sh");
        assert!(
            sh.args(["-c", write, "sh"]).arg(self.path(name)).arg(text).status().unwrap().success()
        );
    }

    /// An npm that installs Qwen's package, taking `latest` for 9.9.9, and then runs `last`.
    fn npm(&self, last: &str) {
        let npm = r#"#!/bin/sh
PATH=/usr/bin:/bin
for package; do :; done
version=$(echo "${package##*@}" | sed s/latest/9.9.9/)
folder=node_modules/${package%@*}
mkdir -p "$folder" node_modules/.bin
printf '{"name": "%s", "version": "%s"}' "${package%@*}" "$version" >"$folder/package.json"
cp /usr/bin/true "$folder/qwen"
ln -s "../../$folder/qwen" node_modules/.bin/qwen
"#;
        self.script("first/npm", &format!("{npm}{last}"));
    }

    fn hookproof(&self, args: &[&str]) -> Outcome {
        let path = std::env::join_paths([self.path("first"), self.path("second")]).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_hookproof"));
        command.env_clear().env("PATH", path).env("HOME", self.path("home"));
        let output = command.args(args).current_dir(&self.0).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    fn listed(&self, engine: &str) -> Value {
        let listing = self.hookproof(&["engines", engine, "--format", "json"]);
        listing.stdout.parse::<Value>().expect(&listing.stderr)["engines"][0].take()
    }
}

#[test]
fn the_version_installed_last_is_used_and_an_earlier_one_stays_by_name() {
    let machine = Machine::new();
    machine.npm("");
    machine.hookproof(&["engines", "install", "qwen"]);
    let pinned = machine.listed("qwen");
    assert_eq!((&pinned["state"], &pinned["version"]), (&"ready".into(), &pinned["pinned"]));

    machine.hookproof(&["engines", "install", "qwen@latest"]);
    assert_eq!(machine.listed("qwen")["version"], "9.9.9");
    let by_name = format!("qwen@{}", pinned["version"].as_str().unwrap());
    assert_eq!(machine.listed(&by_name)["version"], pinned["version"]);

    machine.npm("exit 1");
    assert!(
        machine.hookproof(&["engines", "install", "qwen"]).stdout.contains("already installed")
    );
    assert_eq!(machine.listed("qwen")["version"], pinned["version"]);
}

#[test]
fn an_interrupted_install_is_not_taken_for_a_whole_one_and_the_next_clears_it_away() {
    let machine = Machine::new();
    machine.npm("kill -KILL $PPID");
    assert_eq!(machine.hookproof(&["engines", "install", "qwen@1.0.0"]).code, None);
    assert_eq!(machine.listed("qwen")["state"], "missing");
    assert_eq!(machine.listed("qwen@1.0.0")["state"], "missing");

    machine.npm("");
    assert_eq!(machine.hookproof(&["engines", "install", "qwen@1.0.0"]).code, Some(0));
    let left = fs::read_dir(machine.path("home/.cache/hookproof/engines/qwen")).unwrap();
    let mut left: Vec<_> = left.map(|entry| entry.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, [".lock", "1.0.0", "current"]);
}

#[test]
fn a_failed_install_shows_what_npm_said() {
    let machine = Machine::new();
    machine.npm("echo no space left >&2; exit 1");
    let outcome = machine.hookproof(&["engines", "install", "qwen"]);
    assert_eq!(outcome.code, Some(1));
    assert!(outcome.stderr.contains("no space left"), "{}", outcome.stderr);
    assert_eq!(machine.listed("qwen")["state"], "missing");
}

#[test]
fn a_package_whose_native_part_did_not_arrive_is_refused() {
    let machine = Machine::new();
    let parts =
        r#""x-linux-x64": "1", "x-linux-arm64": "1", "x-darwin-x64": "1", "x-darwin-arm64": "1""#;
    machine.npm(&format!(
        r#"echo '{{"version": "1.0.0", "optionalDependencies": {{{parts}}}}}' >"$folder/package.json""#
    ));
    let outcome = machine.hookproof(&["engines", "install", "qwen"]);
    assert!(outcome.stderr.contains("without `x-"), "{}", outcome.stderr);
    assert_eq!(machine.listed("qwen")["state"], "missing");
}

#[test]
fn a_multiplexers_wrapper_is_skipped_and_named_and_no_agent_is_started() {
    let machine = Machine::new();
    let started = format!("#!/bin/sh\n: >'{}'", machine.path("started").display());
    machine.script("first/claude", &format!("{started}\nexec cmux wrap claude"));
    machine.script("second/claude", &started);
    let listed = machine.listed("claude-code");
    assert_eq!(listed["path"].as_str(), machine.path("second/claude").to_str());
    assert_eq!(listed["skipped"][0].as_str(), machine.path("first/claude").to_str());
    assert!(!machine.path("started").exists());
}

#[test]
fn a_node_that_is_too_old_is_named_unless_a_newer_one_follows_it() {
    let machine = Machine::new();
    machine.script("first/qwen", "#!/usr/bin/env node");
    machine.script("first/node", "#!/bin/sh\necho 20.1.0 /old/node");
    let problem = "it needs Node 22 or later, and `/old/node` is 20.1.0";
    assert_eq!(machine.listed("qwen")["problem"], problem);
    machine.script("second/node", "#!/bin/sh\necho 24.0.0 /new/node");
    assert_eq!(machine.listed("qwen")["state"], "ready");
}

#[test]
fn a_misspelt_engine_gets_the_nearest_name_before_anything_is_installed() {
    let machine = Machine::new();
    machine.npm("");
    let outcome = machine.hookproof(&["engines", "install", "qwen", "claude"]);
    assert_eq!(outcome.stderr, "error: unknown engine `claude`; did you mean `claude-code`?\n");
    assert_eq!((outcome.code, &machine.listed("qwen")["state"]), (Some(2), &"missing".into()));
}

/// Plays the two cases of a clause on a shell script, which a manifest presents as an agent.
fn play_script(driver: &str, script: &str) -> (Option<i32>, Vec<Value>) {
    let machine = Machine::new();
    let version = r#"[ "$1" = --version ] && echo 1.0 && exit"#;
    machine.script("agent/run", &format!("#!/bin/sh\n{version}\n{script}"));
    let manifest = format!(
        "format = 1\nname = 'odd'\ndialect = 'claude-code'\nwire = 'chat'\nallowance = 1\n\
         features = ['notices', 'write']\nprogram.names = ['./run']\n\
         surfaces.headless = {{ driver = '{driver}', notices.stderr = true }}"
    );
    fs::write(machine.path("agent/odd.toml"), manifest).unwrap();
    let args =
        ["run", "deny.reason-reaches-user", "--engine", "agent/odd.toml", "--format", "json"];
    let outcome = machine.hookproof(&args);
    let results: Value = outcome.stdout.parse().expect(&outcome.stderr);
    (outcome.code, results["runs"][0]["results"].as_array().unwrap().clone())
}

#[track_caller]
fn assert_each_is_an_error_that_says(played: (Option<i32>, Vec<Value>), text: &str) {
    let (code, results) = played;
    assert_eq!((code, results.len()), (Some(3), 2));
    for result in results {
        assert_eq!(result["verdict"], "error");
        assert!(result.to_string().contains(text), "{result:#}");
    }
}

#[test]
fn an_agent_that_does_nothing_passes_nothing() {
    assert_each_is_an_error_that_says(play_script("per-prompt", "exit 0"), "control");
    assert_each_is_an_error_that_says(play_script("stream-json", "exit 0"), "exited");
}

#[test]
fn a_crash_costs_one_case_and_shows_the_end_of_a_flood_on_stderr() {
    let script = "head -c 5000000 /dev/zero | tee /dev/stderr; echo out of luck >&2; kill -KILL $$";
    assert_each_is_an_error_that_says(play_script("stream-json", script), "out of luck");
}

#[test]
fn an_agent_that_hangs_and_ignores_term_costs_one_case() {
    let script = "trap '' TERM; echo stuck here >&2; exec sleep 600";
    assert_each_is_an_error_that_says(play_script("per-prompt", script), "stuck here");
}

#[test]
fn the_example_agent_is_found_beside_its_manifest_and_keeps_a_deny() {
    let machine = Machine::new();
    fs::create_dir(machine.path("first")).unwrap();
    std::os::unix::fs::symlink("/usr/bin/python3", machine.path("first/python3")).unwrap();
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/tiny-agent/manifest.toml");
    let clauses = ["deny.blocks-shell/json", "deny.reason-reaches-user/shell"];
    let outcome = machine
        .hookproof(&[&["run", "--engine", manifest, "--format", "json"][..], &clauses].concat());
    let run = &outcome.stdout.parse::<Value>().expect(&outcome.stderr)["runs"][0];
    assert_eq!(run["version"], "1.0.0");
    assert_eq!([&run["results"][0]["verdict"], &run["results"][1]["verdict"]], ["pass", "pass"]);
}
