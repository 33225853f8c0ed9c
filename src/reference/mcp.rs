//! As much of an MCP client as it takes to call one tool.

use std::io;

use serde_json::{Value, json};

use super::peer::Peer;
use crate::engine::{Launch, McpServer};

pub(super) async fn connect(server: &McpServer, launch: &Launch) -> io::Result<Peer> {
    let mut peer = Peer::spawn(&mut launch.command(&server.command))?;
    let client = json!({"name": "hookproof", "version": env!("CARGO_PKG_VERSION")});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    request(&mut peer, "initialize", hello).await?;
    peer.send(&format!("{}\n", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})))
        .await?;
    Ok(peer)
}

pub(super) async fn touch(peer: &mut Peer, name: &str) -> io::Result<String> {
    let result =
        request(peer, "tools/call", json!({"name": "touch", "arguments": {"name": name}})).await?;
    let text = result["content"][0]["text"].as_str().map(str::to_owned);
    text.ok_or_else(|| io::Error::other("the MCP server's result has no text"))
}

async fn request(peer: &mut Peer, method: &str, params: Value) -> io::Result<Value> {
    let request =
        json!({"jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params});
    peer.send(&format!("{request}\n")).await?;
    let mut response: Value = serde_json::from_str(&peer.line().await?)?;
    match response.get("error") {
        Some(error) => Err(io::Error::other(error.to_string())),
        None => Ok(response["result"].take()),
    }
}
