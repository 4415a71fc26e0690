---
# The rest is in .config/molecule/config.yml. The tests run the roles themselves.
verifier:
  directory: tests
scenario:
  name: upgrade
  test_sequence: [create, verify]
