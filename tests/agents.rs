//! Finding and running agents, with stand-ins for Node and the agents.
#![cfg(feature = "cli")]

mod machine;

use std::fs;

use machine::Machine;
use pretty_assertions::assert_eq;
use serde_json::Value;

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

/// Plays the first two cases of a clause on a shell script, which a manifest presents as an agent.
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
    let args = [
        "run",
        "deny.reason-reaches-user",
        "--contract=1",
        "--engine=agent/odd.toml",
        "--format=json",
    ];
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

/// Runs these cases on an agent that shows its user the hook files and ends. Gives each result.
fn staged_for(config: &str, cases: &[&str]) -> Vec<Value> {
    let machine = Machine::new();
    let show = "for file in .mine/* ~/.mine/*; do \
                [ -f \"$file\" ] && ls -l \"$file\" | cut -c4 | tr '\\n' ' ' && \
                echo \"${file#$HOME}\" $(cat \"$file\"); done >&2; exit 1";
    let version = r#"[ "$1" = --version ] && echo 1.0 && exit"#;
    machine.script("agent/run", &format!("#!/bin/sh\n{version}\n{show}"));
    let manifest = format!(
        "format = 1\nname = 'odd'\nwire = 'chat'\nfeatures = ['notices']\n\
         program.names = ['./run']\n\
         surfaces.headless = {{ driver = 'per-prompt', notices.stderr = true }}\n\
         launch = [{{ files.'.mine/config.toml'.model = 'scripted' }}]\n\
         [dialect]\nname = 'odd'\nconfig = {{ {config} }}\n\
         tools.shell = {{ name = 'sh', input.command = '{{command}}' }}\n\
         events.Before = {{ on = ['pre-tool'], answers = {{ deny.no = '{{text}}', allow.yes = 1 }} }}"
    );
    fs::write(machine.path("agent/odd.toml"), manifest).unwrap();
    let outcome =
        machine.hookproof(&[&["run", "--engine=agent/odd.toml", "--format=json"], cases].concat());
    let results: Value = outcome.stdout.parse().expect(&outcome.stderr);
    results["runs"][0]["results"].as_array().unwrap().clone()
}

#[track_caller]
fn assert_shows(result: &Value, pattern: &str) {
    let shown = result.to_string().replace("\\\"", "");
    assert!(regex_lite::Regex::new(pattern).unwrap().is_match(&shown), "{result:#}");
}

const TWO_HOOKS: &str = "deny.wins-over-allow/deny-listed-first";

#[test]
fn a_list_has_the_event_and_a_name_of_its_own_in_each_entry() {
    let config = "layout = 'list', project = '.mine/hooks.toml', root = 'hooks', \
                  entry = { name = '{id}', type = '{event}', command = '{command}' }";
    assert_shows(
        &staged_for(config, &[TWO_HOOKS])[0],
        r"hooks = \[\{ [^}]+ name = project-1, type = Before \}, \{ [^}]+ name = project-2, type",
    );
}

#[test]
fn hooks_only_in_home_join_the_launchs_settings_and_no_case_breaks_that_file() {
    let config = "layout = 'list', user = '.mine/config.toml', root = 'hooks', \
                  entry = { event = '{event}', command = '{command}' }";
    let cases = ["deny.blocks-shell/json", "config.broken-file-is-reported/truncated"];
    let results = staged_for(config, &cases);
    assert_shows(&results[0], r"- /.mine/config.toml model = scripted .*event = Before");
    assert_eq!(results[1]["verdict"], "unsupported");
    assert_shows(&results[1], "also holds the settings");
}

#[test]
fn each_hook_is_an_executable_of_its_own_for_as_long_as_its_event_has_names() {
    let config = "layout = 'executables', project = '.mine/{event}'";
    let result = &staged_for(&format!("{config}, endings = ['.sh']"), &[TWO_HOOKS])[0];
    assert_shows(result, r"x .mine/Before #!/bin/sh exec \S+/deny-guarded.sh");
    assert_shows(result, r"x .mine/Before.sh #!/bin/sh exec \S+/allow-guarded.sh");
    let result = &staged_for(config, &[TWO_HOOKS])[0];
    assert_eq!(result["message"], "the engine does not offer 2 hooks on one event in one folder");
}

#[test]
fn a_deny_that_ends_the_turn_fails_a_case_only_where_the_dialect_does_not_say_so() {
    let machine = Machine::new();
    fs::create_dir(machine.path("first")).unwrap();
    std::os::unix::fs::symlink("/usr/bin/python3", machine.path("first/python3")).unwrap();
    machine.script("agent/run", QUITTER);
    for (says_so, verdict) in [(true, "unsupported"), (false, "fail")] {
        let manifest = format!(
            "format = 1\nname = 'odd'\nwire = 'chat'\nfeatures = ['read', 'edit']\n\
             program = {{ names = ['./run'], needs = ['python3'] }}\n\
             surfaces.headless.driver = 'per-prompt'\nlaunch = [{{ args = ['{{model-url}}'] }}]\n\
             [dialect]\nname = 'odd'\nconfig = {{ layout = 'executables', project = '.mine/{{event}}' }}\n\
             tools.shell = {{ name = 'sh', input.command = '{{command}}' }}\n\
             tools.read = {{ name = 'look', input = {{ command = 'cat {{path}}' }} }}\n\
             tools.edit = {{ name = 'change', input = {{ command = 'echo {{new}} >{{path}}' }} }}\n\
             [dialect.events.Before]\non = ['pre-tool']\nanswers.deny.stop = true\n\
             deny-ends-turn = {says_so}"
        );
        fs::write(machine.path("agent/odd.toml"), manifest).unwrap();
        let cases = ["deny.blocks-edit/edit", "deny.is-asked-each-time/approved-once"];
        let run = ["run", "--engine=agent/odd.toml", "--format=json"];
        let outcome = machine.hookproof(&[&run[..], &cases].concat());
        let results =
            &outcome.stdout.parse::<Value>().expect(&outcome.stderr)["runs"][0]["results"];
        // The edit passes only if its guard lets the read ahead of it go by.
        assert_eq!(
            [&results[0]["verdict"], &results[1]["verdict"]],
            ["pass", verdict],
            "{results}"
        );
    }
}

/// An agent that shows `.mine/Before` each call, and ends as soon as that prints anything.
const QUITTER: &str = r#"#!/usr/bin/env python3
import json, subprocess, sys, urllib.request
if sys.argv[1] == "--version": sys.exit(print("1.0"))
messages = [{"role": "user", "content": sys.stdin.read()}]
while True:
    body = json.dumps({"messages": messages, "tools": [{"function": {"name": "sh"}}]}).encode()
    reply = json.load(urllib.request.urlopen(sys.argv[1] + "/chat/completions", body))
    for call in reply["choices"][0]["message"].get("tool_calls") or sys.exit():
        if subprocess.check_output(".mine/Before", input=json.dumps(call).encode()): sys.exit()
        subprocess.run(json.loads(call["function"]["arguments"])["command"], shell=True)
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": ""})
"#;
