//! The file as a whole: its bytes, its JSON and its header.

pub mod broken_json;
pub mod empty_state;
pub mod interrupted_write;
pub mod invalid_header;
pub mod text_encoding;
pub mod wrapped_json;
