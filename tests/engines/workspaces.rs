//! Local workspaces are found where each engine puts them.

use crate::engine::{Engine, Project, SUPPORTED};

#[test]
#[ignore = "needs the engines"]
fn the_selected_workspace_is_the_one_that_the_engine_pulls() {
    for engine in SUPPORTED {
        for settings in ["", "backend \"local\" {\n path = \"s/my.json\"\n workspace_dir = \"spaces\"\n}"] {
            let project = Project::with_configuration(
                engine,
                &format!("terraform {{\n{settings}\n}}\nresource \"null_resource\" \"a\" {{}}"),
            );
            project.run(&["check"]).exits(0).says("no state yet");
            // With `path` set, 0.11 writes other workspaces where it cannot find them again.
            let steps = if engine == Engine::V0_11 && !settings.is_empty() { 1 } else { 2 };
            for step in ["workspace select default", "workspace new other"].into_iter().take(steps) {
                project.tf(step).exits(0);
                project.tf("apply -auto-approve").exits(0);
                assert_eq!(
                    project.report(&["check"])["lineage"],
                    project.pulled()["lineage"],
                    "{engine:?} {settings} {step}"
                );
            }
            project.tf("destroy -auto-approve").exits(0);
            project.run(&["check"]).exits(0);
        }
    }
}
