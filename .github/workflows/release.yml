name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: 24
          package-manager-cache: false
      - name: The tag is the package's version
        run: |
          version="v$(node --print 'require("./package.json").version')"
          if [ "$GITHUB_REF_NAME" != "$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, and package.json says $version."
            exit 1
          fi
      - run: npm ci
      - run: npm run bundle
      - name: dist/ is what the source builds
        run: |
          if git status --porcelain -- dist | grep .; then
            echo "::error::dist/ is stale. Run 'npm run bundle', commit it, and release again."
            exit 1
          fi

  # A job of its own, so that no dependency's code runs beside a token that may write.
  major-tag:
    needs: check
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      contents: write
    steps:
      # Not by force, so a fix to an older release cannot move the tag back.
      - name: Move the major tag
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          major="${GITHUB_REF_NAME%%.*}"
          git="repos/$GITHUB_REPOSITORY/git"
          if gh api --silent "$git/ref/tags/$major"; then
            gh api --method PATCH "$git/refs/tags/$major" --raw-field sha="$GITHUB_SHA"
          else
            gh api "$git/refs" --raw-field ref="refs/tags/$major" --raw-field sha="$GITHUB_SHA"
          fi
