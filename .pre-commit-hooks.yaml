- id: threadkeeper
  name: threadkeeper
  description: Reports superseded, conflicting, expired and unloaded rules in agents' instruction files.
  entry: threadkeeper check --instructions-only
  args: [--no-model]
  language: python
  language_version: python3.14
  # A deleted or renamed file can make a rule stale, so the hook runs for every commit.
  always_run: true
  pass_filenames: false
