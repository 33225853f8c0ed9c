//! Reads the versions of an agent's installed copies from their files, without starting any.

use std::path::Path;

use super::cache::Cache;
use super::manifest::Manifest;
use super::package::package_version;
use super::program::Search;

/// The version of the copy on PATH or in hookproof's cache, if that is later than `than`.
pub(crate) fn newer_version(manifest: &Manifest, than: &str) -> Option<String> {
    let (search, known) = (Search::from_env(), numbers(than)?);
    let names = manifest.program().names.iter();
    let on_path = names.filter_map(|name| search.on_path(name).into_iter().next());
    let cached = Cache::from_env().and_then(|cache| cache.program(manifest));
    let mut versions = on_path.chain(cached).filter_map(|program| version_of(manifest, &program));
    versions.find(|version| numbers(version).is_some_and(|found| found > known))
}

/// Outside npm, installers name the real file or its folder after the version.
fn version_of(manifest: &Manifest, program: &Path) -> Option<String> {
    package_version(manifest, program).or_else(|| {
        let real = program.canonicalize().ok()?;
        let mut names = real.iter().rev().take(2).filter_map(|name| name.to_str());
        names.find(|name| numbers(name).is_some()).map(str::to_owned)
    })
}

/// The three numbers of a version such as `1.2.3` or `1.2.3-preview.1`.
fn numbers(version: &str) -> Option<[u64; 3]> {
    let parts = version.split(['-', '+']).next()?.split('.');
    parts.map(|part| part.parse().ok()).collect::<Option<Vec<_>>>()?.try_into().ok()
}
