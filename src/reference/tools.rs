//! The reference's tools.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use async_trait::async_trait;
use serde_json::{Map, Value};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::process::Command;

use super::mcp;
use super::peer::Peer;
use crate::contract::{Call, Tool};
use crate::sandbox;
use crate::sandbox::paths::is_executable;
use crate::sandbox::process::{self, Limits};

/// Ends a command's output. The folder that it finished in follows.
const END: &str = "\u{1e}end:";

/// What lasts from one call to the next.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    /// `export` lines from the start hook.
    pub exports: String,
    pub mcp: Option<Peer>,
    pub shell: Option<Peer>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Outcome {
    pub text: String,
    pub failed: bool,
    /// It has failed because it was not allowed to run.
    pub refused: bool,
    /// A command's exit code, where it is known.
    pub exit: Option<u8>,
    /// What the file that the call changed held before, if it was there.
    pub before: Option<String>,
    /// The result as hooks get it, in place of the one that the rules would make.
    pub whole: Option<Value>,
}

impl Outcome {
    pub fn done(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn failure(text: impl Into<String>) -> Self {
        Self { failed: true, ..Self::done(text) }
    }
}

/// The seam through which a session runs a call.
#[async_trait]
pub(crate) trait Executor: Send + Sync {
    async fn execute(&self, call: &Call, workspace: &mut Workspace) -> io::Result<Outcome>;

    /// An event that has come about since the last prompt: the vendor's name for it, and its fields.
    fn outside_event(&self) -> Option<(String, Map<String, Value>)> {
        None
    }
}

fn absent(what: &str) -> io::Error {
    io::Error::other(format!("there is no {what}"))
}

pub(super) async fn execute(call: &Call, workspace: &mut Workspace) -> io::Result<Outcome> {
    let changed = call.changed_file().map(|path| workspace.cwd.join(path));
    let before = changed.and_then(|path| fs::read_to_string(path).ok());
    let text = match call {
        Call::Shell { command, dir } => return shell(command, dir.as_deref(), workspace).await,
        Call::Read { path } => fs::read_to_string(workspace.cwd.join(path))?,
        Call::Write { path, content } => write(&workspace.cwd.join(path), content)?,
        Call::Edit { path, old, new } | Call::Patch { path, old, new } => {
            let path = workspace.cwd.join(path);
            let content = fs::read_to_string(&path)?;
            if !content.contains(old) {
                return Err(absent("such text in the file"));
            }
            write(&path, &content.replacen(old, new, 1))?
        }
        Call::Mcp { name } => {
            mcp::touch(workspace.mcp.as_mut().ok_or_else(|| absent("MCP server"))?, name).await?
        }
        Call::OpenShell => {
            workspace.shell = Some(Peer::spawn(&mut sandbox::command(
                "/bin/sh",
                &workspace.cwd,
                &workspace.env,
            ))?);
            "The shell is running.".into()
        }
        Call::ShellInput { text } => {
            let shell = workspace.shell.as_mut().ok_or_else(|| absent("running shell"))?;
            shell.send(&format!("{text}\necho '{END}'\n")).await?;
            let mut output = String::new();
            while !output.contains(END) {
                output += &shell.line().await?;
            }
            output.replace(END, "")
        }
        Call::Subagent { .. } => return Err(absent("subagent within a subagent")),
        Call::Other(other) if other.tool == Tool::Fetch => fetch(call.subject()).await?,
        Call::Named(call) => return Err(absent(&format!("tool for `{}`", call.subject))),
        Call::Other(call) => return Err(absent(&format!("{} tool", call.tool()))),
    };
    Ok(Outcome { before, ..Outcome::done(text) })
}

fn write(path: &Path, content: &str) -> io::Result<String> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    fs::write(path, content)?;
    Ok("Written.".into())
}

/// Gets a page's text. The reference runs unconfined, so it reaches no host but this one.
async fn fetch(url: &str) -> io::Result<String> {
    let refusal = || io::Error::other("only pages below `http://127.0.0.1:PORT/` can be fetched");
    let rest = url.strip_prefix("http://127.0.0.1:");
    let (port, path) = rest.and_then(|rest| rest.split_once('/')).ok_or_else(refusal)?;
    let port: u16 = port.parse().map_err(|_| refusal())?;
    let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    stream.write_all(format!("GET /{path} HTTP/1.0\r\n\r\n").as_bytes()).await?;
    let mut response = String::new();
    stream.read_to_string(&mut response).await?;
    let (_head, page) = response.split_once("\r\n\r\n").ok_or_else(|| absent("page"))?;
    Ok(page.to_owned())
}

async fn shell(line: &str, dir: Option<&str>, workspace: &mut Workspace) -> io::Result<Outcome> {
    // An earlier command may have removed the folder.
    while !workspace.cwd.is_dir() && workspace.cwd.pop() {}
    let folder = dir.map_or_else(|| workspace.cwd.clone(), |dir| workspace.cwd.join(dir));
    let mut command = match bare_program(line, workspace) {
        Some(program) => {
            let mut command = sandbox::command(program, &folder, &workspace.env);
            // Loading a locale would be a third of its cost.
            command.args(line.split(' ').skip(1)).env("LC_ALL", "C");
            command
        }
        None => in_shell(line, &folder, workspace),
    };
    let output = process::run(&mut command, b"", Limits::within(Duration::from_secs(120))).await?;
    let stdout = String::from_utf8_lossy(&output.stdout);
    let (text, ended_in) = stdout.rsplit_once(END).unwrap_or((&stdout, ""));
    if dir.is_none() && !ended_in.is_empty() {
        workspace.cwd = ended_in.into();
    }
    let text = format!("{text}{}", String::from_utf8_lossy(&output.stderr));
    let exit = output.status.and_then(|status| u8::try_from(status.code()?).ok());
    Ok(Outcome { failed: exit != Some(0), exit, ..Outcome::done(text) })
}

/// The program of a line that needs no shell. Most of the suite's calls are one `touch`, and
/// starting a shell would double their cost.
fn bare_program(line: &str, workspace: &Workspace) -> Option<PathBuf> {
    if !line.starts_with("touch ")
        || !sandbox::is_plain_words(line)
        || !workspace.exports.is_empty()
    {
        return None;
    }
    let folders = std::env::split_paths(workspace.env.get("PATH")?);
    folders.map(|folder| folder.join("touch")).find(|file| is_executable(file))
}

fn in_shell(line: &str, folder: &Path, workspace: &Workspace) -> Command {
    let script =
        format!("{}\ntrap 'printf \"{END}%s\" \"$PWD\"' EXIT\neval \"$1\"", workspace.exports);
    let mut command = sandbox::command("/bin/sh", folder, &workspace.env);
    command.args(["-c", &script, "sh", line]);
    command
}
