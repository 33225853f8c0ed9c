//! Why a run could not take place, or could not be recorded.

use std::error::Error;
use std::{fmt, io};

use super::selection::SelectionError;
use crate::contract::source::SourceError;
use crate::report::baseline::BaselineError;
use crate::report::claim::NoClaim;
use crate::report::destination::WriteError;
use crate::sandbox::SandboxError;

/// Bad input or trouble on the machine. It is never a verdict on the engine.
#[derive(Debug)]
pub struct HarnessError(Box<dyn Error + Send + Sync>);

impl HarnessError {
    pub(super) fn new(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(cause.into())
    }

    pub(super) fn is_empty_selection(&self) -> bool {
        self.0.downcast_ref().is_some_and(SelectionError::is_empty_selection)
    }
}

impl fmt::Display for HarnessError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&in_library_terms(&self.0.to_string()))
    }
}

impl Error for HarnessError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}

macro_rules! causes {
    ($($cause:ty),+) => {$(
        #[doc(hidden)]
        impl From<$cause> for HarnessError {
            fn from(cause: $cause) -> Self {
                Self::new(cause)
            }
        }
    )+};
}
causes!(BaselineError, NoClaim, SandboxError, SelectionError, SourceError, WriteError, io::Error);

/// Advice that was worded for the command line, as it applies to a test.
pub(super) fn in_library_terms(advice: &str) -> String {
    advice.replace("--bless", "HOOKPROOF_BLESS=1")
}
