name: looptk guard
on: pull_request
permissions:
  contents: read
jobs:
  guard:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - run: pipx install "$LOOPTK_SOURCE"
        env:
          LOOPTK_SOURCE: ${{ vars.LOOPTK_SOURCE }}
      - run: looptk guard --range "$BASE..$HEAD"
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
          HEAD: ${{ github.event.pull_request.head.sha }}
