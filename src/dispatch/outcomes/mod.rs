//! Makes sense of what one hook printed and how it ended.

mod exceptions;
mod forms;
mod heard;
mod reading;
mod reason;
mod table;

pub(crate) use forms::Forms;
pub(crate) use heard::{Decision, Failure, Heard, Reading};
pub(crate) use reading::OutcomeRules;
pub(crate) use table::{Closes, Exit, Meaning, Prints, Row};
