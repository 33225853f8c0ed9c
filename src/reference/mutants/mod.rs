//! The reference with one fault each. They prove that every clause can fail.

mod answers;
mod configs;
mod entries;
mod events;
mod inputs;
mod limits;
mod mutant;
mod near_misses;
mod pairs;
mod permissions;
mod processes;
mod results;
mod sessions;
mod sources;
mod turns;
mod untrue_inputs;
mod variants;
mod wrap;

pub(crate) use mutant::Mutant;
pub(crate) use variants::variants;

impl Mutant {
    pub fn all() -> Vec<Self> {
        [
            answers::ALL,
            pairs::ALL,
            limits::ALL,
            permissions::ALL,
            events::ALL,
            processes::ALL,
            configs::ALL,
            inputs::ALL,
            near_misses::ALL,
            untrue_inputs::ALL,
            results::ALL,
            sessions::ALL,
            turns::ALL,
            sources::ALL,
            entries::ALL,
        ]
        .concat()
    }
}
