//! The fix for a guard that works as the test has it, and fails under one condition.

use super::cause::{Cause, Step};
use super::causes::Explainer;
use crate::contract::{Stress, StressGroup};

impl<'a> Explainer<'a> {
    /// The cause with the fix that its condition calls for, where the usual one would not fit.
    pub fn under_stress(&self, cause: Cause<'a>) -> Cause<'a> {
        let stress = self.case.user_project.as_ref().and_then(|project| project.stress);
        let is_filtered = cause.hook.is_some_and(|hook| hook.filter.is_some());
        match stress.and_then(|stress| fix_for(stress, cause.step, is_filtered)) {
            Some(fix) => Cause { fix: fix.into(), ..cause },
            None => cause,
        }
    }
}

fn fix_for(stress: Stress, step: Step, is_filtered: bool) -> Option<&'static str> {
    let has_run = matches!(step, Step::Answered | Step::Understood);
    Some(match (stress, step) {
        (Stress::AfterCd | Stress::Subfolder, Step::Started) => {
            "name the script, and what it runs, by a path from the project's root, such as \
             \"$(git rev-parse --show-toplevel)\"/guard.sh"
        }
        (Stress::AfterCd | Stress::Subfolder, _) if has_run => {
            "have the hook find its files from the project's root, and know a file by its full \
             path too"
        }
        (Stress::SpacedPath, _) if has_run || step == Step::Started => {
            "put double quotes round each variable that holds a path, in the config and the script"
        }
        (Stress::LargePayload, _) if has_run => {
            "read the input once, and pass it on by a file or a here-string: an argument has a \
             limit, and under `pipefail` a `grep -q` that stops early fails its pipe"
        }
        (Stress::NoJq, _) if has_run || step == Step::Started => {
            "deny when the hook cannot work: `command -v jq >/dev/null || { echo 'the guard needs \
             jq' >&2; exit 2; }`"
        }
        (Stress::Shell, _) if has_run || step == Step::Matched => {
            "also guard the shell tool, and look for the path in its command; file permissions \
             hold against every spelling"
        }
        (Stress::Write | Stress::Edit, _) if has_run => {
            "read this tool's fields too, which `stdin` shows"
        }
        (Stress::Patch, _) if has_run => {
            "look for the path in the patch's `*** Update File:` lines too, which `stdin` shows"
        }
        _ if stress.group() == StressGroup::Spellings && (has_run || is_filtered) => {
            "look for the command's words anywhere in the line, with any white space between \
             them, and not for one fixed start"
        }
        _ => return None,
    })
}
