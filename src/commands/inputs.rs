//! The `--var` and `--var-file` arguments of a run, as a report may show them.

use foldhash::HashSet;

use crate::engine::Variable;
use crate::evidence::Configuration;
use crate::redact::is_secret_name;
use crate::report::Input;
use crate::wording::whole_list;

/// Hides every value unless `show_values`: neither the name nor the declaration of a variable shows it to be public.
pub fn build_printed_inputs(variables: &[Variable], show_values: bool) -> Vec<Input> {
    let mut inputs = Vec::new();
    for variable in variables {
        inputs.push(match variable {
            Variable::Value { name, value } if !show_values && !value.is_empty() => {
                Input::Hidden(name.clone())
            }
            shown => Input::Shown(shown.clone()),
        });
    }
    inputs
}

/// The name of each variable that `variables` or a `TF_VAR_NAME` assigns, with the strings in its value.
pub fn read_assignments(variables: &[Variable]) -> Vec<(String, Vec<String>)> {
    let mut from_environment = Vec::new();
    for (name, value) in std::env::vars_os() {
        if let Some(name) = name.to_string_lossy().strip_prefix("TF_VAR_") {
            from_environment
                .push(Variable::Value { name: name.to_owned(), value: value.to_string_lossy().into() });
        }
    }
    variables.iter().chain(&from_environment).flat_map(Variable::list_assignments).collect()
}

/// The values in `assignments` that are declared sensitive or named like credentials. An id that contains one is
/// masked too.
pub fn collect_secret_values(
    assignments: &[(String, Vec<String>)],
    configuration: Option<&Configuration>,
) -> HashSet<String> {
    let root = configuration.and_then(Configuration::root);
    let mut values = HashSet::default();
    for (name, strings) in assignments {
        if is_secret_name(name) || root.is_some_and(|root| root.variables.get(name) == Some(&true)) {
            values.extend(strings.iter().cloned());
        }
    }
    values
}

pub fn remark(inputs: &[Input]) -> Option<String> {
    let holders = inputs.iter().filter_map(|input| match input {
        Input::Hidden(name) => Some(Input::holder(name)),
        Input::Shown(_) => None,
    });
    Some(whole_list(holders)).filter(|holders| !holders.is_empty()).map(|holders| {
        format!("The values of --var are not printed. Set {holders} before you run a command.")
    })
}
