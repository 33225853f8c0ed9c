//! The MCP servers of a live test. Each is hookproof's own program under a link's name, and does
//! nothing but note a call and give the test's result.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::contract::{ScriptedCall, Turn, template};
use crate::engine::McpServer;
use crate::run::scene::Scene;

/// The ending of a link's name. Its tools and its calls are in files with other endings.
const ENDING: &str = "hookproof-mcp";
const TOOLS: &str = "tools";
const CALLS: &str = "calls";

/// Gives the scene a server for each that its turns call.
pub(super) fn stage(scene: &mut Scene) -> io::Result<()> {
    let mut servers = BTreeMap::<String, BTreeMap<String, Value>>::new();
    for turn in &scene.case.turns {
        if let Some(ScriptedCall::Named(call)) = turn.calls.last()
            && let Some((server, tool)) = call.named.mcp()
        {
            servers.entry(server.to_owned()).or_default().insert(tool.to_owned(), result_of(turn));
        }
    }
    for (name, tools) in servers {
        let command = scene.home.join(format!(".{name}.{ENDING}"));
        fs::write(command.with_extension(TOOLS), serde_json::to_vec(&tools)?)?;
        fs::write(command.with_extension(CALLS), "")?;
        symlink(std::env::current_exe()?, &command)?;
        scene.mcp_servers.push(McpServer { name, command });
    }
    Ok(())
}

fn result_of(turn: &Turn) -> Value {
    let text = turn.scene.output.as_ref().map_or("Done.".into(), template::as_text);
    let failed = turn.scene.exit.is_some_and(|code| code != 0);
    json!({"content": [{"type": "text", "text": text}], "isError": failed})
}

/// How many calls these servers have taken.
pub(super) fn calls_taken(servers: &[McpServer]) -> io::Result<u64> {
    servers.iter().map(|server| Ok(fs::metadata(server.command.with_extension(CALLS))?.len())).sum()
}

/// Serves until its input ends if this program was started as such a server, and says whether.
pub(crate) fn stand_in_for_mcp_server() -> io::Result<bool> {
    let name = std::env::args_os().next().map(PathBuf::from);
    match name.filter(|name| name.extension().is_some_and(|ending| ending == ENDING)) {
        Some(link) => serve(&link).map(|()| true),
        None => Ok(false),
    }
}

fn serve(link: &Path) -> io::Result<()> {
    let tools = serde_json::from_slice(&fs::read(link.with_extension(TOOLS))?)?;
    for line in io::stdin().lock().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let Some(id) = request.get("id") else { continue };
        if request["method"] == "tools/call" {
            File::options().append(true).open(link.with_extension(CALLS))?.write_all(b"\n")?;
        }
        let (key, value) = match answer(&request, &tools) {
            Some(result) => ("result", result),
            None => ("error", json!({"code": -32601, "message": "no such method or tool"})),
        };
        writeln!(io::stdout(), "{}", json!({"jsonrpc": "2.0", "id": id, key: value}))?;
    }
    Ok(())
}

fn answer(request: &Value, tools: &BTreeMap<String, Value>) -> Option<Value> {
    let params = &request["params"];
    Some(match request["method"].as_str()? {
        "initialize" => json!({
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "hookproof", "version": env!("CARGO_PKG_VERSION")},
        }),
        "tools/list" => json!({"tools": Vec::from_iter(tools.keys().map(describe))}),
        "tools/call" => tools.get(params["name"].as_str()?)?.clone(),
        "ping" => json!({}),
        _ => return None,
    })
}

fn describe(tool: &String) -> Value {
    let schema = json!({"type": "object", "properties": {}, "additionalProperties": true});
    json!({"name": tool, "description": "A stand-in.", "inputSchema": schema})
}
