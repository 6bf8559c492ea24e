//! Finds the child modules of a configuration.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;

use crate::address::ModulePath;
use crate::evidence::config::{Module, SourceFile};
use crate::files;
use crate::json::from_document;

/// These bound a module that calls itself.
const MOST_CALLS: usize = 20_000;
const DEEPEST_CALL: usize = 32;

#[derive(serde::Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Installed>,
}

#[derive(Default, serde::Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Installed {
    /// The dotted names of the calls; 0.11 has numbered sources here instead.
    key: String,
    source: String,
    dir: String,
    /// 0.11's path inside the package.
    root: String,
}

/// By the names of the calls that lead to them.
type Modules = BTreeMap<Vec<String>, Arc<Module>>;

pub fn load(
    root: &Path,
    data_directory: &Path,
    root_module: &Arc<Module>,
    read: impl Fn(&Path) -> Vec<SourceFile>,
) -> Modules {
    let manifest = files::read_text(&data_directory.join("modules/modules.json")).ok().flatten();
    let installed = manifest
        .and_then(|text| from_document::<Manifest>(&text).ok())
        .map(|manifest| manifest.modules)
        .unwrap_or_default();
    let by_key: BTreeMap<_, _> = installed.iter().map(|module| (&*module.key, module)).collect();
    // None where one source lies in several directories.
    let mut by_source = BTreeMap::new();
    for module in installed.iter().filter(|module| module.key.starts_with("1.")) {
        by_source.entry(&*module.source).or_insert(Some(module)).take_if(|first| first.dir != module.dir);
    }

    let mut modules = Modules::new();
    let mut parsed = BTreeMap::<PathBuf, Option<Arc<Module>>>::new();
    let mut pending = VecDeque::from([(Vec::<String>::new(), root.to_owned(), root_module.clone())]);
    while let Some((names, directory, module)) = pending.pop_front().filter(|_| modules.len() < MOST_CALLS) {
        for (name, call) in &module.calls {
            let names = [&names[..], std::slice::from_ref(name)].concat();
            // Only the manifest tells what a `source` that is an expression has installed.
            let source = call.source.as_literal();
            let path = if call.is_local() {
                source.map(|source| directory.join(source))
            } else {
                let found = by_key.get(&*names.join(".")).copied().or_else(|| *by_source.get(source?)?);
                found.map(|module| root.join(&module.dir).join(&module.root))
            };
            let Some(path) =
                path.and_then(|path| path.canonicalize().ok()).filter(|_| names.len() <= DEEPEST_CALL)
            else {
                continue;
            };
            let child = parsed.entry(path.clone()).or_insert_with(|| {
                let files = read(&path);
                (!files.is_empty()).then(|| Arc::new(Module::parse(files)))
            });
            pending.extend(child.clone().map(|child| (names, path, child)));
        }
        modules.insert(names, module);
    }
    modules
}

/// What could not be read or found, each as a clause.
pub fn gaps(modules: &Modules) -> impl Iterator<Item = String> + use<> {
    let mut gaps = IndexSet::new();
    for (names, module) in modules {
        gaps.extend(module.unread.iter().map(|file| format!("{file} could not be read")));
        let called = module.calls.keys().map(|name| [&names[..], std::slice::from_ref(name)].concat());
        let lost = called.filter(|names| !modules.contains_key(names));
        gaps.extend(lost.map(|names| format!("{} is not installed", ModulePath::from_names(names))));
    }
    gaps.into_iter()
}
