//! What can be told about an expression without evaluating it.

use std::collections::BTreeSet;

use hcl_edit::Decorate;
use hcl_edit::expr::{Expression, FuncCall, ObjectKey, Traversal, TraversalOperator};
use hcl_edit::structure::Body;
use hcl_edit::visit::{Visit, visit_func_call, visit_traversal};
use serde_json::Value;

/// The names that expressions read, as `TYPE.NAME`, `data.TYPE.NAME`, `local.NAME` and so on.
#[derive(Debug, Default)]
pub struct References {
    pub names: BTreeSet<String>,
    /// Those read as `element(NAME.*.attribute, …count.index…)`.
    pub element_splats: BTreeSet<String>,
}

/// What is known of the keys of a `for_each`.
#[derive(Clone, Debug, Default)]
pub enum Keys {
    Written(BTreeSet<String>),
    Local(String),
    Variable(String),
    #[default]
    Unknown,
}

/// What is known of a string argument of a block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Argument {
    #[default]
    Unset,
    Literal(String),
    /// It is set to an expression, which tfdoctor does not evaluate.
    Dynamic,
}

impl Argument {
    pub(super) fn from_expression(expression: &Expression) -> Self {
        match expression.as_str() {
            Some(text) => Self::Literal(text.to_owned()),
            None if expression.is_null() => Self::Unset,
            None => Self::Dynamic,
        }
    }

    pub fn as_literal(&self) -> Option<&str> {
        if let Self::Literal(text) = self { Some(text) } else { None }
    }
}

/// The text of `expression` without whitespace, and without the `"${…}"` that 0.11 and JSON put around it.
pub fn normalize_expression(expression: &Expression) -> String {
    if let Expression::Parenthesis(parenthesis) = expression {
        return normalize_expression(parenthesis.inner());
    }
    let text: String = address_text(expression).split_whitespace().collect();
    match text.strip_prefix("\"${").and_then(|inner| inner.strip_suffix("}\"")) {
        Some(inner) if !inner.contains("${") => inner.to_owned(),
        _ => text,
    }
}

impl Keys {
    pub(super) fn of_block(body: &Body) -> Option<Self> {
        body.get_attribute("for_each").map(|each| Self::of(&each.value))
    }

    pub(super) fn of(expression: &Expression) -> Self {
        let written = |keys: Option<BTreeSet<String>>| keys.map_or(Self::Unknown, Self::Written);
        match expression {
            Expression::FuncCall(call) if call.name.name.as_str() == "toset" => {
                call.args.get(0).map_or(Self::Unknown, Self::of)
            }
            Expression::Array(items) => {
                written(items.iter().map(|item| item.as_str().map(str::to_owned)).collect())
            }
            Expression::Object(object) => {
                let key = |key: &ObjectKey| match key {
                    ObjectKey::Ident(name) => Some(name.as_str().to_owned()),
                    ObjectKey::Expression(key) => key.as_str().map(str::to_owned),
                };
                written(object.iter().map(|(name, _)| key(name)).collect())
            }
            Expression::Traversal(traversal) if traversal.operators.len() == 1 => {
                match referenced_name(traversal).as_deref().and_then(|name| name.split_once('.')) {
                    Some(("local", name)) => Self::Local(name.to_owned()),
                    Some(("var", name)) => Self::Variable(name.to_owned()),
                    _ => Self::Unknown,
                }
            }
            _ => Self::Unknown,
        }
    }
}

/// `module.CALL.OUTPUT`, whatever key stands between the two.
fn output_name(traversal: &Traversal) -> Option<String> {
    let mut names = traversal.operators.iter().filter_map(|operator| match operator.value() {
        TraversalOperator::GetAttr(name) => Some(name.as_str()),
        _ => None,
    });
    let is_module = traversal.expr.as_variable()?.as_str() == "module";
    Some(format!("module.{}.{}", names.next().filter(|_| is_module)?, names.next()?))
}

fn referenced_name(traversal: &Traversal) -> Option<String> {
    let root = traversal.expr.as_variable()?.as_str();
    let attributes = traversal.operators.iter().map_while(|operator| match operator.value() {
        TraversalOperator::GetAttr(name) => Some(name.as_str()),
        _ => None,
    });
    let length = if root == "data" { 3 } else { 2 };
    let parts: Vec<_> = [root].into_iter().chain(attributes).take(length).collect();
    (parts.len() == length).then(|| parts.join("."))
}

impl Visit for References {
    fn visit_traversal(&mut self, traversal: &Traversal) {
        self.names.extend(referenced_name(traversal).into_iter().chain(output_name(traversal)));
        visit_traversal(self, traversal);
    }

    fn visit_func_call(&mut self, call: &FuncCall) {
        if let ("element", Some(list), Some(index)) =
            (call.name.name.as_str(), call.args.get(0), call.args.get(1))
        {
            let (mut in_index, mut in_list) = (Self::default(), Splats::default());
            in_index.visit_expr(index);
            in_list.visit_expr(list);
            if in_index.names.contains("count.index") {
                self.element_splats.extend(in_list.0);
            }
        }
        visit_func_call(self, call);
    }
}

#[derive(Default)]
struct Splats(Vec<String>);

impl Visit for Splats {
    fn visit_traversal(&mut self, traversal: &Traversal) {
        if traversal
            .operators
            .iter()
            .any(|operator| matches!(operator.value(), TraversalOperator::AttrSplat(_)))
        {
            self.0.extend(referenced_name(traversal));
        }
        visit_traversal(self, traversal);
    }
}

/// An address that may be bare or, in 0.11 and in JSON, quoted.
pub fn address_text(expression: &Expression) -> String {
    expression.as_str().map_or_else(
        || {
            let mut bare = expression.clone();
            bare.decor_mut().clear();
            bare.to_string()
        },
        str::to_owned,
    )
}

/// The value of an expression that needs no evaluation.
pub fn literal(expression: &Expression) -> Option<Value> {
    Some(match expression {
        Expression::Null(_) => Value::Null,
        Expression::Bool(value) => Value::from(*value.value()),
        Expression::Number(number) => Value::from(number.as_i64()?),
        Expression::String(text) => Value::from(text.as_str()),
        Expression::Array(items) => items.iter().map(literal).collect::<Option<_>>()?,
        Expression::Object(object) => {
            let members = object.iter().map(|(key, value)| Some((key_text(key), literal(value.expr())?)));
            Value::Object(members.collect::<Option<_>>()?)
        }
        _ => return None,
    })
}

pub fn key_text(key: &ObjectKey) -> String {
    match key {
        ObjectKey::Ident(name) => name.as_str().to_owned(),
        ObjectKey::Expression(expression) => address_text(expression),
    }
}
