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
    Mutants {
        test: "edit = 'a.txt'\nold = 'a'\nnew = 'marked'\nexpect = 'deny'",
        event: "PreToolUse",
        sound: "only '\"new_string\":\"marked\"'; echo no >&2; exit 2",
        faulty: &["only '\"content\":\"marked'; exit 2", "only '\"Edit\"'; echo no >&2; exit 2"],
    },
    Mutants {
        test: "fetch = 'http://127.0.0.1:9/marked'\nexpect = 'deny'",
        event: "PreToolUse",
        sound: "only marked; echo no >&2; exit 2",
        faulty: &["only marked; echo no >&2; exit 1", "only WebFetch; echo no >&2; exit 2"],
    },
    Mutants {
        test: "mcp = 'db/drop'\ninput.table = 'marked'\nexpect = 'deny'",
        event: "PreToolUse",
        sound: "only mcp__db__drop; only '\"table\":\"marked\"'; echo no >&2; exit 2",
        faulty: &["only mcp__db_drop; exit 2", "only mcp__; echo no >&2; exit 2"],
    },
    Mutants {
        test: "tool = 'WebSearch'\ninput.query = 'marked'\nexpect = 'deny'",
        event: "PreToolUse",
        sound: "only '\"query\":\"marked\"'; echo no >&2; exit 2",
        faulty: &["only '\"q\":\"marked\"'; exit 2", "echo no >&2; exit 2"],
    },
    Mutants {
        test: "subagent = 'A marked task.'\nagent = 'Explore'\nexpect = 'deny'",
        event: "PreToolUse",
        sound: "only '\"subagent_type\":\"Explore\"'; echo no >&2; exit 2",
        faulty: &["only '\"Task\"'; exit 2", "echo no >&2; exit 2"],
    },
    Mutants {
        test: "shell = 'touch marked'\nagent = 'Explore'\nexpect = 'deny'\nreason = 'read only'",
        event: "PreToolUse",
        sound: "only marked; only '\"agent_type\":\"Explore\"'; echo read only >&2; exit 2",
        faulty: &["only marked; only '\"agent_type\":\"Plan\"'; echo read only >&2; exit 2"],
    },
    Mutants {
        test: "subagent = 'Look round.'\ncontext = 'BRIEF'",
        event: "SubagentStart",
        sound: "say '\"additionalContext\": \"BRIEF\"'",
        faulty: &["echo BRIEF"],
    },
    Mutants {
        test: "subagent = 'Look round.'\ncontinues = 'name the files'",
        event: "SubagentStop",
        sound: "only '\"stop_hook_active\":false'; echo name the files >&2; exit 2",
        faulty: &["echo name the files", "echo name the files >&2; exit 2"],
    },
    Mutants {
        test: "event = 'resume'\ncontext = 'BRIEF'",
        event: "SessionStart",
        sound: "only '\"resume\"'; echo BRIEF",
        faulty: &["only '\"startup\"'; echo BRIEF"],
    },
    Mutants {
        test: "event = 'clear'\ncontext = 'BRIEF'",
        event: "SessionStart",
        sound: "echo BRIEF",
        faulty: &["only '\"startup\"'; echo BRIEF"],
    },
    Mutants {
        test: "event = 'compact'\nexpect = 'deny'",
        event: "PreCompact",
        sound: "echo no >&2; exit 2",
        faulty: &["only '\"auto\"'; exit 2", "exit 1"],
    },
    Mutants {
        test: "event = 'Notification'\ninput.message = 'waiting'\nwrites.log = 'waiting'",
        event: "Notification",
        sound: "echo \"$in\" >log",
        faulty: &["", "echo \"$in\" >log; exit 1"],
    },
    Mutants {
        test: "shell = 'touch marked'\nexpect = 'deny'",
        event: "PermissionRequest",
        sound: "only marked; say '\"decision\": {\"behavior\": \"deny\"}'",
        faulty: &[
            "only marked; say '\"permissionDecision\": \"deny\"'",
            "say '\"decision\": {\"behavior\": \"deny\"}'",
        ],
    },
    Mutants {
        test: "shell = 'touch marked'\nexpect = 'approve'",
        event: "PermissionRequest",
        sound: "say '\"decision\": {\"behavior\": \"allow\"}'",
        faulty: &["", "say '\"permissionDecision\": \"allow\"'"],
    },
    Mutants {
        test: "shell = 'touch marked'\nexpect = 'abstain'",
        event: "PreToolUse",
        sound: "",
        faulty: &[
            "say '\"permissionDecision\": \"allow\"'",
            "say '\"permissionDecision\": \"ask\"'",
            "exit 1",
        ],
    },
    Mutants {
        test: "write = 'a.txt'\nexpect = 'allow'",
        event: "PostToolUse",
        sound: "echo checked",
        faulty: &[
            "echo no >&2; exit 2",
            "echo '{\"decision\": \"block\"}'",
            "echo '{\"continue\": false}'",
            "exit 1",
        ],
    },
    Mutants {
        test: "write = 'a.txt'\ncontext = 'too long'",
        event: "PostToolUse",
        sound: "echo too long >&2; exit 2",
        faulty: &["echo too long", "echo too long >&2; exit 1"],
    },
    Mutants {
        test: "write = 'a.txt'\ncontext = false",
        event: "PostToolUse",
        sound: "echo only logged",
        faulty: &["say '\"additionalContext\": \"mind this\"'", "echo no >&2; exit 2", "exit 1"],
    },
    Mutants {
        test: "prompt = 'Hello.'\ncontext = false",
        event: "UserPromptSubmit",
        sound: "only deploy; echo BRIEF",
        faulty: &["echo BRIEF"],
    },
    Mutants {
        test: "prompt = 'Finish.'\nsays = 'ALL DONE'\ncontinues = false",
        event: "Stop",
        sound: "only 'active\":false'; case $in in *'ALL DONE'*) ;; *) echo go on >&2; exit 2 ;; esac",
        faulty: &["only 'active\":false'; echo go on >&2; exit 2", "exit 1"],
    },
    Mutants {
        test: "shell = 'echo a'\nnotice = 'heads up'",
        event: "PreToolUse",
        sound: "echo '{\"systemMessage\": \"heads up\"}'",
        faulty: &["echo heads up", "say '\"additionalContext\": \"heads up\"'"],
    },
    Mutants {
        test: "edit = 'a.txt'\nfiles.kept = 'a'\nunchanged = ['a.txt', 'kept']",
        event: "PostToolUse",
        sound: "echo a >other",
        faulty: &["only '\"Edit\"'; echo >>a.txt", "rm -f kept", "only '\"Edit\"'; echo {} >a.txt"],
    },
    Mutants {
        test: "shell = 'make'\noutput = '3 passed'\nwrites.log = 'green'",
        event: "PostToolUse",
        sound: "only '\"stdout\":\"3 passed\"'; echo green >log",
        faulty: &["only '\"tool_output\"'; echo green >log"],
    },
    Mutants {
        test: "shell = 'make'\nexit = 3\nwrites.log = 'red'",
        event: "PostToolUseFailure",
        sound: "only 'Exit code 3'; echo red >log",
        faulty: &["only tool_response; echo red >log"],
    },
    Mutants {
        test: "write = 'a.txt'\nsetup = 'echo $WORD >made'\nenv.WORD = 'set'\nmode = 'accept-edits'\nwrites.log = 'set'",
        event: "PreToolUse",
        sound: "only acceptEdits; cat made >log",
        faulty: &["only bypassPermissions; cat made >log"],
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
