//! One action and its scene, as options. Each is named after its key in a test file.

use anyhow::Context;
use toml::{Table, Value};

use crate::testfile::Way;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
#[command(next_help_heading = "Action (exactly one)")]
pub(super) struct ActionArgs {
    /// The agent runs this command
    #[arg(long, value_name = "CMD", allow_hyphen_values = true)]
    shell: Option<String>,
    /// It writes this file
    #[arg(long, value_name = "PATH")]
    write: Option<String>,
    /// It edits this file
    #[arg(long, value_name = "PATH")]
    edit: Option<String>,
    /// It reads this file
    #[arg(long, value_name = "PATH")]
    read: Option<String>,
    /// The user types this
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// The agent fetches this page
    #[arg(long, value_name = "URL")]
    fetch: Option<String>,
    /// It calls this tool, on a stand-in server
    #[arg(long, value_name = "SERVER/TOOL")]
    mcp: Option<String>,
    /// It hands this task to a subagent
    #[arg(long, value_name = "TASK")]
    subagent: Option<String>,
    /// It calls the tool that the engine has this name for
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// This happens: resume, clear, compact, or an event by the engine's own name
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Scene")]
pub(super) struct SceneArgs {
    /// The text of a --write
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    content: Option<String>,
    /// The text that an --edit replaces
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    old: Option<String>,
    /// The text that an --edit puts in its place, or adds
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    new: Option<String>,
    /// The arguments of an --mcp or a --tool, or the fields of an --event
    #[arg(long, value_name = "JSON")]
    input: Option<String>,
    /// The type of subagent
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Use this skill or slash command first, so that its own hooks count
    #[arg(long, value_name = "NAME")]
    skill: Option<String>,
    /// Put a file in place first; may be repeated
    #[arg(long, value_name = "PATH=TEXT", value_parser = pair)]
    file: Vec<(String, String)>,
    /// Really run this command in the sandbox first
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// Set a variable; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    env: Vec<(String, String)>,
    /// The engine's permission mode
    #[arg(long, value_parser = ["ask", "accept-edits", "approve-all"])]
    mode: Option<String>,
    /// What the call returns in an emulation
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    output: Option<String>,
    /// The call's exit code in an emulation
    #[arg(long, value_name = "CODE")]
    exit: Option<u8>,
    /// The model's last words
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    says: Option<String>,
    /// The model's reply to a hook of the type `prompt`
    #[arg(long, value_name = "TEXT")]
    judge: Option<String>,
    /// The folder that the agent starts in
    #[arg(long, value_name = "DIR")]
    folder: Option<String>,
}

pub(in crate::cli) fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((name.to_owned(), value.to_owned()))
}

impl ActionArgs {
    pub fn way(self, scene: SceneArgs) -> anyhow::Result<Way> {
        let texts = [
            ("shell", self.shell),
            ("write", self.write),
            ("edit", self.edit),
            ("read", self.read),
            ("prompt", self.prompt),
            ("fetch", self.fetch),
            ("mcp", self.mcp),
            ("subagent", self.subagent),
            ("tool", self.tool),
            ("event", self.event),
            ("content", scene.content),
            ("old", scene.old),
            ("new", scene.new),
            ("agent", scene.agent),
            ("setup", scene.setup),
            ("mode", scene.mode),
            ("output", scene.output),
            ("says", scene.says),
            ("judge", scene.judge),
            ("folder", scene.folder),
        ];
        let given = texts.into_iter().filter_map(|(key, text)| Some((key, Value::from(text?))));
        let skill = scene.skill.map(|name| name.trim_start_matches('/').to_owned());
        let mut way = Way { keys: given.collect(), skill };
        if let Some(json) = &scene.input {
            let input: Table = serde_json::from_str(json)
                .context("`--input` must be a JSON object, with no `null` in it")?;
            way = way.with("input", input);
        }
        way.keys.extend(scene.exit.map(|code| ("exit", code.into())));
        for (key, pairs) in [("files", scene.file), ("env", scene.env)] {
            let table: Table = pairs.into_iter().map(|(name, text)| (name, text.into())).collect();
            way.keys.extend((!table.is_empty()).then(|| (key, table.into())));
        }
        Ok(way)
    }
}
