# Both check the whole project, since a hook's script can lie anywhere in it.
- id: hookproof-doctor
  name: hookproof doctor
  description: Find the mistakes in coding agents' hook configs. pre-commit builds hookproof once.
  entry: hookproof doctor
  language: rust
  pass_filenames: false
  always_run: true
- id: hookproof-doctor-system
  name: hookproof doctor
  description: The same, with the hookproof that is on PATH.
  entry: hookproof doctor
  language: system
  pass_filenames: false
  always_run: true
