//! Imports point one way: down the list in lib.rs, and never in a circle within a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src");

/// Each file's code without comments and tests, by its module's path.
fn modules(folder: &Path, parent: &[String], all: &mut BTreeMap<Vec<String>, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        let own = if name == "mod" { parent.to_vec() } else { [parent, &[name]].concat() };
        match own.last().map(String::as_str) {
            Some("tests" | "lib") => {}
            _ if path.is_dir() => modules(&path, &own, all),
            _ => {
                let text = fs::read_to_string(path).unwrap();
                let code = text.lines().filter_map(|line| line.split("//").next());
                all.insert(own, code.collect::<Vec<_>>().join("\n"));
            }
        }
    }
}

/// The paths that the text starts with. Braces give several.
fn paths(text: &mut &str) -> Vec<Vec<String>> {
    *text = text.trim_start();
    if text.starts_with('{') {
        let mut all = Vec::new();
        while !text.starts_with('}') {
            *text = &text[1..];
            all.extend(paths(text));
            *text = &text[text.find([',', '}']).unwrap()..];
        }
        *text = &text[1..];
        return all;
    }
    let (name, rest) =
        text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap());
    *text = rest.strip_prefix("::").unwrap_or(rest);
    let tails = if rest.starts_with("::") { paths(text) } else { vec![vec![]] };
    tails.into_iter().map(|tail| [vec![name.to_string()], tail].concat()).collect()
}

/// Every pair of a module and another that it names.
fn imports() -> BTreeSet<(Vec<String>, Vec<String>)> {
    let (mut all, mut pairs) = (BTreeMap::new(), BTreeSet::new());
    modules(Path::new(SOURCE), &[], &mut all);
    for (module, code) in &all {
        for (word, base) in [("crate::", &[][..]), ("super::", &module[..module.len() - 1])] {
            for path in code.split(word).skip(1).flat_map(|mut text| paths(&mut text)) {
                let path = [base, &path].concat();
                let file = (1..=path.len()).rev().find(|length| all.contains_key(&path[..*length]));
                pairs.extend(file.map(|length| (module.clone(), path[..length].to_vec())));
            }
        }
    }
    assert!(pairs.len() > 100, "the imports were not found");
    pairs
}

#[test]
fn a_module_uses_only_the_layers_before_its_own() {
    // Modules with no blank line between them are one layer, and do not use each other.
    let root = fs::read_to_string(format!("{SOURCE}/lib.rs")).unwrap().replace('\r', "");
    let layer = |name| root.split("\n\n").position(|part| part.contains(&format!("mod {name};")));
    for (user, used) in imports() {
        let downwards = layer(used[0].clone()).unwrap() < layer(user[0].clone()).unwrap();
        assert!(user[0] == used[0] || downwards, "{user:?} uses {used:?}");
    }
}

#[test]
fn no_modules_use_each_other_in_a_circle() {
    // A part may use its folder's own file, which holds what the parts share.
    let mut pairs = imports();
    pairs.retain(|(user, used)| !user.starts_with(used));
    loop {
        let users: BTreeSet<_> = pairs.iter().map(|(user, _)| user.clone()).collect();
        let (used, count): (BTreeSet<_>, _) =
            (pairs.iter().map(|(_, used)| used.clone()).collect(), pairs.len());
        pairs.retain(|pair| used.contains(&pair.0) && users.contains(&pair.1));
        if pairs.len() == count {
            break;
        }
    }
    assert!(pairs.is_empty(), "these form a circle: {pairs:?}");
}
