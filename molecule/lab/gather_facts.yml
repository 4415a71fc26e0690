---
- name: Gather the default facts, and nothing else
  hosts: sparks
  become: true
  gather_facts: true
