//! No sibling modules import each other, whether directly or through others. A crate's module `error` is exempt.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::workspace::{packages, sources};

/// The names that lead from the root of a crate to a module or an item.
type ItemPath = Vec<String>;

/// The code of each module, without its comments and its unit tests.
fn modules(package: &Value) -> BTreeMap<ItemPath, String> {
    let module = |(file, source): (std::path::PathBuf, String)| {
        let mut path: ItemPath = file.with_extension("").iter().map(|name| name.to_string_lossy().into()).collect();
        path.pop_if(|name| ["mod", "lib", "main"].contains(&name.as_str()));
        let lines = source.lines().take_while(|line| *line != "#[cfg(test)]");
        (path, lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n"))
    };
    sources(package).into_iter().map(module).collect()
}

/// The paths in some code. `a::{b, c::d}` gives `a::b` and `a::c::d`.
fn paths_in(code: &str) -> Vec<ItemPath> {
    let is_of_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    // What stands before each open brace. It is empty unless the brace is that of an import.
    let mut prefixes = vec![String::new()];
    let mut paths = Vec::new();
    for piece in code.split_inclusive(|c| !is_of_path(c)) {
        let word = piece.trim_end_matches(|c| !is_of_path(c));
        let path = format!("{}{word}", prefixes.last().map_or("", String::as_str));
        if piece.ends_with("::{") {
            prefixes.push(path);
            continue;
        }
        if !word.is_empty() {
            paths.push(path.split("::").map(String::from).collect());
        }
        if piece.ends_with('}') && prefixes.len() > 1 {
            prefixes.pop();
        }
    }
    paths
}

/// The imports of a crate. Each counts between the two sibling modules at which the paths of its ends part.
fn imports(modules: &BTreeMap<ItemPath, String>) -> BTreeSet<(String, String)> {
    // An item that a module exports again is counted where it is defined.
    let mut origins = BTreeMap::new();
    for (module, code) in modules {
        let exports = code.split(';').filter(|statement| statement.contains("use ") && statement.contains("pub"));
        for path in exports.flat_map(paths_in).filter(|path| path.len() > 1) {
            origins.insert([module, &path[path.len() - 1..]].concat(), [&module[..], &path[..]].concat());
        }
    }
    let mut imports = BTreeSet::new();
    // The error of a crate describes the types of the modules that return it.
    for (module, code) in modules.iter().filter(|(module, _)| module[..] != ["error"]) {
        for path in paths_in(code) {
            let mut path = match path[0].as_str() {
                "crate" => path[1..].to_vec(),
                "super" if !module.is_empty() => [&module[..module.len() - 1], &path[1..]].concat(),
                _ => continue,
            };
            if let Some(origin) = (1..=path.len()).find_map(|length| origins.get(&path[..length])) {
                path.clone_from(origin);
            }
            let Some(depth) = module.iter().zip(&path).position(|(ours, theirs)| ours != theirs) else { continue };
            if modules.contains_key(&path[..=depth]) {
                imports.insert((module[..=depth].join("::"), path[..=depth].join("::")));
            }
        }
    }
    imports
}

/// What is left of the imports without those that cannot be part of a cycle: an import of a module that imports
/// nothing, and an import by a module that nothing imports.
fn cycles(mut imports: BTreeSet<(String, String)>) -> BTreeSet<(String, String)> {
    loop {
        let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = imports.iter().cloned().unzip();
        let before = imports.len();
        imports.retain(|(from, to)| imported.contains(from) && importers.contains(to));
        if imports.len() == before {
            return imports;
        }
    }
}

#[test]
fn a_cycle_is_found_through_braces_and_exports() {
    let sources =
        [("", "pub use b::{Other, Thing};"), ("a", "use crate::{Thing, c};"), ("b", "super::a::f()"), ("c", "")];
    let modules = sources.map(|(name, code)| (name.split_terminator("::").map(String::from).collect(), code.into()));
    let expected = [("a", "b"), ("b", "a")].map(|(from, to)| (from.into(), to.into()));
    assert_eq!(cycles(imports(&modules.into())), expected.into());
}

#[test]
fn imports_between_sibling_modules_have_no_cycle() {
    let of_package = |package: &Value| (package["name"].to_string(), cycles(imports(&modules(package))));
    let found: Vec<_> = packages().iter().map(of_package).filter(|(_, cycles)| !cycles.is_empty()).collect();
    assert!(found.is_empty(), "these imports make cycles: {found:?}");
}
