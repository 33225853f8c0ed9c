//! The vendor-neutral kinds of tool.

use super::Capability;
use super::vocabulary::{Effect, ToolEntry, listed_name};

listed_name! {
    /// A kind of tool.
    Tool, ToolEntry, tool
}

/// The tools that code has to name.
#[expect(non_upper_case_globals, reason = "they are used like the variants of an enum")]
impl Tool {
    pub const Shell: Self = Self("shell");
    pub const Read: Self = Self("read");
    pub const Write: Self = Self("write");
    pub const Edit: Self = Self("edit");
    pub const Patch: Self = Self("patch");
    pub const Mcp: Self = Self("mcp");
    pub const Subagent: Self = Self("subagent");
    pub const OpenShell: Self = Self("open-shell");
    pub const ShellInput: Self = Self("shell-input");
    pub const Fetch: Self = Self("fetch");
    pub const AskUser: Self = Self("ask-user");
    pub const NestedAgent: Self = Self("nested-agent");
    /// One that a user's test calls by the engine's own name. The vocabulary has no entry for it.
    pub const Unlisted: Self = Self("unlisted");
}

/// The tools that have a variant of `Call`. A call to any other is a `Call::Other`.
const WITH_VARIANT: [Tool; 9] = [
    Tool::Shell,
    Tool::Read,
    Tool::Write,
    Tool::Edit,
    Tool::Patch,
    Tool::Mcp,
    Tool::Subagent,
    Tool::OpenShell,
    Tool::ShellInput,
];

impl Tool {
    /// The tools whose calls the vocabulary alone describes.
    pub(super) fn others() -> impl Iterator<Item = Self> {
        Self::all().filter(|tool| !WITH_VARIANT.contains(tool))
    }

    /// What an engine must declare to be given this tool.
    pub fn feature(self) -> Option<Capability> {
        let name = self.listed()?.feature.as_ref()?;
        Some(Capability::named(name).expect("the vocabulary lists each tool's feature"))
    }

    pub fn effect(self) -> Effect {
        self.listed().map_or(Effect::Any, |entry| entry.effect)
    }

    fn listed(self) -> Option<&'static ToolEntry> {
        (self != Self::Unlisted).then(|| self.entry())
    }
}
