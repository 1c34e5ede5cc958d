name: Bellows

on:
  schedule:
    # Every ten minutes, but never on the hour, when GitHub drops the most runs.
    - cron: "7-57/10 * * * *"
  workflow_dispatch:
    inputs:
      issue:
        description: Work this item only
        type: string
  issues:
    types: [labeled]
  issue_comment:
    types: [created]

permissions:
  contents: write # the work and the ledger
  issues: write
  pull-requests: write
  deployments: read # previews, and deploys that the host makes
  checks: read
  statuses: read
  actions: read # to see CI, and that the run which held an item is over

jobs:
  tick:
    # Bots, strangers and comments on pull requests start no job. GitHub shows a private member of an
    # organization as a stranger, so the schedule picks up what they write. An issue form adds its labels
    # in the name of whoever filled it in.
    if: >-
      !github.event.issue ||
      github.event.sender.type == 'User' && !github.event.issue.pull_request && (
        github.event.label.name == 'bellows' && (
          github.event.sender.id != github.event.issue.user.id ||
          contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.issue.author_association)
        ) ||
        contains(join(github.event.issue.labels.*.name), 'bellows') &&
        contains(fromJSON('["OWNER", "MEMBER", "COLLABORATOR"]'), github.event.comment.author_association)
      )
    runs-on: ubuntu-latest
    # More than pace.maxMinutesPerTick (300) and half an hour, so that a tick ends by itself.
    timeout-minutes: 345
    # A waiting job is replaced only by one that would do the same. Ticks of different groups may overlap,
    # since each item has one holder.
    concurrency:
      group: bellows-${{ github.event_name }}-${{ inputs.issue }}
      cancel-in-progress: false
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      # Set up here the languages and tools that your build needs.
      - uses: ./
        with:
          issue: ${{ inputs.issue }}
          # One of these three is enough.
          anthropic-api-key: ${{ secrets.ANTHROPIC_API_KEY }}
          claude-code-oauth-token: ${{ secrets.CLAUDE_CODE_OAUTH_TOKEN }}
          openai-api-key: ${{ secrets.OPENAI_API_KEY }}
          # Optional.
          slack-webhook: ${{ secrets.GATE_WEBHOOK }}
          preview-url: ${{ vars.PREVIEW_URL }}
          github-app-id: ${{ secrets.BELLOWS_APP_ID }}
          github-app-key: ${{ secrets.BELLOWS_APP_KEY }}
        # The secrets that a deploy lists in gates.json go under `env:` here.
      - name: Keep the transcripts
        if: always()
        uses: actions/upload-artifact@v7
        with:
          name: bellows-logs-${{ github.run_attempt }}
          path: ${{ runner.temp }}/bellows/logs
          if-no-files-found: ignore
          retention-days: 14
