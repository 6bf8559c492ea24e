//! Decides from the name of a setting, variable or argument whether its value is a credential.

use crate::pattern::pattern;

/// Whether a value named `name` is a credential. `secret_suffix` and `token_file` only refer to one.
pub fn is_secret_name(name: &str) -> bool {
    let name = pattern!(r"([a-z0-9])([A-Z])").replace_all(name, "${1}_${2}").to_ascii_lowercase();
    let credential = pattern!(
        r"(?x)
        password | passwd | passphrase | secret | token | credential | header | authorization | signature
        | (?:api|app|access|account|admin|auth|client|customer|encryption|license|master|private|provided|shared|signing)[_.-]?key
        | conn(?:ection)?[_.-]?str
        | (?:^|[_.-]) (?:pass|pw|auth|sas|sig|pat|dsn|pin|psk) (?:$|[_.-])
        | [_.-]pwd$"
    );
    let reference = pattern!(
        r"(?x)
        [_.-] (?:suffix|prefix|names?|files?|paths?|dir|ur[il]|endpoint|type|mode|method|region|arn|ttl|sock|info|version) $
        | kms[_.-]"
    );
    credential.is_match(&name) && !reference.is_match(&name)
}

#[cfg(test)]
mod tests {
    use super::is_secret_name;

    #[test]
    fn credentials_are_distinguished_from_references_to_them() {
        let credentials = "PGPASSWORD db_pass monitor_api_key ApiKey AccountKey ARM_SAS_TOKEN conn_str http_auth \
                           MYSQL_PWD client_secret secret_id X-Amz-Signature sig";
        for name in credentials.split_whitespace() {
            assert!(is_secret_name(name), "{name}");
        }
        let references = "secret_suffix shared_credentials_files ARM_OIDC_TOKEN_FILE_PATH kms_encryption_key key \
                          PWD OLDPWD SSH_AUTH_SOCK bypass author token_url config_context_auth_info";
        for name in references.split_whitespace() {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
