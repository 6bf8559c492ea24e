//! Input variables, as an engine's command line takes them.

use std::path::{Path, PathBuf};

use hcl_edit::visit::Visit;

use crate::files;
use crate::redact::Redactor;

/// Its value may be a secret, so `Debug` shows none.
#[derive(Clone, PartialEq, Eq)]
pub enum Variable {
    File(PathBuf),
    Value { name: String, value: String },
}

impl std::fmt::Debug for Variable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(path) => path.fmt(f),
            Self::Value { name, .. } => f.write_str(name),
        }
    }
}

impl Variable {
    /// From `NAME=VALUE`.
    pub fn assigned(text: &str) -> Option<Self> {
        let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty())?;
        Some(Self::Value { name: name.to_owned(), value: value.to_owned() })
    }

    /// Those among the arguments of an engine that runs in `directory`.
    pub fn among(args: impl IntoIterator<Item = String>, directory: &Path) -> Vec<Self> {
        let (mut args, mut found) = (args.into_iter(), Vec::new());
        while let Some(arg) = args.next() {
            let Some(flag) = arg.strip_prefix("--").or(arg.strip_prefix('-')) else { continue };
            let (flag, attached) =
                flag.split_once('=').map_or((flag, None), |(flag, value)| (flag, Some(value)));
            let mut value = || attached.map(str::to_owned).or_else(|| args.next());
            found.extend(match flag {
                "var" => value().and_then(|text| Self::assigned(&text)),
                "var-file" => value().map(|path| Self::File(directory.join(path))),
                _ => None,
            });
        }
        found
    }

    /// Makes `redactor` mask the value of each of `variables`, whatever its name.
    pub fn add_values_to(redactor: &mut Redactor, variables: &[Self]) {
        for variable in variables {
            if let Self::Value { value, .. } = variable {
                redactor.add_secret(value);
            }
        }
    }

    /// Each variable that it assigns, with the strings in its value. A file that cannot be parsed assigns none.
    pub fn list_assignments(&self) -> Vec<(String, Vec<String>)> {
        let path = match self {
            Self::File(path) => path,
            Self::Value { name, value } => {
                let mut strings = StringCollector(vec![value.clone()]);
                if value.starts_with(['[', '{'])
                    && let Ok(expression) = hcl_edit::parser::parse_expr(value)
                {
                    strings.visit_expr(&expression);
                }
                return vec![(name.clone(), strings.0)];
            }
        };
        let text = files::read_text(path).ok().flatten().unwrap_or_default();
        let mut assignments = Vec::new();
        if let Ok(members) = serde_json::from_str::<serde_json::Map<_, _>>(&text) {
            for (name, value) in members {
                let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
                assignments.extend(Self::Value { name, value }.list_assignments());
            }
        } else if let Ok(body) = hcl_edit::parser::parse_body(&text) {
            for attribute in body.attributes() {
                let mut strings = StringCollector(Vec::new());
                strings.visit_expr(&attribute.value);
                assignments.push((attribute.key.as_str().to_owned(), strings.0));
            }
        }
        assignments
    }

    /// It means the same in any directory.
    pub fn argument(&self) -> String {
        match self {
            Self::File(path) => {
                format!("-var-file={}", files::argument(&std::path::absolute(path).unwrap_or(path.clone())))
            }
            Self::Value { name, value } => format!("-var={name}={value}"),
        }
    }
}

/// Collects the strings of an expression, without the keys of its objects.
struct StringCollector(Vec<String>);

impl Visit for StringCollector {
    fn visit_string(&mut self, string: &hcl_edit::Decorated<String>) {
        self.0.push(string.value().clone());
    }

    fn visit_literal(&mut self, literal: &hcl_edit::Spanned<String>) {
        self.0.push(literal.value().clone());
    }

    fn visit_object_key(&mut self, _: &hcl_edit::expr::ObjectKey) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_variables_are_taken_from_arguments() {
        let args =
            "plan -target=a.b -var a=b=c --var-file x.tfvars -refresh=false -var-file=/y -out p -var=d=";
        let found = Variable::among(args.split(' ').map(str::to_owned), Path::new("/unit"));
        let found: Vec<_> = found.iter().map(Variable::argument).collect();
        assert_eq!(found, ["-var=a=b=c", "-var-file=/unit/x.tfvars", "-var-file=/y", "-var=d="]);
    }
}
