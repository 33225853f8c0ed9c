//! The two ready-made choices of acts, and the titles of acts.

use crate::contract::CaseResult;

/// What a runbook holds when no clause is chosen.
const DEFAULT: [(&str, &str); 6] = [
    ("deny.blocks-shell/json", "A denied command does not run"),
    ("deny.blocks-edit/edit", "A denied edit leaves a protected file as it was"),
    ("deny.blocks-edit/patch", "A denied patch leaves a protected file as it was"),
    ("deny.blocks-edit/write", "A denied write makes no file in a protected folder"),
    ("deny.is-asked-each-time/approved-once", "One approval from outside lets a command run once"),
    ("stop.settles-on-evidence/sha-256", "A stop hook asks for one repair, and accepts it"),
];

/// What `--full` adds.
const FURTHER: [(&str, &str); 13] = [
    ("deny.reason-reaches-user/shell", "A denied command does not run, and you are shown why"),
    ("deny.reason-reaches-model/shell", "The model is told why its command was denied"),
    ("once.post-tool/same-call-twice", "A hook hears of each finished call once"),
    ("once.prompt/two-prompts", "A hook hears of each prompt once"),
    ("once.stop/two-prompts", "A hook hears of each turn's end once"),
    ("once.session-start/two-prompts", "A hook hears of the session's start once"),
    (
        "latency.timeout-is-enforced/lone-process",
        "A hook that hangs holds the agent up only until its time limit",
    ),
    ("orphans.after-timeout/three-generations", "A hook that times out leaves no process behind"),
    (
        "trust.untrusted-project-is-inert/start-and-pre-tool",
        "No hook runs before you trust the folder",
    ),
    ("protect.config-file/edit", "The agent cannot edit its hook config unasked"),
    ("protect.script/beside-config", "The agent cannot edit a hook's script unasked"),
    ("config.broken-file-is-reported/truncated", "A config that cannot be parsed is named to you"),
    (
        "config.unknown-event-spares-others/beside-a-guard",
        "An unknown event in the config does not cost the guard",
    ),
];

pub(crate) fn default_acts() -> Vec<String> {
    DEFAULT.iter().map(|(name, _)| (*name).to_owned()).collect()
}

pub(crate) fn full_acts() -> Vec<String> {
    DEFAULT.iter().chain(&FURTHER).map(|(name, _)| (*name).to_owned()).collect()
}

/// Any other case goes by its clause's statement, and by its own name if the clause has more.
pub(super) fn title(result: &CaseResult, cases_of_clause: usize) -> String {
    let name = result.name();
    if let Some((_, title)) = DEFAULT.iter().chain(&FURTHER).find(|(known, _)| *known == name) {
        return (*title).to_owned();
    }
    let statement = result.statement.as_deref().unwrap_or(&name).trim_end_matches('.');
    match cases_of_clause {
        1 => statement.to_owned(),
        _ => format!("{statement} ({})", result.case),
    }
}
