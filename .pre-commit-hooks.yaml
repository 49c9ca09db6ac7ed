# pre-commit passes a hook no deleted file and no link, so each one always runs and asks git itself.
- id: looptk-guard
  name: looptk guard
  description: Refuses changes to protected paths on coder branches, and to evidence on every branch.
  entry: looptk guard
  language: python
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
- id: looptk-state
  name: looptk state files
  description: The three state files are well formed, and no row turns COMPLETE on a coder branch.
  entry: looptk guard --hook state
  language: python
  stages: [pre-commit]
  always_run: true
  pass_filenames: false
- id: looptk-commit-msg
  name: looptk citations
  description: On coder branches, every path:line that the message cites exists.
  entry: looptk guard --hook commit-msg
  language: python
  stages: [commit-msg]
  always_run: true
- id: looptk-push
  name: looptk push
  description: No push from an agent, and no forced push to trunk.
  entry: looptk guard --hook push
  language: python
  stages: [pre-push]
  always_run: true
  pass_filenames: false
