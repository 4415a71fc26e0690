---
# The rest is in .config/molecule/config.yml.
scenario:
  name: roce
  test_sequence: [create, verify tests/bare, converge, idempotence, verify]
