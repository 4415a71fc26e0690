---
# The rest is in .config/molecule/config.yml. The tests run the fabric's roles themselves.
verifier:
  directory: tests
scenario:
  name: switch
  test_sequence: [create, verify]
