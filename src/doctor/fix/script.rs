//! Repairs a script's line ends and mode.

use super::{Change, Obstacle, Repair};
use crate::doctor::code::Code;

pub(super) fn mend(change: &mut Change, repairs: &[&Repair]) -> Result<(), Obstacle> {
    let script = &mut change.after;
    if repairs.iter().any(|repair| matches!(repair, Repair::LineEnds(_))) {
        script.text = script.text.split_inclusive('\n').map(with_line_feed).collect();
        change.codes.insert(Code::CrlfScript);
    }
    if repairs.iter().any(|repair| matches!(repair, Repair::Executable(_))) {
        if !script.text.starts_with("#!") {
            return Err(Obstacle::NoInterpreter);
        }
        // Whoever may read it may run it.
        script.mode |= (script.mode & 0o444) >> 2;
        change.codes.insert(Code::ScriptNotExecutable);
    }
    Ok(())
}

fn with_line_feed(line: &str) -> String {
    match line.strip_suffix('\n') {
        Some(line) => format!("{}\n", line.trim_end_matches('\r')),
        None => line.trim_end_matches('\r').to_owned(),
    }
}
