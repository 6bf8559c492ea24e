//! The parts of an ARN that say where its object is. Each may be empty, as a global object's region is.

pub fn region(arn: &str) -> Option<&str> {
    arn.split(':').nth(3)
}

pub fn account(arn: &str) -> Option<&str> {
    arn.split(':').nth(4)
}
