---
- name: Make the service account
  ansible.builtin.user:
    name: "{{ sparkrig_service_user }}"
    system: true
    home: "{{ ansible_facts['spark'].accounts.service.home }}"
    shell: /bin/bash
    groups: "{{ ansible_facts['spark'].accounts.gpu_groups }}"
    append: true

- name: Read the node again
  ansible.builtin.import_tasks: read.yml
