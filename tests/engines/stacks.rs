//! Random configurations of nested, counted and keyed modules, and random changes to them.
//!
//! Every object has a *meaning* that no change of its address alters, which is what a cure is judged by.

use std::collections::BTreeMap;

use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    One,
    Count,
    ForEach,
}

/// A resource of a group. The group's resources share one list, and may read each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Named,
    /// Named, with a natural key.
    File,
    /// Nothing tells one from another.
    Secret,
    /// Nameless, and holds the ids of the named one and the secret.
    Link,
    /// Its name has the secret's id inside.
    Suffixed,
    /// Its name can change in place.
    Labelled,
}

#[derive(Clone, Debug)]
enum Content {
    Group(Vec<(Part, String)>),
    Call(String, Vec<Item>),
}

#[derive(Clone, Debug)]
struct Item {
    style: Style,
    /// Keys and values. A call that only wraps has one, with an empty value.
    entries: Vec<(String, String)>,
    content: Content,
    size: u32,
}

#[derive(Clone)]
pub struct Stack {
    items: Vec<Item>,
    rng: Rng,
    /// Whether it uses real providers, which are slower than the engine's own.
    has_providers: bool,
    /// Otherwise they are local values, which shows the plan which resources share one.
    has_inline_lists: bool,
}

fn word(rng: &mut Rng) -> String {
    (0..6).map(|_| rng.lowercase()).collect()
}

impl Item {
    fn is_wrapper(&self) -> bool {
        self.entries.first().is_some_and(|(_, value)| value.is_empty())
    }

    /// Without a name somewhere, one member is as good as another.
    fn has_names(&self) -> bool {
        match &self.content {
            Content::Group(parts) => parts.iter().any(|(part, _)| *part != Part::Secret),
            Content::Call(_, items) => items.iter().any(Self::has_names),
        }
    }
}

impl Stack {
    pub fn new(seed: u64) -> Self {
        let mut stack = Self {
            items: Vec::new(),
            rng: Rng::with_seed(seed),
            has_providers: seed.is_multiple_of(3),
            has_inline_lists: seed.is_multiple_of(5),
        };
        stack.items = stack.new_items(0);
        stack
    }

    pub fn reseeded(&self, seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), ..self.clone() }
    }

    fn entry(&mut self) -> (String, String) {
        (word(&mut self.rng), word(&mut self.rng))
    }

    fn new_items(&mut self, depth: usize) -> Vec<Item> {
        let mut items: Vec<_> =
            (0..self.rng.usize(1..=if depth == 0 { 3 } else { 2 })).map(|_| self.new_item(depth)).collect();
        if self.rng.u8(..3) == 0 {
            let content = Content::Group(vec![(Part::Secret, word(&mut self.rng))]);
            items.push(Item { style: Style::One, entries: vec![self.entry()], content, size: 0 });
        }
        items
    }

    fn new_item(&mut self, depth: usize) -> Item {
        let style = *self.rng.choice(&[Style::One, Style::Count, Style::Count, Style::ForEach]).unwrap();
        let length = if style == Style::One { 1 } else { self.rng.usize(1..=if depth == 0 { 4 } else { 3 }) };
        let content = if depth < 2 && self.rng.usize(..3) > depth {
            Content::Call(word(&mut self.rng), self.new_items(depth + 1))
        } else {
            let named = if self.has_providers && self.rng.bool() { Part::File } else { Part::Named };
            let others = [
                &[][..],
                &[Part::Secret, Part::Link],
                &[Part::Secret, Part::Suffixed],
                &[Part::Link],
                &[Part::Labelled],
            ];
            let parts = [&[named], *self.rng.choice(&others).unwrap()].concat();
            Content::Group(parts.into_iter().map(|part| (part, word(&mut self.rng))).collect())
        };
        let item = Item { style, entries: (0..length).map(|_| self.entry()).collect(), content, size: 0 };
        if self.rng.u8(..6) == 0 { self.wrapped(vec![item]) } else { item }
    }

    fn wrapped(&mut self, items: Vec<Item>) -> Item {
        let entries = vec![(word(&mut self.rng), String::new())];
        Item { style: Style::One, entries, content: Content::Call(word(&mut self.rng), items), size: 0 }
    }

    /// Lets `change` work on some item among its neighbours, at any depth.
    fn change(
        &mut self,
        change: impl Fn(&mut Self, &mut Vec<Item>, usize) -> Option<&'static str>,
    ) -> &'static str {
        loop {
            let mut root = std::mem::take(&mut self.items);
            let mut items = &mut root;
            let mut at = self.rng.usize(..items.len());
            while matches!(&items[at].content, Content::Call(..)) && self.rng.bool() {
                let Content::Call(_, inner) = &mut items[at].content else { unreachable!() };
                at = self.rng.usize(..inner.len());
                items = inner;
            }
            let done = change(self, items, at);
            self.items = root;
            if let Some(done) = done {
                return done;
            }
        }
    }

    /// Gives objects other addresses.
    pub fn refactor(&mut self) -> &'static str {
        self.change(|stack, items, at| {
            let (item, new) = (&mut items[at], stack.entry());
            let (length, is_list) = (item.entries.len(), item.style == Style::Count && !item.is_wrapper());
            let (member, has_names) = (stack.rng.usize(..length), item.has_names());
            Some(match (stack.rng.u8(..10), &mut item.content) {
                (0 | 1, Content::Call(name, _)) => {
                    *name = new.0;
                    "rename a call"
                }
                (0, Content::Group(parts)) => {
                    let part = stack.rng.usize(..parts.len());
                    parts[part].1 = new.0;
                    "rename a resource"
                }
                (1, Content::Group(parts)) => {
                    parts.iter_mut().for_each(|(_, name)| *name = word(&mut stack.rng));
                    "rename a group"
                }
                (2, _) if item.style == Style::ForEach => {
                    item.entries[member].0 = new.0;
                    "rename a key"
                }
                (3 | 4, _) => {
                    let styles = [Style::One, Style::Count, Style::ForEach].into_iter();
                    let others: Vec<_> = styles
                        .filter(|style| *style != item.style && (*style != Style::One || length == 1))
                        .collect();
                    item.style = stack.rng.choice(others)?;
                    "change the kind of key"
                }
                (5, _) if is_list && member + 1 < length => {
                    item.entries.remove(member);
                    "remove from the middle"
                }
                (6, _) if is_list && has_names => {
                    items[at].entries.insert(member, new);
                    "insert"
                }
                (7, _) if is_list && member > 0 => {
                    item.entries.rotate_left(member);
                    "reorder"
                }
                (8, _) => {
                    let inner = items.drain(at..stack.rng.usize(at + 1..=items.len())).collect();
                    items.push(stack.wrapped(inner));
                    "wrap"
                }
                (9, Content::Call(_, inner)) if item.entries[0].1.is_empty() => {
                    let inner = std::mem::take(inner);
                    items.splice(at..=at, inner);
                    "unwrap"
                }
                _ => return None,
            })
        })
    }

    /// Adds, removes or replaces objects, and leaves the others where they are. A new name under an old key
    /// gives an object another meaning although it rightly moves with its module, so it does not go with a refactor.
    pub fn evolve(&mut self, may_rename: bool) -> &'static str {
        self.change(|stack, items, at| {
            let (is_alone, item, new) =
                (items.iter().filter(|item| item.has_names()).count() == 1, &mut items[at], stack.entry());
            let (length, member) = (item.entries.len(), stack.rng.usize(..item.entries.len()));
            if item.is_wrapper() || !item.has_names() {
                return None;
            }
            Some(match (stack.rng.u8(..9), item.style) {
                (0, Style::Count | Style::ForEach) => {
                    item.entries.push(new);
                    "append"
                }
                (1, Style::Count | Style::ForEach) if length > 1 => {
                    item.entries.remove(if item.style == Style::Count { length - 1 } else { member });
                    "remove a member"
                }
                (2 | 3, Style::ForEach) => {
                    item.entries[member] = new;
                    "swap a key for another"
                }
                (4, _) if may_rename => {
                    item.entries[member].1 = new.1;
                    "change a name"
                }
                (5, _) => {
                    item.size += 1;
                    "update in place"
                }
                (6, _) => {
                    items.push(stack.new_item(1));
                    "add a block"
                }
                (7, _) if !is_alone => {
                    items.remove(at);
                    "remove a block"
                }
                (8, _) => {
                    items[at] = stack.new_item(1);
                    "swap a block for another"
                }
                _ => return None,
            })
        })
    }

    pub fn files(&self) -> Vec<(String, String)> {
        let mut files = Vec::new();
        self.write_module(&self.items, "", &mut files);
        files
    }

    fn type_of(&self, part: Part) -> &'static str {
        match part {
            Part::File => "local_file",
            Part::Secret if self.has_providers => "random_id",
            _ => "terraform_data",
        }
    }

    fn write_module(&self, items: &[Item], directory: &str, files: &mut Vec<(String, String)>) {
        let mut text = "variable \"tag\" { default = \"x\" }\n".to_owned();
        for (number, item) in items.iter().enumerate() {
            let values: Vec<_> = item.entries.iter().map(|(_, value)| value).collect();
            let entries: Vec<_> =
                item.entries.iter().map(|(key, value)| format!("{key} = {value:?}")).collect();
            let mut list = if item.style == Style::ForEach {
                format!("{{ {} }}", entries.join(", "))
            } else {
                format!("{values:?}")
            };
            if !self.has_inline_lists {
                text += &format!("locals {{ list{number} = {list} }}\n");
                list = format!("local.list{number}");
            }
            let (repetition, value, key) = match item.style {
                Style::One => (String::new(), format!("{list}[0]"), ""),
                Style::Count => {
                    (format!("count = length({list})"), format!("{list}[count.index]"), "[count.index]")
                }
                Style::ForEach => (format!("for_each = {list}"), "each.value".to_owned(), "[each.key]"),
            };
            let tag = format!("${{var.tag}}${{{value}}}");
            match &item.content {
                Content::Call(name, inner) => {
                    text += &format!(
                        "module \"{name}\" {{\n{repetition}\nsource = \"./{name}\"\ntag = \"{tag}\"\n}}\n"
                    );
                    self.write_module(inner, &format!("{directory}{name}/"), files);
                }
                Content::Group(parts) => {
                    let read = parts
                        .iter()
                        .filter(|(part, _)| matches!(part, Part::Named | Part::File | Part::Secret));
                    let ids: Vec<_> =
                        read.map(|(part, name)| format!("{}.{name}{key}.id", self.type_of(*part))).collect();
                    for (part, name) in parts {
                        let arguments = match part {
                            Part::Named => format!("triggers_replace = \"{tag}\""),
                            Part::File => format!("filename = \"out/{tag}\"\ncontent = \"{tag}\""),
                            Part::Secret if self.has_providers => "byte_length = 8".to_owned(),
                            Part::Secret => String::new(),
                            Part::Link => format!("triggers_replace = [{}]", ids.join(", ")),
                            Part::Suffixed => format!("triggers_replace = \"{tag}-${{{}}}\"", ids[1]),
                            Part::Labelled => format!("input = \"label-{tag}-{}\"", item.size),
                        };
                        text += &format!(
                            "resource \"{}\" \"{name}\" {{\n{repetition}\n{arguments}\n}}\n",
                            self.type_of(*part)
                        );
                    }
                }
            }
        }
        files.push((format!("{directory}main.tf"), text));
    }

    /// Each object's meaning, by its address.
    pub fn meanings(&self) -> BTreeMap<String, String> {
        let mut meanings = BTreeMap::new();
        self.add_meanings(&self.items, "", "", &mut meanings);
        meanings
    }

    fn add_meanings(&self, items: &[Item], module: &str, tag: &str, meanings: &mut BTreeMap<String, String>) {
        for item in items {
            for (index, (key, value)) in item.entries.iter().enumerate() {
                let key = match item.style {
                    Style::One => String::new(),
                    Style::Count => format!("[{index}]"),
                    Style::ForEach => format!("[{key:?}]"),
                };
                let tag = format!("{tag}{value}");
                match &item.content {
                    Content::Call(name, inner) => {
                        self.add_meanings(inner, &format!("{module}module.{name}{key}."), &tag, meanings)
                    }
                    Content::Group(parts) => meanings.extend(parts.iter().map(|(part, name)| {
                        (format!("{module}{}.{name}{key}", self.type_of(*part)), format!("{part:?} of {tag}"))
                    })),
                }
            }
        }
    }
}
