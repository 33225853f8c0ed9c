//! `-v` and `-vv`.
#![cfg(feature = "cli")]

#[expect(dead_code, reason = "these tests list no engine")]
mod machine;

use machine::Machine;
use serde_json::Value;

#[test]
fn each_v_adds_to_stderr_and_leaves_stdout_alone() {
    let machine = Machine::new();
    let run = ["run", "deny.blocks-shell/json", "--dialect", "cursor", "--format", "json"];
    for (flags, steps, traffic) in
        [(&[][..], false, false), (&["-v"], true, false), (&["-vv"], true, true)]
    {
        let outcome = machine.hookproof(&[&run, flags].concat());
        assert_eq!(outcome.code, Some(0), "{}", outcome.stderr);
        outcome.stdout.parse::<Value>().unwrap();
        assert_eq!(outcome.stderr.contains("the model replies"), steps, "{}", outcome.stderr);
        assert_eq!(outcome.stderr.contains("the model is sent"), traffic, "{}", outcome.stderr);
    }
}

#[test]
fn the_flag_goes_anywhere_and_logged_text_cannot_act_on_a_terminal_or_in_ci() {
    let machine = Machine::new();
    machine.script("first/npm", "#!/bin/sh\nprintf 'a\\033[2J\\r\\n::error::b ##[c]'; exit 1");
    for arguments in [
        ["-vv", "engines", "install"],
        ["engines", "-vv", "install"],
        ["engines", "install", "-vv"],
    ] {
        let stderr = machine.hookproof(&[&arguments[..], &["qwen"]].concat()).stderr;
        assert!(stderr.contains(r"a\x1b[2J\r\n::error::b ##\[c]"), "{stderr}");
    }
}
