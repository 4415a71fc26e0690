---
- name: Check the release settings
  ansible.builtin.assert:
    that:
      - __ollama_version is match('^[0-9]+[.][0-9]+[.][0-9]+(-rc[0-9]+)?$')
      - ollama_checksum is match('^((sha256:)?[0-9a-fA-F]{64})?$')
    fail_msg: ollama_version must look like 0.24.0, and ollama_checksum must be empty or 64 hexadecimal digits.
    quiet: true
  run_once: true
