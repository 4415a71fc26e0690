"""The lab: containers that Ansible reaches as it reaches Sparks. See docs/lab.md."""
