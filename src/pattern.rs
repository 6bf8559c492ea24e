//! Regular expressions that are constants.

/// Compiles it when it is first used.
macro_rules! pattern {
    ($text:literal) => {{
        static COMPILED: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("a test compiles every pattern"));
        &*COMPILED
    }};
}

pub(crate) use pattern;
