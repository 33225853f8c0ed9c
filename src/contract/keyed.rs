//! Tables such as `{ file = "a", exists = true }`, whose kind is named by one of their keys.

use serde::de::Error;
use serde_json::{Map, Value};

/// Declares an enum of such tables. Unlike serde's untagged enums, it keeps errors precise.
macro_rules! keyed_enum {
    ($(#[$meta:meta])* $name:ident {
        $($(#[$doc:meta])* $key:literal => $variant:ident($body:ident {
            $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)?
        })),+ $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        #[serde(untagged)]
        pub(crate) enum $name { $($variant($body)),+ }

        $(
            $(#[$doc])*
            #[derive(Debug, Clone, Default, PartialEq, serde::Serialize, serde::Deserialize)]
            #[serde(deny_unknown_fields, rename_all = "kebab-case")]
            pub(crate) struct $body { $($(#[$field_meta])* pub $field: $type),* }
        )+

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let table = serde_json::Map::deserialize(input)?;
                $(if table.contains_key($key) {
                    let body = serde_json::from_value(table.into());
                    return body.map(Self::$variant).map_err(serde::de::Error::custom);
                })+
                Err($crate::contract::keyed::no_kind(&table, &[$($key),+]))
            }
        }
    };
}
pub(super) use keyed_enum;

pub(super) fn no_kind<E: Error>(table: &Map<String, Value>, kinds: &'static [&'static str]) -> E {
    let likeness = |key: &&String| {
        let scores = kinds.iter().map(|kind| (strsim::jaro_winkler(key, kind) * 1000.0) as u32);
        scores.max()
    };
    match table.keys().max_by_key(likeness) {
        Some(key) => E::unknown_field(key, kinds),
        None => E::custom(format!("the table is empty; give one of `{}`", kinds.join("`, `"))),
    }
}
