- id: tfdoctor
  name: tfdoctor
  description: Check the Terraform and OpenTofu states that a commit changes
  entry: tfdoctor check
  language: rust
  files: \.tfstate$
  exclude: (^|/)\.terraform/
  require_serial: true
