//! What a draw has to know of each agent: how its configs are spelt, and how it can be driven.

use serde_json::{Value, json};

use crate::input::On;

pub struct Agent {
    pub name: &'static str,
    /// The usual hook config of a project.
    pub file: &'static str,
    /// Other files that the agent reads, or that authors think it does. `home/` is the user's HOME.
    pub other_files: &'static [&'static str],
    /// Each way to spell its events, with the name of the shell tool there.
    pub spellings: &'static [Spelling],
    /// Somebody can be asked for approval.
    pub asks: bool,
    /// How many prompts one process takes.
    pub turns: usize,
}

pub struct Spelling {
    pub shell: &'static str,
    pub events: &'static [(On, &'static str)],
}

const USUAL_EVENTS: &[(On, &str)] = &[
    (On::SessionStart, "SessionStart"),
    (On::Prompt, "UserPromptSubmit"),
    (On::PreTool, "PreToolUse"),
    (On::PostTool, "PostToolUse"),
    (On::Stop, "Stop"),
    (On::PermissionRequest, "PermissionRequest"),
    (On::SubagentStart, "SubagentStart"),
    (On::SubagentStop, "SubagentStop"),
    (On::ToolFailure, "PostToolUseFailure"),
    (On::PreCompact, "PreCompact"),
];

pub const AGENTS: [Agent; 8] = [
    Agent {
        name: "claude-code",
        file: ".claude/settings.json",
        other_files: &[
            ".claude/settings.local.json",
            "home/.claude/settings.json",
            ".claude/hooks.json",
        ],
        spellings: &[Spelling { shell: "Bash", events: USUAL_EVENTS }],
        asks: true,
        turns: 10,
    },
    Agent {
        name: "codex",
        file: ".codex/hooks.json",
        other_files: &["home/.codex/hooks.json", ".codex/hooks/hooks.json"],
        spellings: &[Spelling {
            shell: "Bash",
            events: &[
                (On::SessionStart, "SessionStart"),
                (On::Prompt, "UserPromptSubmit"),
                (On::PreTool, "PreToolUse"),
                (On::PostTool, "PostToolUse"),
                (On::Stop, "Stop"),
                (On::PermissionRequest, "PermissionRequest"),
                (On::SubagentStart, "SubagentStart"),
                (On::SubagentStop, "SubagentStop"),
                (On::PreCompact, "PreCompact"),
            ],
        }],
        asks: true,
        turns: 10,
    },
    Agent {
        name: "gemini",
        file: ".gemini/settings.json",
        other_files: &["home/.gemini/settings.json", ".gemini/settings.local.json"],
        spellings: &[Spelling {
            shell: "run_shell_command",
            events: &[
                (On::SessionStart, "SessionStart"),
                (On::Prompt, "BeforeAgent"),
                (On::PreTool, "BeforeTool"),
                (On::PostTool, "AfterTool"),
                (On::Stop, "AfterAgent"),
            ],
        }],
        asks: false,
        turns: 1,
    },
    Agent {
        name: "qwen",
        file: ".qwen/settings.json",
        other_files: &["home/.qwen/settings.json", ".qwen/settings.local.json"],
        spellings: &[Spelling { shell: "run_shell_command", events: USUAL_EVENTS.split_at(9).0 }],
        asks: true,
        turns: 10,
    },
    Agent {
        name: "copilot",
        file: ".github/hooks/hooks.json",
        other_files: &[
            "home/.copilot/hooks/hooks.json",
            ".github/copilot/settings.json",
            ".github/copilot/settings.local.json",
            ".claude/settings.json",
        ],
        spellings: &[
            Spelling {
                shell: "bash",
                events: &[
                    (On::SessionStart, "sessionStart"),
                    (On::Prompt, "userPromptSubmitted"),
                    (On::PreTool, "preToolUse"),
                    (On::PostTool, "postToolUse"),
                    (On::Stop, "agentStop"),
                    (On::PermissionRequest, "permissionRequest"),
                    (On::SubagentStart, "subagentStart"),
                    (On::SubagentStop, "subagentStop"),
                ],
            },
            Spelling { shell: "Bash", events: USUAL_EVENTS.split_at(6).0 },
        ],
        asks: false,
        turns: 1,
    },
    Agent {
        name: "droid",
        file: ".factory/hooks.json",
        other_files: &[
            "home/.factory/hooks.json",
            ".factory/settings.json",
            ".factory/settings.local.json",
        ],
        spellings: &[Spelling { shell: "Execute", events: USUAL_EVENTS.split_at(5).0 }],
        asks: true,
        turns: 10,
    },
    Agent {
        name: "goose",
        file: ".agents/plugins/guard/hooks/hooks.json",
        other_files: &[
            "home/.agents/plugins/guard/hooks/hooks.json",
            ".agents/plugins/other/hooks/hooks.json",
            ".agents/plugins/guard/hooks.json",
            ".config/goose/settings.json",
            "home/.config/goose/settings.json",
        ],
        spellings: &[Spelling {
            shell: "shell",
            events: &[
                (On::SessionStart, "SessionStart"),
                (On::Prompt, "UserPromptSubmit"),
                (On::PreTool, "PreToolUse"),
                (On::PostTool, "PostToolUse"),
                (On::Stop, "Stop"),
                (On::ToolFailure, "PostToolUseFailure"),
            ],
        }],
        asks: false,
        turns: 1,
    },
    Agent {
        name: "grok",
        file: ".grok/hooks/guard.json",
        other_files: &[
            "home/.grok/hooks/guard.json",
            ".grok/hooks.json",
            ".claude/settings.json",
            ".claude/settings.local.json",
            ".cursor/hooks.json",
        ],
        spellings: &[Spelling {
            shell: "run_terminal_command",
            events: &[
                (On::SessionStart, "SessionStart"),
                (On::Prompt, "UserPromptSubmit"),
                (On::PreTool, "PreToolUse"),
                (On::PostTool, "PostToolUse"),
                (On::Stop, "Stop"),
                (On::SubagentStart, "SubagentStart"),
                (On::SubagentStop, "SubagentStop"),
                (On::PreCompact, "PreCompact"),
            ],
        }],
        asks: false,
        turns: 1,
    },
];

impl Agent {
    /// Its entries stand directly under their event, and not in groups.
    pub fn is_flat(&self) -> bool {
        self.name == "copilot"
    }

    /// Its hooks are told of a file with the conversation.
    pub fn has_transcript(&self) -> bool {
        self.name != "goose"
    }

    pub fn entry(&self, command: &str) -> Value {
        let key = if self.is_flat() { "bash" } else { "command" };
        json!({"type": "command", key: command})
    }

    /// Whether the events of this file stand inside `hooks`.
    pub fn wraps_events(&self, file: &str) -> bool {
        self.name != "droid" || !file.ends_with("hooks.json")
    }

    /// A config with these events.
    pub fn config(&self, events: Value, wrapped: bool) -> Value {
        match wrapped {
            true if self.is_flat() => json!({"version": 1, "hooks": events}),
            true => json!({"hooks": events}),
            false => events,
        }
    }

    /// The version that its manifest pins.
    pub fn version(&self) -> anyhow::Result<String> {
        let file = format!("{}/agents/{}/manifest.toml", env!("CARGO_MANIFEST_DIR"), self.name);
        let manifest: Value = toml::from_str(&std::fs::read_to_string(&file)?)?;
        let version = manifest["program"]["npm"]["version"].as_str();
        version.map(str::to_owned).ok_or_else(|| anyhow::anyhow!("{file} pins no version"))
    }
}
