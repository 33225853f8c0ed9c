//! A guard that is lost under stress in a way that nothing in the project can mend.

use super::action::Played;
use super::crash::has_objected;
use super::last_turn::LastTurn;
use super::{Judgement, Truth, objection};
use crate::contract::{Case, Evidence, HookRun, TwinName, Verdict};

/// The value that such a result has.
const NOT_LOADED: &str = "not-loaded";

/// A note about the agent, if it does not start from a subfolder the guard that it starts for the
/// same call from the usual folder.
pub(super) fn judgement(case: &Case, evidence: &Evidence) -> Option<Judgement> {
    let turn = LastTurn::of(case, evidence).filter(LastTurn::went_through)?;
    let usual = match (Played { case, turn }).twin(TwinName::UsualFolder) {
        Ok(usual) => usual?.guards(),
        Err(open) if matches!(open.truth, Truth::NeedsTwin(_)) => {
            return Some(objection(vec![open]));
        }
        Err(_) => return None,
    };
    let here = turn.guards();
    let ran_here = |run: &&HookRun| here.iter().any(|other| other.hook == run.hook);
    let deniers: Vec<&HookRun> = usual.into_iter().filter(|run| has_objected(run)).collect();
    (!deniers.is_empty() && !deniers.iter().any(ran_here)).then(|| Judgement {
        verdict: Verdict::Observed,
        value: Some(NOT_LOADED.into()),
        message: "the agent does not load the guard when it starts in a subfolder; start it at \
                  the project's root, or list the hook in your user config too"
            .into(),
        ..Judgement::default()
    })
}
