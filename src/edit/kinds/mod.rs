pub mod dependencies;
pub mod fields;
pub mod moves;
pub mod objects;
pub mod providers;
pub mod restore;
