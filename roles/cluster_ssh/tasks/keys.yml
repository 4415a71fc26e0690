---
- name: Make the service account
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: service_account
  when: not ansible_facts['spark'] | sparkrig.cluster.service_account_ready

- name: Make a key pair on the node
  ansible.builtin.user:
    name: "{{ item }}"
    generate_ssh_key: true
    ssh_key_type: ed25519
    ssh_key_file: .ssh/sparkrig_ed25519
    ssh_key_comment: sparkrig@{{ inventory_hostname }}
    # Only accounts with no usable key get here, and half a pair would otherwise stay.
    force: true
  loop: "{{ ansible_facts['spark'] | sparkrig.cluster.accounts_without_key(__cluster_ssh_kinds) }}"

- name: Read the public keys
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: read
