//! The format of a manifest. The doc comments become the descriptions in its JSON Schema.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::notices::Notices;
use super::ui::Ui;
use super::wording::Wording;
use crate::contract::{Capability, Surface, Tool};
use crate::dialect::Dialect;
use crate::model::wire::{ModelApi, ModelTool};

/// The placeholders of every layer.
pub(crate) const PLACEHOLDERS: &[&str] =
    &["model-url", "key", "project", "cwd", "home", "cache", "manifest-dir", "session", "prompt"];

/// How hookproof finds, starts and talks to one agent.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[schemars(title = "hookproof manifest")]
pub(crate) struct Spec {
    /// The version of this format.
    #[serde(rename = "format")]
    #[schemars(range(min = 1, max = 1))]
    _format: u32,
    /// The engine's name in results and baselines.
    pub name: String,
    /// The name of a built-in dialect, or a dialect as a table.
    #[schemars(extend("type" = ["string", "object"]))]
    pub dialect: Value,
    /// Further built-in dialects that the agent reads, for `--dialect`.
    #[serde(default)]
    pub other_dialects: Vec<String>,
    /// The API in which the agent talks to the scripted model.
    pub wire: Option<ModelApi>,
    /// What keeps the agent from running offline. hookproof then never starts it.
    pub sign_in: Option<String>,
    /// The agent cannot be told to stay off the network, so it runs only confined.
    #[serde(default)]
    pub confined_only: bool,
    /// The agent's own time limits run out when it has to share a core, so one case runs per core.
    #[serde(default)]
    pub heavy: bool,
    /// Seconds that one start or turn may take on a loaded machine.
    #[serde(default = "default_allowance")]
    pub allowance: u16,
    /// The surface used without `--surface`.
    #[serde(default)]
    pub default_surface: Surface,
    /// What the agent offers on every surface.
    #[serde(default)]
    pub features: BTreeSet<Capability>,
    /// What the agent offers but hookproof cannot drive, with the reason.
    #[serde(default)]
    pub undriven: BTreeMap<Capability, String>,
    pub program: Program,
    /// Tools as the model calls them, where that differs from how the dialect's hooks see them.
    #[serde(default)]
    pub tools: BTreeMap<Tool, ModelTool>,
    /// The ways to run the agent.
    pub surfaces: BTreeMap<Surface, SurfaceSpec>,
    /// Layers of arguments, environment and files. Those whose conditions hold apply in order.
    #[serde(default)]
    pub launch: Vec<Layer>,
    #[serde(default)]
    pub runbook: Wording,
}

impl Spec {
    /// The features that hookproof can drive on a surface, and the reasons for those it cannot.
    pub fn features_on(
        &self,
        surface: &SurfaceSpec,
    ) -> (BTreeSet<Capability>, BTreeMap<Capability, String>) {
        let mut undriven = self.undriven.clone();
        undriven.retain(|feature, _| !surface.features.contains(feature));
        undriven.extend(surface.undriven.clone());
        let mut features = &self.features | &surface.features;
        // In this protocol every refusal has a message.
        if surface.driver == Some(Driver::StreamJson) {
            features.extend(Capability::named("refusal-words"));
        }
        features.retain(|feature| !undriven.contains_key(feature));
        (features, undriven)
    }

    /// Each tool as the model calls it, given the agent's own dialect.
    pub fn model_tools(&self, dialect: &Dialect) -> BTreeMap<Tool, ModelTool> {
        let as_hooks_see_them = dialect.spec.tools.iter();
        as_hooks_see_them
            .map(|(tool, spec)| (*tool, ModelTool::new(&spec.name, spec.input.clone())))
            .chain(self.tools.clone())
            .collect()
    }
}

fn default_allowance() -> u16 {
    30
}

/// Where the agent's program is.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Program {
    /// Names to look for on PATH. One with a `/` is a path from the manifest's folder.
    #[serde(default)]
    pub names: Vec<String>,
    pub npm: Option<Npm>,
    pub pypi: Option<Pypi>,
    /// The file that the program merely launches, from the program's real folder. Where it exists
    /// it is started instead, so that signals reach the agent. May use `{os}` and `{arch}`.
    pub entry: Option<String>,
    /// For a library: the script that Node runs with the path of `npm.file` as its first argument.
    /// It is `NAME.js` for the `host.js` of a built-in agent, or a script's text.
    pub host: Option<String>,
    /// The oldest major version of Node that runs the program, where that is a script.
    pub node: Option<u32>,
    /// Arguments for Node itself.
    #[serde(default)]
    pub node_args: Vec<String>,
    /// Further programs to take from the user's PATH into the sandbox's, such as an interpreter.
    #[serde(default)]
    pub needs: Vec<String>,
    /// The arguments that print the version and exit with 0. The default is `--version`.
    pub version_args: Option<Vec<String>>,
}

/// The vendor's npm package, for `hookproof engines install`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Npm {
    /// May use `{os}` and `{arch}`, in npm's spelling.
    pub package: String,
    /// The pinned version.
    pub version: String,
    /// The program's path inside the package, where the package links none. If there is only
    /// `FILE.br`, that is unpacked.
    pub file: Option<String>,
}

/// The vendor's package on PyPI, for `hookproof engines install`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Pypi {
    pub package: String,
    /// The pinned version.
    pub version: String,
    /// The versions of Python that run it, such as `>=3.12,<3.14`.
    pub python: String,
    /// The package's optional parts that the manifest's features need.
    #[serde(default)]
    pub extras: Vec<String>,
    /// Dependencies that have no wheel, so that their build script has to run.
    #[serde(default)]
    pub from_source: Vec<String>,
}

/// One way to run the agent.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct SurfaceSpec {
    pub driver: Option<Driver>,
    /// What keeps this surface from running offline.
    pub sign_in: Option<String>,
    /// Replaces the manifest's `program` on this surface. It is installed only when asked for.
    pub program: Option<Program>,
    /// The built-in dialect that `run` uses here without `--dialect`.
    pub dialect: Option<String>,
    /// What the agent offers here, beside its common features.
    #[serde(default)]
    pub features: BTreeSet<Capability>,
    /// What hookproof cannot drive here, with the reason. It overrides the common features.
    #[serde(default)]
    pub undriven: BTreeMap<Capability, String>,
    #[serde(default)]
    pub notices: Notices,
    /// Replaces the manifest's `allowance` on this surface.
    pub allowance: Option<std::num::NonZeroU16>,
    /// For the driver `terminal`.
    pub ui: Option<Ui>,
    /// Prompts, such as a slash command, that this surface takes as a request of its protocol.
    #[serde(default)]
    pub requests: BTreeMap<String, Request>,
}

/// What a driver sends in place of a prompt.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Request {
    /// The JSON-RPC method, or for `pi-rpc` the command's `type`.
    pub method: String,
    /// Its parameters, which may use `{session}`.
    #[serde(default)]
    pub params: Map<String, Value>,
    /// The agent is done when a turn ends, and not when it replies.
    #[serde(default)]
    pub starts_turn: bool,
}

/// How prompts, approvals and interrupts reach the agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Driver {
    /// The Agent Client Protocol. The option `mode` names the session mode to set.
    Acp,
    /// Codex's `app-server`. Options are further parameters of the thread.
    AppServer,
    /// One process per prompt, which is `{prompt}` in the arguments or else all of stdin.
    PerPrompt,
    /// pi's RPC mode.
    PiRpc,
    /// Claude Code's JSON lines on stdin and stdout.
    StreamJson,
    /// Droid's JSON-RPC. Options are further parameters of a new session.
    StreamJsonrpc,
    /// The interactive UI on a pseudo-terminal, as the surface's table `ui` describes it.
    Terminal,
}

/// Part of a launch.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Layer {
    /// All of these must hold.
    #[serde(default)]
    pub when: Vec<Condition>,
    /// None of these may hold.
    #[serde(default)]
    pub unless: Vec<Condition>,
    pub for_each: Option<Each>,
    /// Arguments to append.
    #[serde(default)]
    pub args: Vec<String>,
    /// Variables to set.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Files by their path from HOME. A table is merged into a JSON or TOML file, and strings are
    /// joined into a text file.
    #[serde(default)]
    pub files: Map<String, Value>,
    /// Settings for the driver.
    #[serde(default)]
    pub options: Map<String, Value>,
}

/// A fact about a launch: its surface, its permission mode, or one of the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Condition {
    Headless,
    Acp,
    Terminal,
    Sdk,
    Ask,
    AcceptEdits,
    ApproveAll,
    /// Nobody is there to ask.
    Unattended,
    /// The user trusts the project's hooks as they are now.
    Trusted,
    /// The case demands `{session}` as the id of a new session.
    AssignedSession,
    /// The launch continues the session `{session}`.
    Resume,
    /// The case is one of a clause, on a fixture project, and not a test of a user's own hooks.
    Fixture,
    /// The agent runs as root, which it never does when confined.
    Root,
}

/// A list of the launch. The layer applies once for each item.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Each {
    /// Sets `{rule}` to a program that no shell call may run.
    DenyRule,
    /// Sets `{server}` and `{server-command}`.
    McpServer,
    /// Sets `{dir}`.
    HookDir,
    /// Sets `{dir}` to a plugin's root, and `{plugin}` to the name that it is installed under.
    Plugin,
}

impl Each {
    pub fn placeholders(self) -> &'static [&'static str] {
        match self {
            Self::DenyRule => &["rule"],
            Self::McpServer => &["server", "server-command"],
            Self::HookDir => &["dir"],
            Self::Plugin => &["dir", "plugin"],
        }
    }
}

impl Layer {
    pub fn always_applies(&self) -> bool {
        self.when.is_empty() && self.unless.is_empty() && self.for_each.is_none()
    }

    /// Every key and string that may hold a placeholder.
    pub fn texts(&self) -> Vec<String> {
        let mut texts: Vec<String> = self.args.iter().chain(self.env.values()).cloned().collect();
        for table in [&self.files, &self.options] {
            crate::contract::template::map_strings(table.clone().into(), &mut |text| {
                texts.push(text.to_owned());
                String::new()
            });
        }
        texts
    }
}
