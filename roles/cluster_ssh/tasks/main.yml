---
- name: Make the keys
  ansible.builtin.include_tasks: keys.yml
  when: ansible_facts['spark'] | sparkrig.cluster.accounts_without_key(__cluster_ssh_kinds) | length > 0

- name: Work out who trusts whom
  ansible.builtin.set_fact:
    __cluster_ssh: >-
      {{ __sparkrig_facts | sparkrig.cluster.ssh_trust(
           inventory_hostname, __sparkrig_plan, in_play=ansible_play_batch, kinds=__cluster_ssh_kinds) }}

- name: Write rail names, pinned host keys, client settings and authorized keys
  sparkrig.cluster.managed_file:
    path: "{{ item.path }}"
    content: "{{ item.content }}"
    block: "{{ item.block }}"
    owner: "{{ item.owner }}"
    mode: "{{ item.mode }}"
    state: "{{ item.state }}"
  loop: "{{ __cluster_ssh.files }}"
  loop_control:
    label: "{{ item.path }}"

- name: Prove the trust
  ansible.builtin.include_tasks: prove.yml
  when: __cluster_ssh.unproved | length > 0 and not ansible_check_mode
