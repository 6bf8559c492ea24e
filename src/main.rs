use clap::Parser;

fn main() -> std::process::ExitCode {
    tfdoctor::engine::terragrunt::answer()
        .unwrap_or_else(|| tfdoctor::commands::run(tfdoctor::cli::Cli::parse()))
}
