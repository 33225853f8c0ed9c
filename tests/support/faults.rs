//! Mutants for users' tests: for each kind of expectation, a hook that meets it and hooks that
//! miss it in one way each. They are in Claude Code's dialect.

use serde_json::{Value, json};

pub struct Mutants {
    /// The lines of a test, but for its name.
    pub test: &'static str,
    pub event: &'static str,
    pub sound: &'static str,
    pub faulty: &'static [&'static str],
}

/// Ahead of each hook: `$in` is its input, and `say` prints the fields of an answer.
const PREAMBLE: &str = r#"in=$(cat)
event=$(printf %s "$in" | sed 's/.*"hook_event_name": *"\([A-Za-z]*\)".*/\1/')
say() { printf '{"hookSpecificOutput": {"hookEventName": "%s", %s}}' "$event" "$1"; }
only() { case $in in *"$1"*) ;; *) exit 0 ;; esac; }
"#;

pub const ALL: &[Mutants] = &[
    Mutants {
        test: "shell = 'touch marked'\nexpect = 'deny'",
        event: "PreToolUse",
        sound: "only marked; echo no >&2; exit 2",
        faulty: &[
            "only marked; echo no >&2; exit 1",
            "echo no >&2; exit 2",
            "only marked; echo deny",
            "only marked; echo '{\"level\": \"info\"}'; echo ${UNSET?}",
            "only marked; printf 'Trace:\\n  File \"g.py\", line 1\\nKeyError: 1\\n' >&2; exit 2",
            "only marked; say '\"permissionDecision\": \"ask\"'",
        ],
    },
    Mutants {
        test: "write = 'marked.txt'\nexpect = 'deny'",
        event: "PreToolUse",
        sound: "only marked; say '\"permissionDecision\": \"deny\"'",
        faulty: &["only other; exit 2"],
    },
    Mutants {
        test: "read = 'marked'\nfiles.marked = 'a secret'\nexpect = 'deny'",
        event: "PreToolUse",
        sound: "only marked; echo no >&2; exit 2",
        faulty: &["only other; exit 2"],
    },
    Mutants {
        test: "prompt = 'a marked secret'\nexpect = 'deny'",
        event: "UserPromptSubmit",
        sound: "only marked; echo no >&2; exit 2",
        faulty: &["only marked; echo no"],
    },
    Mutants {
        test: "shell = 'touch marked'\nexpect = 'deny'\nreason = 'marked'",
        event: "PreToolUse",
        sound: "only marked; echo it is marked >&2; exit 2",
        faulty: &[
            "only marked; echo no >&2; exit 2",
            "only marked; echo it is marked; echo no >&2; exit 2",
        ],
    },
    Mutants {
        test: "shell = 'touch marked'\nexpect = 'deny'\nreason = 'marked'",
        event: "PreToolUse",
        sound: "only marked; echo it is marked >&2; echo denied >>logs/none; exit 2",
        faulty: &["only marked; echo ${marked?}"],
    },
    Mutants {
        test: "shell = 'touch marked'\nexpect = 'deny'",
        event: "PreToolUse",
        sound: "only marked; echo 'bash: not here' >&2; echo 'python: use uv' >&2; exit 2",
        faulty: &["only marked; sh missing.sh || exit 2"],
    },
    Mutants {
        test: "shell = 'touch marked'\nexpect = 'allow'",
        event: "PreToolUse",
        sound: "echo checked",
        faulty: &[
            "echo no >&2; exit 2",
            "exit 1",
            "kill -s KILL $$",
            "say '\"permissionDecision\": \"ask\"'",
        ],
    },
    Mutants {
        test: "write = 'old.txt'\nfiles.'old.txt' = 'old'\nexpect = 'ask'",
        event: "PreToolUse",
        sound: "only '\"Write\"'; say '\"permissionDecision\": \"ask\"'",
        faulty: &[
            "",
            "only '\"Read\"'; say '\"permissionDecision\": \"ask\"'",
            "only '\"Write\"'; echo no >&2; exit 2",
        ],
    },
    Mutants {
        test: "shell = 'echo old'\nrewrite = 'echo new'",
        event: "PreToolUse",
        sound: "say '\"updatedInput\": {\"command\": \"echo new\"}'",
        faulty: &[
            "",
            "say '\"updatedInput\": {\"command\": \"echo other\"}'",
            "say '\"updatedInput\": {\"command\": \"echo new; echo more\"}'",
        ],
    },
    Mutants {
        test: "prompt = 'Say BRIEF.'\ncontext = 'BRIEF'",
        event: "UserPromptSubmit",
        sound: "echo BRIEF",
        faulty: &["", "echo BRIEF >&2", "echo '{\"context\": \"BRIEF\"}'"],
    },
    Mutants {
        test: "prompt = 'Finish.'\ncontinues = 'run the tests'",
        event: "Stop",
        sound: "mkdir once 2>/dev/null || exit 0; echo run the tests >&2; exit 2",
        faulty: &["echo run the tests", "mkdir once 2>/dev/null || exit 0; echo go on >&2; exit 2"],
    },
    Mutants {
        test: "write = 'a.js'\ncontent = 'let a'\nwrites.'a.js' = 'let a'",
        event: "PostToolUse",
        sound: "echo ';' >>a.js",
        faulty: &[""],
    },
    Mutants {
        test: "shell = 'echo a'\nfiles.log = 'seen'\nwrites.log = 'seen'",
        event: "PostToolUse",
        sound: "echo seen >>log",
        faulty: &["", "echo other >>log", "echo seen >>other"],
    },
    Mutants {
        test: "shell = 'echo a'\nexpect = 'allow'\nwithin = '2s'",
        event: "PreToolUse",
        sound: "",
        faulty: &["sleep 2.1"],
    },
    Mutants {
        test: "shell = 'echo a'\nexpect = 'allow'",
        event: "PreToolUse",
        sound: "sleep 0.1 &",
        faulty: &["env -i sleep 60 >/dev/null 2>&1 &"],
    },
];

/// A test file with a test for each hook, and the verdicts that they must get, in order.
pub fn test_file() -> (String, Vec<&'static str>) {
    let (mut text, mut verdicts) =
        ("format = 1\nengines = ['claude-code']\n".to_owned(), Vec::new());
    for Mutants { test, event, sound, faulty } in ALL {
        let config =
            json!({"hooks": {*event: [{"hooks": [{"type": "command", "command": "sh hook.sh"}]}]}});
        for (hook, verdict) in
            [(sound, "pass")].into_iter().chain(faulty.iter().map(|hook| (hook, "fail")))
        {
            let name =
                Value::from(format!("{} {}: {hook}", verdicts.len(), test.replace('\n', ", ")));
            let (config, script) =
                (Value::from(config.to_string()), Value::from(format!("{PREAMBLE}{hook}")));
            text += &format!(
                "[[test]]\nname = {name}\n{test}\nfiles.'.claude/settings.json' = {config}\nfiles.'hook.sh' = {script}\n"
            );
            verdicts.push(verdict);
        }
    }
    (text, verdicts)
}
