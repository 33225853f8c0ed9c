//! The providers' APIs, one file each. A wire only translates, and keeps no state.

mod anthropic;
mod api;
mod chat;
mod gemini;
mod responses;
mod tool;

use serde::Deserialize;

pub(crate) use api::{Body, Contents, Piece, Request, Wire, all_text};
pub(crate) use tool::{ModelTool, Pattern};

/// A model provider's API.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ModelApi {
    /// Anthropic Messages.
    Anthropic,
    /// OpenAI Chat Completions.
    Chat,
    /// Gemini's `generateContent`.
    Gemini,
    /// OpenAI Responses. A tool named `a.b` is the tool `b` of the namespace `a`.
    Responses,
}

impl ModelApi {
    pub(crate) fn wire(self) -> &'static dyn Wire {
        match self {
            Self::Anthropic => &anthropic::Anthropic,
            Self::Chat => &chat::Chat,
            Self::Gemini => &gemini::Gemini,
            Self::Responses => &responses::Responses,
        }
    }
}
