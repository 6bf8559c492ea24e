//! Outputs and check results.

use foldhash::HashMap;

use super::reader::Reader;
use super::{Cure, Engines, Flaw, Format, ModuleId, Output, Version, cty};
use crate::address::{Step, steps};
use crate::json::{Kind, Raw, Slot};

impl<'a> Reader<'a> {
    pub(super) fn outputs(&mut self, module: ModuleId, slot: Slot, outputs: Raw<'a>) {
        if outputs.kind() != Kind::Object {
            return self.refused(slot, "is not an object", Cure::Drop);
        }
        let mut seen = HashMap::default();
        for (name, output) in outputs.members() {
            let slot = self.slot(slot.value, output);
            if let Some(earlier) = seen.insert(name.clone(), slot.value) {
                self.defect(slot, Flaw::Repeated { earlier, holds_records: false });
            }
            if output.is_null() {
                self.defect(slot, Flaw::Null { record: "an output", breaks: Engines::All });
                continue;
            }
            let (value, sensitive) = (output.field("value"), output.field("sensitive"));
            if !matches!(sensitive.kind(), Kind::Bool | Kind::Null) {
                self.refused(
                    self.slot(slot.value, sensitive),
                    "is not a boolean",
                    Cure::Set("true".to_owned()),
                );
            }
            if let Some(problem) = self.output_problem(output) {
                self.refused(slot, problem, Cure::Drop);
            }
            let sensitive = !sensitive.is_null() && sensitive.0 != "false";
            self.state.outputs.push(Output { module, name, value, sensitive });
        }
    }

    fn output_problem(&self, output: Raw<'a>) -> Option<&'static str> {
        let declared = output.field("type");
        if output.kind() != Kind::Object {
            return Some("is not an object");
        }
        if self.format == Some(Format::V3) {
            return (!matches!(declared.kind(), Kind::String | Kind::Null))
                .then_some("has a type that is no string");
        }
        let Some(declared) = cty::Type::parse(declared) else {
            return Some("has no valid type");
        };
        match output.members().iter().rfind(|(key, _)| key.eq_ignore_ascii_case("value")) {
            None => Some("has no value"),
            Some((_, value)) => {
                (!declared.misfits(*value).is_empty()).then_some("has a value that does not fit its type")
            }
        }
    }

    pub(super) fn check_results(&mut self, slot: Slot, results: Raw<'a>) {
        let is_bad = |result: Raw<'_>| {
            let known =
                matches!(&*result.field("object_kind").text(), "resource" | "output" | "check" | "var");
            let address = result.field("config_addr").text();
            let is_block = steps(&address)
                .is_ok_and(|steps| steps.len() > 1 && steps.iter().all(|step| matches!(step, Step::Name(_))));
            !matches!(result.kind(), Kind::Object | Kind::Null) || (known && !is_block)
        };
        for result in results.items().into_iter().filter(|result| is_bad(*result)) {
            let flaw = Flaw::Field {
                problem: "does not name a block of the configuration",
                refused_by: Engines::Since(Version::V1_3),
                cure: Cure::Drop,
            };
            self.defect(self.slot(slot.value, result), flaw);
        }
    }
}
