//! Whatever parses also survives printing and parsing again.

#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use tfdoctor::address::{Address, ProviderAddress, Selector};

fn round_trip<T: FromStr + Display + Debug + PartialEq>(text: &str) {
    if let Ok(parsed) = text.parse::<T>() {
        assert_eq!(parsed.to_string().parse::<T>().ok(), Some(parsed));
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    round_trip::<Address>(text);
    round_trip::<Selector>(text);
    round_trip::<ProviderAddress>(text);
});
