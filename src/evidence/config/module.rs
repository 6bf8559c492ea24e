//! The files of one directory, as facts.

use std::collections::{BTreeMap, BTreeSet};

use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body};
use hcl_edit::visit::Visit;
use serde_json::Value;

use super::expression::{Argument, Keys, References, address_text, key_text, literal, normalize_expression};
use super::moves::{Moved, Moves};
use super::source::{Declaration, SourceFile, mentions_encryption};
use crate::address::{Address, InstanceAddress, Mode, ModulePath, ResourceAddress};

#[derive(Clone, Copy, Debug)]
pub enum Declared<T> {
    Yes(T),
    No,
    /// A file or a module that could hold it was not read.
    Unknown,
}

impl<T> Declared<T> {
    pub fn found(self) -> Option<T> {
        if let Self::Yes(found) = self { Some(found) } else { None }
    }
}

#[derive(Debug, Default)]
pub struct Module {
    pub resources: BTreeMap<ResourceAddress, ResourceBlock>,
    pub calls: BTreeMap<String, Call>,
    /// By local name and alias, each provider configuration, with its `for_each` if it has one.
    pub providers: BTreeMap<(String, Option<String>), Option<Keys>>,
    /// The `source` of each required provider, by local name.
    pub required_providers: BTreeMap<String, Argument>,
    pub moves: Moves,
    /// The targets of those `import` blocks that name one instance.
    pub imports: BTreeSet<InstanceAddress>,
    /// The resources, without keys, of those `import` blocks whose target has an expression as a key.
    pub dynamic_imports: BTreeSet<ResourceAddress>,
    /// What `removed` blocks name, with their `destroy` if they have one.
    pub removals: BTreeMap<Address, Option<bool>>,
    pub outputs: BTreeMap<String, Declaration>,
    /// Each input variable, with whether it is declared sensitive or ephemeral.
    pub variables: BTreeMap<String, bool>,
    pub backend: Option<Backend>,
    pub encrypts_state: bool,
    /// Each file that could not be parsed, with the place.
    pub unread: Vec<String>,
    /// Whether one of those seems to configure a backend.
    pub may_hide_backend: bool,
    /// Whether one of those could hold an `encryption` block.
    pub may_hide_encryption: bool,
    /// What each resource, local value, output and module call reads.
    reads: BTreeMap<String, BTreeSet<String>>,
    local_keys: BTreeMap<String, Keys>,
}

#[derive(Debug, Default)]
pub struct ResourceBlock {
    pub repetition: Repetition,
    pub declaration: Declaration,
    /// The normalized expression of its `count` or `for_each`.
    pub repetition_expression: Option<String>,
    pub region: Argument,
    /// The values of its arguments that are string literals.
    pub string_literals: BTreeSet<String>,
    /// The local name of its provider.
    pub provider: String,
    pub for_each: Keys,
    pub create_before_destroy: bool,
    pub prevent_destroy: bool,
    /// OpenTofu's `destroy = false`.
    pub skip_destroy: bool,
    /// The resources that it reads as `element(NAME.*.attribute, count.index)`.
    pub element_splats: BTreeSet<String>,
}

#[derive(Debug, Default)]
pub struct Call {
    pub source: Argument,
    pub repetition: Repetition,
    pub for_each: Keys,
    pub declaration: Declaration,
}

impl Call {
    /// Whether its module is among the user's own files.
    pub fn is_local(&self) -> bool {
        self.source.as_literal().is_some_and(|source| source.starts_with("./") || source.starts_with("../"))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Repetition {
    #[default]
    Single,
    /// With its value, if that is a literal.
    Count(Option<i64>),
    ForEach,
    /// OpenTofu's `enabled`: one instance without a key, or none.
    Optional,
}

/// Its settings may be credentials, so `Debug` shows none.
pub struct Backend {
    pub kind: String,
    /// None stands for a value that is no literal.
    pub settings: BTreeMap<String, Option<Value>>,
}

impl std::fmt::Debug for Backend {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.kind)
    }
}

impl Repetition {
    fn of(body: &Body) -> Option<Self> {
        if let Some(count) = attribute(body, "count") {
            let quoted = count.as_str().and_then(|text| text.parse().ok());
            return Some(Self::Count(quoted.or_else(|| literal(count)?.as_i64())));
        }
        let enabled = body.get_blocks("lifecycle").any(|lifecycle| lifecycle.body.has_attribute("enabled"));
        body.has_attribute("for_each").then_some(Self::ForEach).or(enabled.then_some(Self::Optional))
    }

    pub fn is_never_empty(self) -> bool {
        matches!(self, Self::Single | Self::Count(Some(1..)))
    }
}

fn attribute<'b>(body: &'b Body, name: &str) -> Option<&'b Expression> {
    body.get_attribute(name).map(|attribute| &attribute.value)
}

/// A switch in the `lifecycle` block. One that is no literal may be on, and so counts as on.
fn lifecycle(body: &Body, name: &str) -> Option<bool> {
    let value = body.get_blocks("lifecycle").find_map(|lifecycle| attribute(&lifecycle.body, name))?;
    Some(value.as_bool() != Some(false) && value.as_str() != Some("false"))
}

fn address(body: &Body, name: &str) -> Option<Address> {
    address_text(attribute(body, name)?).parse().ok()
}

impl Module {
    pub fn parse(mut files: Vec<SourceFile>) -> Self {
        files.sort_by_key(|file| (file.is_override(), file.name.clone()));
        let mut module = Self::default();
        for file in files {
            match file.blocks() {
                Ok(blocks) => blocks.into_iter().for_each(|(block, at)| module.add(&block, at)),
                Err(place) => {
                    let starts_backend = |line: &str| {
                        ["backend \"", "\"backend\"", "cloud {"]
                            .iter()
                            .any(|start| line.trim_start().starts_with(start))
                    };
                    module.may_hide_backend |= file.text.iter().any(|text| text.lines().any(starts_backend));
                    module.may_hide_encryption |=
                        file.text.as_ref().map_or(true, |text| mentions_encryption(text));
                    module.unread.push(format!("{} ({place})", file.path));
                }
            }
        }
        module
    }

    /// The answer for something that the files that were read do not declare.
    pub fn lacks<T>(&self) -> Declared<T> {
        if self.unread.is_empty() { Declared::No } else { Declared::Unknown }
    }

    /// Whether one block reads another, directly or through others of this module.
    pub fn reaches(&self, from: &str, to: &str) -> bool {
        self.read_through(from, |_| true).contains(to)
    }

    /// What a block reads, and what those of them read that `passes`.
    pub fn read_through<'m>(&'m self, from: &'m str, passes: impl Fn(&str) -> bool) -> BTreeSet<&'m str> {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
        while let Some(name) = pending.pop() {
            let reads = self.reads.get(name).into_iter().flatten().map(String::as_str);
            pending.extend(reads.filter(|read| seen.insert(*read) && passes(read)));
        }
        seen
    }

    /// The keys of a `for_each`, if they are written out, or `variable` knows them.
    pub fn keys(
        &self,
        keys: &Keys,
        variable: impl Fn(&str) -> Option<BTreeSet<String>>,
    ) -> Option<BTreeSet<String>> {
        match keys {
            Keys::Local(name) => match self.local_keys.get(name)? {
                Keys::Local(_) => None,
                keys => self.keys(keys, variable),
            },
            Keys::Written(keys) => Some(keys.clone()),
            Keys::Variable(name) => variable(name),
            Keys::Unknown => None,
        }
    }

    /// A later block of the same name overrides what it sets, as in an override file.
    fn add(&mut self, block: &Block, declaration: Declaration) {
        let body = &block.body;
        let labels: Vec<_> = block.labels.iter().map(|label| label.as_str()).collect();
        match (block.ident.as_str(), &*labels) {
            (kind @ ("resource" | "data"), [type_name, name]) => {
                let mode = if kind == "data" { Mode::Data } else { Mode::Managed };
                let (type_name, name) = ((*type_name).to_owned(), (*name).to_owned());
                let address = ResourceAddress { module: ModulePath::default(), mode, type_name, name };
                let element_splats = self.add_reads(address.to_string(), body);
                let resource = self.resources.entry(address).or_default();
                resource.repetition = Repetition::of(body).unwrap_or(resource.repetition);
                if let Some(expression) = attribute(body, "count").or(attribute(body, "for_each")) {
                    resource.repetition_expression = Some(normalize_expression(expression));
                }
                if let Some(region) = attribute(body, "region") {
                    resource.region = Argument::from_expression(region);
                }
                let literals = body.attributes().filter_map(|argument| argument.value.as_str());
                resource.string_literals.extend(literals.map(str::to_owned));
                resource.element_splats.extend(element_splats);
                resource.declaration = declaration;
                resource.for_each = Keys::of_block(body).unwrap_or(std::mem::take(&mut resource.for_each));
                if let Some(provider) = attribute(body, "provider") {
                    resource.provider =
                        address_text(provider).split(['.', '[']).next().unwrap_or_default().to_owned();
                } else if resource.provider.is_empty() {
                    resource.provider = labels[0].split('_').next().unwrap_or_default().to_owned();
                }
                resource.create_before_destroy =
                    lifecycle(body, "create_before_destroy").unwrap_or(resource.create_before_destroy);
                resource.prevent_destroy =
                    lifecycle(body, "prevent_destroy").unwrap_or(resource.prevent_destroy);
                resource.skip_destroy =
                    lifecycle(body, "destroy").map_or(resource.skip_destroy, |destroy| !destroy);
            }
            ("module", [name]) => {
                self.add_reads(format!("module.{name}"), body);
                let call = self.calls.entry((*name).to_owned()).or_default();
                call.declaration = declaration;
                call.for_each = Keys::of_block(body).unwrap_or(std::mem::take(&mut call.for_each));
                call.repetition = Repetition::of(body).unwrap_or(call.repetition);
                if let Some(source) = attribute(body, "source") {
                    call.source = Argument::from_expression(source);
                }
            }
            ("provider", [name]) => {
                let alias = attribute(body, "alias").map(address_text);
                self.providers.insert(((*name).to_owned(), alias), Keys::of_block(body));
            }
            ("locals", []) => {
                for local in body.attributes() {
                    let mut references = References::default();
                    references.visit_expr(&local.value);
                    self.local_keys.insert(local.key.as_str().to_owned(), Keys::of(&local.value));
                    self.reads.insert(format!("local.{}", local.key.as_str()), references.names);
                }
            }
            ("output", [name]) => {
                self.add_reads(format!("output.{name}"), body);
                self.outputs.insert((*name).to_owned(), declaration);
            }
            ("variable", [name]) => {
                let is_on =
                    |switch| attribute(body, switch).is_some_and(|value| value.as_bool() != Some(false));
                *self.variables.entry((*name).to_owned()).or_default() |=
                    is_on("sensitive") || is_on("ephemeral");
            }
            ("moved", []) => {
                if let Some((from, to)) = address(body, "from").zip(address(body, "to")) {
                    self.moves.add(Moved { from, to, declaration });
                }
            }
            ("import", []) => self.add_import(body),
            ("removed", []) => {
                let destroys = lifecycle(body, "destroy");
                self.removals.extend(address(body, "from").map(|from| (from, destroys)));
            }
            ("terraform", []) => body.blocks().for_each(|inner| self.add_setting(inner)),
            _ => {}
        }
    }

    fn add_import(&mut self, body: &Body) {
        let Some(target) = attribute(body, "to").map(address_text) else { return };
        if let Ok(address) = target.parse::<Address>() {
            self.imports.extend(address.instance());
            return;
        }
        let mut without_keys = String::new();
        let mut depth = 0;
        for character in target.chars() {
            match character {
                '[' => depth += 1,
                ']' => depth -= 1,
                _ if depth == 0 => without_keys.push(character),
                _ => {}
            }
        }
        if let Ok(address) = without_keys.parse::<Address>() {
            self.dynamic_imports.extend(address.resource().cloned());
        }
    }

    fn add_reads(&mut self, name: String, body: &Body) -> BTreeSet<String> {
        let mut references = References::default();
        let is_ignored_block =
            |block: &&Block| ["provisioner", "connection", "lifecycle"].contains(&block.ident.as_str());
        body.attributes().for_each(|attribute| references.visit_expr(&attribute.value));
        body.blocks()
            .filter(|block| !is_ignored_block(block))
            .for_each(|block| references.visit_block(block));
        // What only those blocks read cannot force a replacement.
        let element_splats = std::mem::take(&mut references.element_splats);
        body.blocks().filter(is_ignored_block).for_each(|block| references.visit_block(block));
        let quoted = attribute(body, "depends_on").and_then(Expression::as_array).into_iter().flatten();
        let reads = self.reads.entry(name).or_default();
        reads.extend(quoted.filter_map(Expression::as_str).map(str::to_owned).chain(references.names));
        element_splats
    }

    fn add_setting(&mut self, block: &Block) {
        match block.ident.as_str() {
            kind @ ("backend" | "cloud" | "state_store") => {
                let label = block.labels.first().filter(|_| kind == "backend").map(|label| label.as_str());
                let settings = block
                    .body
                    .attributes()
                    .map(|setting| (setting.key.as_str().to_owned(), literal(&setting.value)));
                self.backend =
                    Some(Backend { kind: label.unwrap_or(kind).to_owned(), settings: settings.collect() });
            }
            "encryption" => self.encrypts_state = true,
            "required_providers" => {
                for provider in block.body.attributes() {
                    let mut settings = provider.value.as_object().into_iter().flatten();
                    let source = settings
                        .find(|(key, _)| key_text(key) == "source")
                        .map_or(Argument::Unset, |(_, value)| Argument::from_expression(value.expr()));
                    let name = provider.key.as_str();
                    self.required_providers.insert(name.to_owned(), source);
                }
            }
            _ => {}
        }
    }
}
