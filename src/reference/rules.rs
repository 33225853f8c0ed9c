//! The points on which agents differ outside `dispatch`. The defaults keep the whole contract.

use serde::Deserialize;

use super::config::ConfigRules;
use super::context::HostRules;
use super::events::EventRules;
use super::gate::GateRules;
use super::turn::TurnRules;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct AgentRules {
    pub host: HostRules,
    pub config: ConfigRules,
    pub events: EventRules,
    pub gate: GateRules,
    pub turn: TurnRules,
}
