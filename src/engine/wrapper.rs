//! Bypasses the wrapper scripts that `hashicorp/setup-terraform` and `opentofu/setup-opentofu` install by default.
//!
//! They copy standard output, and so a pulled state, into the step's outputs, and do not forward standard input.

use std::path::{Path, PathBuf};

/// The name of each wrapper, and the variable that names the directory of the real binary.
const WRAPPERS: [(&str, &str); 2] = [("terraform", "TERRAFORM_CLI_PATH"), ("tofu", "TOFU_CLI_PATH")];

/// The binary behind `program` if that is such a wrapper, and otherwise `program` itself.
pub fn resolve_program(program: &Path) -> PathBuf {
    for (name, variable) in WRAPPERS {
        let Some(directory) = std::env::var_os(variable).map(PathBuf::from) else { continue };
        let binary = directory.join(format!("{name}-bin{}", std::env::consts::EXE_SUFFIX));
        let is_wrapper = |path: PathBuf| same_file::is_same_file(path, directory.join(name)).unwrap_or(false);
        // On Windows, `which` does not find the wrapper, since it has no extension.
        let is_wrapped = which::which(program).map_or(program == Path::new(name), is_wrapper);
        if is_wrapped && binary.is_file() {
            return binary;
        }
    }
    program.to_owned()
}
