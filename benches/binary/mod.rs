//! The build that is measured.

/// `$HOOKPROOF`, or else the one that cargo built for this benchmark.
pub fn binary() -> String {
    std::env::var("HOOKPROOF").unwrap_or_else(|_| env!("CARGO_BIN_EXE_hookproof").into())
}
