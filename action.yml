name: tfdoctor
description: Check Terraform or OpenTofu state, with annotations, a job summary and a pull-request comment

inputs:
  source:
    description: A state file or an initialised working directory
    default: .
  plan:
    description: A saved plan, or the output of `show -json` for one
    default: ""
  fail-on:
    description: The lowest level that fails the step (error, warning or note)
    default: ""
  recursive:
    description: Check every state beneath the source
    default: "false"
  sarif:
    description: A file to write a SARIF report to
    default: ""
  features:
    description: Cargo features to build with, besides the default ones; with any, no release binary is used
    default: ""
  comment:
    description: "Keep the report in one comment on the pull request; it needs `pull-requests: write`"
    default: "false"

runs:
  using: composite
  steps:
    # This comes first, because a nested action changes `github.action_ref`.
    - name: Download tfdoctor
      id: download
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
        FEATURES: ${{ inputs.features }}
      run: bash "$GITHUB_ACTION_PATH/scripts/github-action" download
    - name: Restore a build
      id: cache
      if: steps.download.outputs.key != ''
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/tfdoctor/bin
        key: ${{ steps.download.outputs.key }}
    - name: Build tfdoctor
      if: steps.download.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        FEATURES: ${{ inputs.features }}
      run: bash "$GITHUB_ACTION_PATH/scripts/github-action" build
    # Saved at once, because plain actions/cache saves nothing in a job that fails the check.
    - name: Save the build
      if: steps.download.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/tfdoctor/bin
        key: ${{ steps.download.outputs.key }}
    - name: Check
      id: check
      shell: bash
      env:
        SOURCE: ${{ inputs.source }}
        PLAN: ${{ inputs.plan }}
        FAIL_ON: ${{ inputs.fail-on }}
        RECURSIVE: ${{ inputs.recursive }}
        SARIF: ${{ inputs.sarif }}
      run: bash "$GITHUB_ACTION_PATH/scripts/github-action" check
    - name: Comment
      if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request && steps.check.outputs.report != '' }}
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        REPORT: ${{ steps.check.outputs.report }}
      run: bash "$GITHUB_ACTION_PATH/scripts/github-comment" "$PULL_REQUEST" "$REPORT"
