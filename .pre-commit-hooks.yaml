- id: spmdgen-check
  name: spmdgen --check
  description: Fail if the generated code is out of date.
  entry: spmdgen --check
  language: python
  always_run: true # a deleted file can make the code stale too
  pass_filenames: false

- id: spmdgen-lint
  name: spmdgen lint
  description: Report drift between ops, bodies and samples.
  entry: spmdgen lint
  language: python
  always_run: true
  pass_filenames: false
