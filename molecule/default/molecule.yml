---
# The rest is in .config/molecule/config.yml.
scenario:
  name: default
