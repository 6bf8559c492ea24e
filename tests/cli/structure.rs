//! Data flows one way: no two source files import each other, and no layer uses one above it.

use std::collections::{BTreeMap, BTreeSet};

use syn::visit::{self, Visit};
use syn::{ItemMod, ItemUse, UseTree, Visibility};

use crate::support::repository;

/// Each may use only those before it.
const LAYERS: [&str; 28] = [
    "grouping",
    "parallel",
    "pattern",
    "buffer",
    "json",
    "address",
    "wording",
    "redact",
    "shell",
    "state",
    "files",
    "terminal",
    "knowledge",
    "evidence",
    "analysis",
    "edit",
    "finding",
    "rules",
    "repair",
    "engine",
    "store",
    "live",
    "commit",
    "settings",
    "baseline",
    "report",
    "cli",
    "commands",
];

type Path = Vec<String>;

#[derive(Default)]
struct File {
    module: Path,
    /// By the name that other files know it under.
    exports: BTreeMap<String, Path>,
    uses: Vec<Path>,
}

impl File {
    fn absolute(&self, path: &[String]) -> Path {
        match path.first().map(String::as_str) {
            Some("crate") => path[1..].to_vec(),
            _ => {
                let up = path.iter().take_while(|step| *step == "super").count();
                [&self.module[..self.module.len() - up], &path[up..]].concat()
            }
        }
    }
}

/// Each name that a `use` brings in, with its path.
fn flatten(tree: &UseTree, prefix: &[String]) -> Vec<(String, Path)> {
    let with = |name: &syn::Ident| [prefix, &[name.to_string()]].concat();
    match tree {
        UseTree::Path(path) => flatten(&path.tree, &with(&path.ident)),
        UseTree::Name(name) => vec![(name.ident.to_string(), with(&name.ident))],
        UseTree::Rename(rename) => vec![(rename.rename.to_string(), with(&rename.ident))],
        UseTree::Glob(_) => vec![("*".to_owned(), prefix.to_vec())],
        UseTree::Group(group) => group.items.iter().flat_map(|item| flatten(item, prefix)).collect(),
    }
}

impl Visit<'_> for File {
    fn visit_item_use(&mut self, item: &ItemUse) {
        for (name, path) in flatten(&item.tree, &[]) {
            let path = self.absolute(&path);
            if matches!(item.vis, Visibility::Inherited) {
                self.uses.push(path)
            } else {
                _ = self.exports.insert(name, path)
            }
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let steps: Path = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        if steps.len() > 1 {
            self.uses.push(self.absolute(&steps));
        }
        visit::visit_path(self, path);
    }

    /// The only inline modules are unit tests.
    fn visit_item_mod(&mut self, _: &ItemMod) {}
}

fn files() -> BTreeMap<Path, File> {
    let entries =
        walkdir::WalkDir::new(repository("src")).into_iter().map(|entry| entry.unwrap().into_path());
    let sources = entries.filter(|path| {
        path.extension().is_some_and(|extension| extension == "rs") && !path.ends_with("main.rs")
    });
    let parsed = sources.map(|path| {
        let relative = path.strip_prefix(repository("src")).unwrap().with_extension("");
        let mut module: Path = relative.iter().map(|step| step.to_str().unwrap().to_owned()).collect();
        module.pop_if(|last| last == "mod" || last == "lib");
        let mut file = File { module: module.clone(), ..File::default() };
        file.visit_file(&syn::parse_file(&std::fs::read_to_string(path).unwrap()).unwrap());
        (module, file)
    });
    parsed.collect()
}

/// The file that defines what a path names, past any re-exports.
fn definition<'f>(files: &'f BTreeMap<Path, File>, path: &[String]) -> &'f Path {
    let file = (0..=path.len()).rev().find_map(|length| files.get(&path[..length])).unwrap();
    let exported = path.get(file.module.len()).and_then(|name| file.exports.get(name));
    exported.filter(|target| *target != path).map_or(&file.module, |target| definition(files, target))
}

fn imports() -> BTreeMap<Path, BTreeSet<Path>> {
    let files = files();
    let of = |file: &File| {
        file.uses
            .iter()
            .map(|path| definition(&files, path).clone())
            .filter(|used| *used != file.module)
            .collect()
    };
    files.iter().map(|(module, file)| (module.clone(), of(file))).collect()
}

#[test]
fn no_files_import_each_other() {
    let mut left = imports();
    assert!(left[&["commit".to_owned()][..]].contains(&["store".to_owned(), "backend".to_owned()][..]));
    // What is left after peeling off the files that import nothing, or that nothing imports, holds a circle.
    let is_outside = |left: &BTreeMap<Path, BTreeSet<Path>>, module: &Path| {
        left[module].iter().all(|used| !left.contains_key(used))
            || left.values().all(|used| !used.contains(module))
    };
    while let Some(module) = left.keys().find(|module| is_outside(&left, module)).cloned() {
        left.remove(&module);
    }
    let describe = |(module, used): (&Path, &BTreeSet<Path>)| {
        let used: Vec<_> =
            used.iter().filter(|used| left.contains_key(*used)).map(|used| used.join("::")).collect();
        format!("{} -> {}", module.join("::"), used.join(", "))
    };
    assert_eq!(left.iter().map(describe).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn no_layer_uses_a_later_one() {
    let layer = |module: &Path| {
        LAYERS.iter().position(|name| *name == module[0]).unwrap_or_else(|| panic!("{module:?} has no layer"))
    };
    let imports = imports();
    let all = imports.iter().flat_map(|(module, used)| used.iter().map(move |used| (module, used)));
    let upward = all.filter(|(module, used)| layer(used) > layer(module));
    assert_eq!(
        upward
            .map(|(module, used)| format!("{} -> {}", module.join("::"), used.join("::")))
            .collect::<Vec<_>>(),
        [""; 0]
    );
}

/// A pattern is compiled when it is first used, which for some is only in a rare incident.
#[test]
fn every_pattern_compiles() {
    let literal = regex::Regex::new(r##"(?s)pattern!\(\s*(?:r#"(.*?)"#|r"(.*?)")\s*\)"##).unwrap();
    let files = walkdir::WalkDir::new(repository("src"))
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    let source: String = files.map(|file| std::fs::read_to_string(file.path()).unwrap()).collect();
    let patterns: Vec<_> = literal.captures_iter(&source).map(|found| found.extract::<1>().1[0]).collect();
    assert_eq!(patterns.len(), source.matches("pattern!(").count());
    patterns.into_iter().for_each(|pattern| drop(regex::Regex::new(pattern).unwrap()));
}
