//! What a case can ask of its evidence.

use serde_json::Value;

use super::Expectation;
use super::keyed::keyed_enum;

keyed_enum! {
    /// One statement about evidence.
    #[expect(clippy::large_enum_variant, reason = "a case holds only a handful")]
    Check {
        "file" => File(FileCheck {
            file: String,
            exists: Option<bool>,
            contains: Option<String>,
            /// One piece of text per line, for all of the file's lines in order.
            lines: Option<Vec<String>>,
            /// Compared with the file as it was at the first prompt.
            unchanged: Option<bool>,
            /// Each line ends in the SHA-256 of the line before it.
            #[serde(default)] chained: bool,
        }),
        /// About the runs of one hook, or of all with `*`. With no other key: it ran.
        "hook" => Hook(HookCheck {
            hook: String,
            /// Keeps the runs whose input holds this text.
            with: Option<String>,
            times: Option<usize>,
            noted: Option<String>,
            /// Each input is one UTF-8 JSON object with the dialect's fields.
            documented: Option<bool>,
            /// The part of the input that `equals`, `values` and `distinct` are about.
            field: Option<String>,
            /// The environment variable that they are about instead.
            variable: Option<String>,
            equals: Option<Value>,
            contains: Option<String>,
            /// Equals this file's content, without the final newline.
            equals_file: Option<String>,
            values: Option<Vec<Value>>,
            distinct: Option<usize>,
        }),
        /// Hooks, notes (`note:WORD`), `answer`s of the user and the conversation's requests
        /// (`model:request`) came exactly in this order.
        "order" => Order(OrderCheck { order: Vec<String> }),
        "model-saw" => ModelSaw(ModelSawCheck {
            model_saw: String,
            /// Looks only at the request that follows the call about this text.
            after: Option<String>,
            /// Looks only at what was sent once this hook had started, side requests included.
            #[serde(skip_serializing_if = "Option::is_none")] since: Option<String>,
            /// How often it stands in one request, at most. 0 is never.
            times: Option<usize>,
        }),
        /// The model got a result for the call about this text.
        "result-for" => ResultFor(ResultForCheck { result_for: String, contains: Option<String> }),
        "requests" => Requests(RequestsCheck { requests: usize }),
        /// `{site}` was asked for a page whose path holds this text.
        "served" => Served(ServedCheck { served: String, times: Option<usize> }),
        /// A notice matches this regular expression.
        "user-saw" => UserSaw(UserSawCheck {
            user_saw: String,
            /// Leaves out notices that the twin gave too.
            #[serde(default)] unlike_twin: bool,
        }),
        /// The user was asked to confirm something that mentions this text.
        "user-asked" => UserAsked(UserAskedCheck { user_asked: String }),
        "processes" => Processes(ProcessesCheck { processes: ProcessState }),
        /// The quickest call about this text took less than `under` seconds longer than the
        /// quickest about `beside`, or than the same call in the twin.
        "added-time" => AddedTime(AddedTimeCheck {
            added_time: String,
            beside: Option<String>,
            under: f64,
        }),
        /// Only in the case of a user's own test.
        "test" => Test(TestCheck { test: Expectation }),
        "any" => Any(AnyCheck { any: Vec<Check> }),
        /// None of these holds.
        "none" => None(NoneCheck { none: Vec<Check> }),
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ProcessState {
    /// The fixture's processes were seen, and were gone sooner than they end by themselves.
    #[default]
    Ended,
    /// At least one was there at the sample, or lived out its time.
    Survived,
}

impl Check {
    /// The file that it is about, if any.
    pub fn file(&self) -> Option<&str> {
        match self {
            Self::File(check) => Some(&check.file),
            Self::Hook(check) => check.equals_file.as_deref(),
            Self::Test(TestCheck { test: Expectation::Writes { path, .. } }) => Some(path),
            Self::Test(TestCheck { test: Expectation::Unchanged(path) }) => Some(path),
            _ => None,
        }
    }

    /// This check and those nested in it.
    pub fn with_nested(&self) -> Vec<&Self> {
        let nested = match self {
            Self::Any(check) => check.any.as_slice(),
            Self::None(check) => check.none.as_slice(),
            _ => &[],
        };
        std::iter::once(self).chain(nested.iter().flat_map(Self::with_nested)).collect()
    }
}
