//! All that an engine does with hooks, apart from deciding when an event happens. It names no
//! vendor: where engines differ, each stage has rules, which an agent's `rules.toml` fills in.
//!
//! | Stage | Job |
//! |---|---|
//! | `load` | Finds and parses the config files, and decides which of their hooks count |
//! | `matching` | Decides whether a hook selects an event |
//! | `handlers` | Starts a hook in the way that its type calls for |
//! | `outcomes` | Reads what one hook printed and how it ended |
//! | `merge` | Makes one answer of several hooks' answers |

mod amendment;
mod dispatcher;
mod handlers;
mod hook;
mod load;
mod matching;
mod merge;
mod occasion;
mod outcomes;
mod rules;
mod schema;

pub(crate) use dispatcher::RuleDispatcher;
pub(crate) use handlers::{Invocation, Remote, Setting, Spawner, model_verdict, needed_by, spawn};
pub(crate) use hook::{AtWork, Configured, Holder, Registered};
pub(crate) use load::{
    Candidate, ConfigFile, Duplicates, FileRule, Gives, Grammar, Kind, Loaded, Node, Outline,
    Problem, ProblemKind, Root, Site, Skip, Worktree, expand, is_markdown,
};
pub(crate) use matching::Names;
pub(crate) use merge::Winner;
pub(crate) use occasion::{Occasion, Particulars, replace_command};
pub(crate) use outcomes::{
    Closes, Decision, Exit, Failure, Forms, Heard, Meaning, Prints, Reading, Row,
};
pub(crate) use rules::{Order, Rules, selects, understand};
pub(crate) use schema::Cost;
