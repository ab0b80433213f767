//! No modules of this crate import each other, whether directly or through others.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The names that lead from the root of the crate to a module.
type ModulePath = Vec<String>;

/// Collects the source of every module under `folder`, without its unit tests.
fn read_modules(folder: &Path, parent: &[String], sources: &mut BTreeMap<ModulePath, String>) {
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let module = if name == "mod" || name == "lib" { parent.to_vec() } else { [parent, &[name]].concat() };
        if path.is_dir() {
            read_modules(&path, &module, sources);
        } else {
            let source = std::fs::read_to_string(&path).unwrap();
            sources.insert(module, source.split("#[cfg(test)]").next().unwrap().to_owned());
        }
    }
}

/// The paths that a module's code names through `crate::` or `super::`, each from the root of the crate.
fn paths_named(module: &[String], source: &str) -> Vec<ModulePath> {
    let code = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    let words = code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':'));
    let mut paths = Vec::new();
    for word in words {
        let names: Vec<_> = word.split("::").map(String::from).collect();
        match names.split_first() {
            Some((first, rest)) if first == "crate" && !rest.is_empty() => paths.push(rest.to_vec()),
            Some((first, rest)) if first == "super" && !rest.is_empty() => {
                paths.push([&module[..module.len() - 1], rest].concat());
            }
            _ => {}
        }
    }
    paths
}

#[test]
fn imports_between_sibling_modules_have_no_cycle() {
    let mut sources = BTreeMap::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[], &mut sources);

    // An import counts between the two siblings at which the paths of its ends part.
    let mut imports = BTreeSet::new();
    for (module, source) in &sources {
        for path in paths_named(module, source) {
            assert!(
                sources.contains_key(&path[..1]),
                "{module:?} imports {path:?} from the root, which hides its module"
            );
            let Some(depth) = module.iter().zip(&path).position(|(ours, theirs)| ours != theirs) else { continue };
            if sources.contains_key(&path[..=depth]) {
                imports.insert((module[..=depth].join("::"), path[..=depth].join("::")));
            }
        }
    }
    assert!(imports.contains(&("model".into(), "format".into())), "the imports were not found");

    // An import of a module that imports nothing cannot be part of a cycle, and nor can an import by a module that
    // nothing imports.
    loop {
        let (importers, imported): (BTreeSet<_>, BTreeSet<_>) = imports.iter().cloned().unzip();
        let before = imports.len();
        imports.retain(|(from, to)| imported.contains(from) && importers.contains(to));
        if imports.len() == before {
            break;
        }
    }
    assert!(imports.is_empty(), "these imports make a cycle: {imports:#?}");
}
