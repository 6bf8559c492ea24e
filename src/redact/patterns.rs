//! Finds secrets whose values are not known, by the syntax around them.

use std::ops::Range;

use regex::Captures;

use super::{HIDDEN, is_secret_name};
use crate::pattern::pattern;

/// In bytes.
const MAX_DIAGNOSTIC_LENGTH: usize = 300;

/// The ranges of `text` that are credentials in a URL or a connection string, in order.
pub(super) fn find_credentials(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    if text.contains('@') {
        // A password may hold `/`, `#` or `@` unescaped, so the user information ends at the last `@`.
        let user_information = pattern!(
            r#"(?x)
            :// (?: [^\s:/@"]* : (\S+) @ | ([^\s:/@"]{16,}) @ )
            | [\w.-]+ : (\S+) @ (?:tcp|unix) \(
            | [\w.-]+ : ([^\s/]\S*) @ /{0,2} [\w.-]+ : [0-9]{2,5} (?-u:\b)"#
        );
        for captures in user_information.captures_iter(text) {
            // `HOST:PORT/PATH@REVISION` has no user information.
            let password = captures.iter().skip(1).flatten().next();
            if let Some(password) = password
                && !pattern!(r"^[0-9]{2,5}/").is_match(password.as_str())
            {
                ranges.push(password.range());
            }
        }
    }
    if text.contains('=') {
        // Between semicolons, a value may have spaces.
        let name_and_value = pattern!(
            r#"([\w.-]+)\\?["']?\s*=\s*(?:([^;&="'{}\n]{1,64});|(\\?"[^"]*"|'[^']*'|\{[^}]*\}|[^\s;&"']+))"#
        );
        let mut start = 0;
        while let Some(captures) = name_and_value.captures_at(text, start)
            && let (Some(name), Some(value)) = (captures.get(1), captures.get(2).or(captures.get(3)))
        {
            if is_secret_name(name.as_str()) || name.as_str().eq_ignore_ascii_case("pwd") {
                ranges.push(value.range());
                start = value.end();
            } else {
                // The value may be a connection string itself.
                start = value.start();
            }
        }
    }
    ranges.sort_by_key(|range| range.start);
    ranges
}

/// Whether `text` is or holds a URL or a connection string with a credential.
pub fn has_credentials(text: &str) -> bool {
    !find_credentials(text).is_empty()
}

/// Masks the credentials in the URLs and connection strings of `text`.
pub fn mask_credentials(text: &str) -> String {
    let mut masked = String::new();
    let mut copied_length = 0;
    for range in find_credentials(text) {
        if range.start >= copied_length {
            masked.extend([&text[copied_length..range.start], HIDDEN]);
        }
        copied_length = copied_length.max(range.end);
    }
    masked + &text[copied_length..]
}

/// Masks credentials in URLs and connection strings, labeled secrets, and values that validators echo.
pub(super) fn mask_by_syntax(text: &str) -> String {
    let masked = mask_credentials(text);
    // A field as Go prints a struct, or a flag of a command.
    let named_value = pattern!(r"(?<label>(?<field>[A-Z]\w+):|--(?<flag>[\w-]+) )[^\s}-][^\s}]*");
    let masked = named_value.replace_all(&masked, |captures: &Captures<'_>| {
        let name = captures.name("field").or(captures.name("flag"));
        if name.is_some_and(|name| is_secret_name(name.as_str())) {
            format!("{}{HIDDEN}", &captures["label"])
        } else {
            captures[0].to_owned()
        }
    });
    let labeled = pattern!(
        r#"(?ix)
        ( (?:^|[^a-z]) (?:password|passwd|passphrase|secret|token|(?:api|access|private|secret)[_\x20-]?key|authorization) ["']? \s* : \s* (?:(?:bearer|basic)\s+)?
        | (?-u:\b) bearer \s+
        # Go's URL parser quotes the URL up to the character that it took for the end of the host.
        | parse \x20 \\?" [a-z][a-z0-9+]* :// [^\s:/"]* : | invalid \x20 (?:port|URL\x20escape) \x20 )
        (?: "[^"]*" | '[^']*' | \S+ )"#
    );
    mask_echoed_values(&labeled.replace_all(&masked, format!("${{1}}{HIDDEN}")))
}

/// Validators repeat the value that they reject, without knowing whether it is sensitive.
fn mask_echoed_values(text: &str) -> String {
    let names_secret = pattern!(r"(?-u:\b)[a-z][a-z0-9_]+(?-u:\b)")
        .find_iter(text)
        .any(|name| is_secret_name(name.as_str()));
    let echo = pattern!(
        r"(?i)((?:[,;:.(] ?|but |instead )(?:got|received|was given|given value)(?::| value:?)? |but was:? )(.+)"
    );
    let text = echo.replace(text, |captures: &Captures<'_>| {
        let is_number = pattern!(r"^-?[0-9.]{1,7}\)?\.?$").is_match(&captures[2]);
        if is_number && !names_secret { captures[0].to_owned() } else { format!("{}{HIDDEN}", &captures[1]) }
    });
    let after_name = pattern!(
        r#"(?x) (?-u:\b) (?<name>[a-z][a-z0-9_]+) (?-u:\b)
        (?: (?<opening> "?\x20\( ) [^\s()]+ \) | (?<constraint> "?\x20 (?:must|can|cannot|should|may|is|does|doesn't|contains|has) \x20 [^:]* :\x20 ) .+
          | (?<label> "? (?:\x20\([^)]*\))? :\x20 ) .+ )"#
    );
    let mut masked = String::new();
    let mut copied_length = 0;
    let mut start = 0;
    while let Some(captures) = after_name.captures_at(&text, start)
        && let Some(name) = captures.name("name")
    {
        start = name.end();
        // A plain word before a colon is prose, as in "getting credentials: …", and one after a dot is an address.
        let is_argument = name.as_str().contains('_') && !text[..name.start()].ends_with('.');
        let label = captures.name("label").filter(|_| is_argument);
        if is_secret_name(name.as_str())
            && let Some(separator) = captures.name("opening").or(captures.name("constraint")).or(label)
        {
            let value_start = separator.end() - usize::from(separator.as_str().ends_with('('));
            masked.extend([&text[copied_length..value_start], HIDDEN]);
            copied_length = captures.get_match().end();
            start = copied_length;
        }
    }
    masked + &text[copied_length..]
}

/// Redacts the summary of a provider's diagnostic, in which any argument value may appear unmarked. So beyond
/// `mask_by_syntax` it masks URL paths, quoted values and random tokens, unless `is_name` accepts them.
pub fn redact_diagnostic(text: &str, is_name: impl Fn(&str) -> bool) -> String {
    let text = mask_by_syntax(text);
    let text = pattern!(r#"([a-z][a-z0-9+]*://)(?:\S*@)?([\w.:\[\]-]*)([^\s"']*)"#).replace_all(
        &text,
        |url: &Captures<'_>| {
            format!("{}{}{}", &url[1], &url[2], if url[3].len() > 1 { "/..." } else { &url[3] })
        },
    );
    // In a backend's error, `key` is the name of the state. In a provider's, it may be a credential.
    let text = pattern!(r#"(?i)(keys?["']?\s*=\s*)(?:"[^"]*"|'[^']*'|\S+)"#)
        .replace_all(&text, format!("${{1}}{HIDDEN}"));
    let values = pattern!(
        r#"(?x)
        " (?<double>(?:[^"\\]|\\.)*) "? | (?-u:\B) ' (?<single>[^']*) '? | ` (?<back>[^`]*) `
        | -----BEGIN.* | (?-u:\b) A[KS]IA[A-Z0-9]{12,} | (?<token>[A-Za-z0-9+/_-]{20,}=*)"#
    );
    let text = values.replace_all(&text, |captures: &Captures<'_>| {
        let quoted = ["double", "single", "back"].into_iter().find_map(|name| captures.name(name));
        let is_harmless = match (quoted, captures.name("token")) {
            (Some(inside), _) => {
                is_name(inside.as_str())
                    || pattern!(r"^[a-z]+://[\w.:\[\]-]*(?:/(?:\.\.\.)?)?$").is_match(inside.as_str())
            }
            (_, Some(token)) => is_name(token.as_str()) || !is_random_token(token.as_str()),
            _ => false,
        };
        if is_harmless { captures[0].to_owned() } else { HIDDEN.to_owned() }
    });
    match text.floor_char_boundary(MAX_DIAGNOSTIC_LENGTH) {
        end if end < text.len() => format!("{}...", &text[..end]),
        _ => text.into_owned(),
    }
}

fn is_random_token(token: &str) -> bool {
    let has_class = |class: fn(&u8) -> bool| token.bytes().any(|byte| class(&byte));
    let longest_run = token.split(['-', '/', '_']).map(str::len).max().unwrap_or(0);
    let is_mixed_case = has_class(u8::is_ascii_uppercase) && has_class(u8::is_ascii_lowercase);
    let is_uuid = pattern!(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-").is_match(token);
    has_class(u8::is_ascii_digit) && (longest_run >= 20 || is_mixed_case || is_uuid)
}

#[cfg(test)]
mod tests {
    use super::mask_by_syntax;

    #[test]
    fn secrets_are_masked_by_their_syntax() {
        for (text, expected) in [
            ("dial redis://:o/t#er@db:6379/0 failed", "dial redis://:(hidden)@db:6379/0 failed"),
            ("open app:otter@tcp(db)/app", "open app:(hidden)@tcp(db)/app"),
            ("host=db password='ot ter' user=app", "host=db password=(hidden) user=app"),
            ("Server=db;Pwd=otter;Database=app", "Server=db;Pwd=(hidden);Database=app"),
            ("AccountName=a;AccountKey=ot+ter==;", "AccountName=a;AccountKey=(hidden);"),
            ("Get https://h/p?sv=1&sig=ot%2Fter&sp=r", "Get https://h/p?sv=1&sig=(hidden)&sp=r"),
            ("url=https://h/p?access_token=otter", "url=https://h/p?access_token=(hidden)"),
            ("expected pin to be at least (5), got 1234", "expected pin to be at least (5), got (hidden)"),
            ("expected value to match, got: sea otter", "expected value to match, got: (hidden)"),
            ("admin_password must contain a digit: otter", "admin_password must contain a digit: (hidden)"),
            (
                "invalid db_password (needs a symbol): sea otter",
                "invalid db_password (needs a symbol): (hidden)",
            ),
            ("invalid connection_string: otter", "invalid connection_string: (hidden)"),
            ("invalid tunnel1_preshared_key (otter)", "invalid tunnel1_preshared_key (hidden)"),
            ("Server=db;Password=sea otter;Encrypt=true", "Server=db;Password=(hidden);Encrypt=true"),
            ("open app:otter@db.test:3306/app", "open app:(hidden)@db.test:3306/app"),
            ("jdbc:oracle:thin:scott/otter@//db:1521/x", "jdbc:(hidden)@//db:1521/x"),
            ("{MasterUserPassword:otter User:app}", "{MasterUserPassword:(hidden) User:app}"),
            ("psql --password otter --user app", "psql --password (hidden) --user app"),
            ("invalid auth_token (otter) for cluster", "invalid auth_token (hidden) for cluster"),
        ] {
            assert_eq!(mask_by_syntax(text), expected);
        }
    }

    #[test]
    fn names_and_numbers_stay_readable() {
        for text in [
            "cloning ssh://git@example.test/app.git",
            "pulling https://registry.test:5000/app@sha256:0a1b",
            "cloning ssh://git@example.test:22/app.git",
            "getting credentials: not authorized to perform secretsmanager:GetSecretValue",
            "random_string.db_pass: Creating...",
            "secret_suffix=app key=envs/prod.tfstate",
            "expected port to be in the range (1 - 65535), got 70000",
            "creating Secrets Manager Secret (orders): ResourceExistsException",
        ] {
            assert_eq!(mask_by_syntax(text), text);
        }
    }
}
