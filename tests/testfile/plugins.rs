//! Hooks in plugins, in HOME and in front matter.

use std::fs;

use serde_json::{Value, json};

use crate::project::*;

const CLAUDE: &str = ".claude-plugin/plugin.json";

impl Project {
    pub fn put(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        self.write(path, text);
    }

    /// The verdict of each test on one engine.
    fn verdicts_on(&self, engine: &str) -> String {
        let results = results(&self.run(&["test", "--format=json", "--engine", engine]));
        Vec::from_iter(results.iter().map(|result| result["verdict"].as_str().unwrap())).join(" ")
    }
}

/// A project whose only hooks are those of the plugin in `p`.
fn with_plugin(tests: &str, files: &[(&str, Value)]) -> Project {
    let project = Project::new("", &format!("plugins = ['p']\n{tests}"));
    project.configure(json!({}));
    project.put("p/guard.sh", GUARD);
    for (path, content) in files {
        project.put(&format!("p/{path}"), &content.to_string());
    }
    project
}

fn guard() -> Value {
    hooks("PreToolUse", "Bash", "sh \"${CLAUDE_PLUGIN_ROOT}\"/guard.sh")
}

#[test]
fn each_engine_reads_a_manifest_by_its_own_rules() {
    for (manifest, file, on_claude, on_codex) in [
        (json!({"name": "p"}), "hooks/hooks.json", "pass", "pass"),
        (json!({"name": "p", "hooks": "./own.json"}), "own.json", "pass", "pass"),
        (json!({"name": "p", "hooks": "own.json"}), "own.json", "fail", "fail"),
        (json!({"name": "p", "hooks": guard()}), "unread.json", "pass", "fail"),
        (json!({"name": "p", "hooks": {"hooks": guard()}}), "unread.json", "fail", "pass"),
        (json!({"name": "p", "hooks": {}}), "hooks/hooks.json", "pass", "fail"),
        (json!({}), "hooks/hooks.json", "fail", "pass"),
    ] {
        let project =
            with_plugin(DENY, &[(CLAUDE, manifest.clone()), (file, json!({"hooks": guard()}))]);
        let verdicts = ["claude-code", "codex"].map(|engine| project.verdicts_on(engine));
        assert_eq!(verdicts, [on_claude, on_codex], "{manifest}");
    }
}

#[test]
fn an_extension_needs_its_manifest_and_a_failure_names_its_file_in_the_project() {
    let guard = hooks("BeforeTool", "run_shell_command", "sh ${extensionPath}${/}guard.sh");
    let project = with_plugin(DENY, &[("hooks/hooks.json", json!({"hooks": guard}))]);
    let refused = &results(&project.run(&["test", "--format=json", "--engine=gemini"]))[0];
    assert_breaks(refused, "loaded", "p/hooks/hooks.json:1: the plugin has no `gemini-extension");
    project.put("p/gemini-extension.json", r#"{"name": "p", "version": "1"}"#);
    assert_eq!(project.verdicts_on("gemini"), "pass");
}

#[test]
fn a_plugin_has_its_root_and_a_folder_for_data() {
    let command = r#"[ -d "$CLAUDE_PLUGIN_DATA" ] && echo "in ${CLAUDE_PLUGIN_ROOT##*/}!""#;
    let manifest = json!({"name": "other", "hooks": hooks("SessionStart", "", command)});
    let test = "[[test]]\nname = 'a'\nprompt = 'hi'\ncontext = 'in p!'";
    assert_eq!(with_plugin(test, &[(CLAUDE, manifest)]).verdicts_on("claude-code"), "pass");
}

#[test]
fn hooks_in_home_are_tested_and_only_a_folder_of_the_project_can_be_it() {
    let project = Project::new("", &format!("home = 'dots'\n{DENY}"));
    project.configure(json!({}));
    let config = json!({"hooks": hooks("PreToolUse", "Bash", "sh ~/guard.sh")});
    project.put("dots/.claude/settings.json", &config.to_string());
    assert_breaks(&project.test(&[])[0], "started", "\"dots/.claude/settings.json:1");
    project.put("dots/guard.sh", GUARD);
    assert_verdicts(&project.test(&[]), "pass");
    project.write("hookproof.toml", &format!("format = 1\nhome = '..'\n{DENY}"));
    let output = project.run(&["test", "--engine=claude-code"]);
    assert!(said(&output).contains("no folder of the project"), "{}", said(&output));
}

#[test]
fn a_skills_guard_holds_once_the_skill_is_used() {
    let used = "[[test]]\nname = 'used'\nprompt = '/careful now'\nexpect = 'allow'\n";
    let later = DENY.replace("name = 'deny'", "name = 'later'\nafter = 'used'");
    let project = Project::new(GUARD, &format!("{DENY}{used}{later}"));
    project.configure(json!({}));
    let skill = "---\r\ndescription: not: [YAML\r\nhooks:\r\n  PreToolUse:\r\n  - matcher: Bash\r\n    \
        hooks:\r\n    - type: command\r\n      timeout: 5\r\n      command: >-\r\n        sh\r\n        \
        guard.sh\r\nmodel: é\r\n---\r\nhooks: in the text\r\n";
    project.put(".claude/skills/careful/SKILL.md", skill);
    assert_verdicts(&project.test(&[]), "fail pass pass");
}
