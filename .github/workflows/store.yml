# Publishes the add-ons as the branch `store`, once they and the images have been built and run.
name: Store

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency: store

jobs:
  build-and-run:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Make room for the images
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: sudo script/test-slow

  publish:
    needs: build-and-run
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    env:
      STORE_URL: ${{ github.server_url }}/${{ github.repository }}
    steps:
      - uses: actions/checkout@v4
      - run: script/build-addons
      # One commit with no parent, so that old wheels do not pile up. The Supervisor fetches only the newest.
      - name: Replace the branch
        run: |
          export GIT_INDEX_FILE="$RUNNER_TEMP/index"
          git --work-tree=dist/store add --all --force
          commit=$(git -c user.name=nookvox -c user.email=nookvox@invalid \
            commit-tree "$(git write-tree)" -m "Add-ons from $GITHUB_SHA")
          git push --force origin "$commit:refs/heads/store"
          echo "Add \`$STORE_URL#store\` to Home Assistant's add-on store." >>"$GITHUB_STEP_SUMMARY"
