//! Names for sessions and for content.

use sha2::{Digest, Sha256};

/// A version 4 UUID, which some engines demand of a session id.
pub(crate) fn random_uuid() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    // The `4` and the `8` mark it as a random one.
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

/// The SHA-256 of some bytes, as `sha256sum` prints it.
pub(crate) fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
