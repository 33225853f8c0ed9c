//! Tables such as `{ file = "a", exists = true }`, whose kind is named by one of their keys.

use serde::de::Error;
use serde_json::{Map, Value};

use super::wording::unknown;

/// Declares an enum of such tables. Unlike serde's untagged enums, it keeps errors precise.
///
/// A last `; else Variant(Type)` takes the kinds that `Type::kinds()` lists.
macro_rules! keyed_enum {
    ($(#[$meta:meta])* $name:ident {
        $($(#[$doc:meta])* $key:literal => $variant:ident($body:ident {
            $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)?
        })),+ $(,)?
        $(; else $open:ident($open_body:ident))?
    }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, serde::Serialize)]
        #[serde(untagged)]
        pub(crate) enum $name { $($variant($body),)+ $($open($open_body))? }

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
                $(if $open_body::kinds().any(|kind| table.contains_key(kind)) {
                    let body = serde_json::from_value(table.into());
                    return body.map(Self::$open).map_err(serde::de::Error::custom);
                })?
                let kinds = [$($key),+].into_iter()$(.chain($open_body::kinds()))?;
                Err($crate::contract::keyed::no_kind(&table, &Vec::from_iter(kinds)))
            }
        }
    };
}
pub(super) use keyed_enum;

pub(super) fn no_kind<E: Error>(table: &Map<String, Value>, kinds: &[&str]) -> E {
    match table.keys().max_by_key(|key| likeness(key, kinds)) {
        Some(key) => E::custom(unknown("field", key, kinds)),
        None => E::custom(format!("the table is empty; give one of `{}`", kinds.join("`, `"))),
    }
}

/// How close a key comes to the nearest kind, in thousandths.
fn likeness(key: &str, kinds: &[&str]) -> Option<u32> {
    kinds.iter().map(|kind| (strsim::jaro_winkler(key, kind) * 1000.0) as u32).max()
}
