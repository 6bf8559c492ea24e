//! `.tf.json` files as the body that the native syntax would give.

use hcl_edit::Ident;
use hcl_edit::expr::{Expression, Object, ObjectKey};
use hcl_edit::structure::{Attribute, Block, Body};
use hcl_edit::template::StringTemplate;
use serde_json::Value;

/// JSON does not tell blocks from attributes, so this lists the blocks that matter here: the
/// enclosing block's kind, the block's own, and its number of labels.
const BLOCKS: &[(&str, &str, usize)] = &[
    ("", "resource", 2),
    ("", "data", 2),
    ("", "module", 1),
    ("", "provider", 1),
    ("", "locals", 0),
    ("", "output", 1),
    ("", "variable", 1),
    ("", "moved", 0),
    ("", "import", 0),
    ("", "removed", 0),
    ("", "terraform", 0),
    ("terraform", "backend", 1),
    ("terraform", "state_store", 1),
    ("terraform", "cloud", 0),
    ("terraform", "encryption", 0),
    ("terraform", "required_providers", 0),
    ("resource", "lifecycle", 0),
    ("module", "lifecycle", 0),
    ("removed", "lifecycle", 0),
];

pub fn body(value: &Value, enclosing: &str) -> Body {
    let mut body = Body::new();
    for (name, value) in value.as_object().into_iter().flatten() {
        let Ok(ident) = Ident::try_new(name.as_str()) else { continue };
        match BLOCKS.iter().find(|(outer, kind, _)| *outer == enclosing && kind == name) {
            Some((_, _, labels)) => push_blocks(&mut body, &Block::new(ident), *labels, value),
            None => body.push(Attribute::new(ident, expression(value))),
        }
    }
    body
}

fn push_blocks(into: &mut Body, block: &Block, labels: usize, value: &Value) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| push_blocks(into, block, labels, item)),
        Value::Object(labelled) if labels > 0 => {
            for (label, value) in labelled {
                let mut block = block.clone();
                block.labels.push(label.as_str().into());
                push_blocks(into, &block, labels - 1, value);
            }
        }
        Value::Object(_) => {
            let mut block = block.clone();
            block.body = body(value, block.ident.as_str());
            into.push(block);
        }
        _ => {}
    }
}

fn expression(value: &Value) -> Expression {
    match value {
        Value::Null => Expression::null(),
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => number.as_i64().map_or_else(|| number.to_string().into(), Into::into),
        Value::String(text) => match text.contains("${").then(|| hcl_edit::parser::parse_template(text)) {
            Some(Ok(template)) => StringTemplate::from_iter(template).into(),
            _ => text.as_str().into(),
        },
        Value::Array(items) => Expression::from_iter(items.iter().map(expression)),
        Value::Object(members) => {
            let key = |name: &str| ObjectKey::Expression(name.into());
            Object::from_iter(members.iter().map(|(name, value)| (key(name), expression(value)))).into()
        }
    }
}
