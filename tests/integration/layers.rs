//! The source keeps to the layers of docs/architecture.md, and has no circle of imports.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::{UseTree, visit::Visit};

type Module = Vec<String>;

/// The paths that one file names, and those among them that it exports again.
#[derive(Default)]
struct Paths {
    named: Vec<Module>,
    exported: Vec<Module>,
}

fn leaves(tree: &UseTree, prefix: &[String]) -> Vec<Module> {
    let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
    match tree {
        UseTree::Path(path) => leaves(&path.tree, &with(&path.ident)),
        UseTree::Name(name) => vec![with(&name.ident)],
        UseTree::Rename(rename) => vec![with(&rename.ident)],
        UseTree::Glob(_) => vec![prefix.to_vec()],
        UseTree::Group(group) => group.items.iter().flat_map(|item| leaves(item, prefix)).collect(),
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.named.extend(leaves(&item.tree, &[]));
        if !matches!(item.vis, syn::Visibility::Inherited) {
            self.exported.extend(leaves(&item.tree, &[]));
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.named.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        syn::visit::visit_path(self, path);
    }

    /// Inline modules are left out: they are tests, which may use anything.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
}

fn absolute(module: &[String], path: &[String]) -> Option<Module> {
    match path[0].as_str() {
        "crate" => Some(path[1..].to_vec()),
        "self" => Some([module, &path[1..]].concat()),
        "super" => {
            let parent = &module[..module.len() - 1];
            absolute(parent, &path[1..]).or_else(|| Some([parent, &path[1..]].concat()))
        }
        _ => None,
    }
}

/// Returns which modules each one uses, among those that share its parent. A directory counts as one module.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = BTreeMap::new();
    for entry in walkdir::WalkDir::new(&src).into_iter().map(Result::unwrap) {
        let name = entry.path().strip_prefix(&src).unwrap().to_str().unwrap();
        let Some(name) = name.strip_suffix(".rs").filter(|name| !name.contains("tests")) else { continue };
        let mut paths = Paths::default();
        paths.visit_file(&syn::parse_file(&std::fs::read_to_string(entry.path()).unwrap()).unwrap());
        files.insert(name.trim_end_matches("/mod").split('/').map(str::to_owned).collect::<Module>(), paths);
    }
    let mut exports = BTreeMap::new();
    for (module, paths) in &files {
        for path in &paths.exported {
            let origin = absolute(module, path).unwrap_or_else(|| [&module[..], path].concat());
            exports.insert([&module[..], &path[path.len() - 1..]].concat(), origin);
        }
    }
    let mut imports: BTreeMap<Module, BTreeSet<Module>> = BTreeMap::new();
    for (module, paths) in &files {
        for path in paths.named.iter().filter(|path| path.len() > 1).filter_map(|path| absolute(module, path))
        {
            let path = (1..=path.len()).find_map(|length| exports.get(&path[..length])).unwrap_or(&path);
            let Some(fork) = module.iter().zip(path).position(|(ours, theirs)| ours != theirs) else {
                continue;
            };
            if files.contains_key(&path[..=fork]) {
                imports.entry(module[..=fork].to_vec()).or_default().insert(path[..=fork].to_vec());
            }
        }
    }
    imports
}

#[test]
fn a_module_uses_only_the_layers_below_its_own() {
    let layout =
        include_str!("../../docs/architecture.md").split("\n## ").find(|it| it.starts_with("Layout"));
    let mut layers = BTreeMap::new();
    for (row, line) in layout.unwrap().lines().filter(|line| line.starts_with("| `")).enumerate() {
        layers.extend(line.split('|').nth(1).unwrap().split('`').skip(1).step_by(2).map(|name| (name, row)));
    }
    let layer = |name: &String| *layers.get(name.as_str()).unwrap_or_else(|| panic!("`{name}` has no layer"));
    let mut upward = Vec::new();
    for (module, used) in imports().iter().filter(|(module, _)| module.len() == 1) {
        let not_below = used.iter().filter(|other| layer(&other[0]) <= layer(&module[0]));
        upward.extend(not_below.map(|other| format!("{} uses {}", module[0], other[0])));
    }
    assert_eq!(upward, [""; 0]);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut imports = imports();
    assert!(imports.len() > 100, "the imports were not read");
    // What remains after this is in a circle, or lies between two.
    loop {
        let users: BTreeSet<Module> = imports.keys().cloned().collect();
        let used: BTreeSet<Module> = imports.values().flatten().cloned().collect();
        imports.retain(|module, others| used.contains(module) && !others.is_disjoint(&users));
        if imports.len() == users.len() {
            break;
        }
    }
    assert_eq!(imports.keys().map(|module| module.join("/")).collect::<Vec<_>>(), [""; 0]);
}
