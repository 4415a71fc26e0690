---
- name: Install what unpacks and reaches Ollama
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: install_packages
  vars:
    __sparkrig_packages: "{{ ['curl', 'zstd'] | sparkrig.cluster.missing_packages(ansible_facts['spark']) }}"
  when: __sparkrig_packages | length > 0

- name: Make the service account
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: service_account
  when: not ansible_facts['spark'] | sparkrig.cluster.service_account_ready

- name: Look for the model store
  ansible.builtin.stat:
    path: "{{ ollama_store }}"
    follow: true
  register: __ollama_store

- name: Refuse a store that belongs to someone else
  ansible.builtin.assert:
    that: not __ollama_store.stat.exists or __ollama_store.stat.pw_name | default('') == sparkrig_service_user
    fail_msg: >-
      {{ ollama_store }} exists and does not belong to {{ sparkrig_service_user }}.
      Set ollama_store to a folder that does not exist yet, or hand this one over with chown -R.
    quiet: true

- name: Make the model store
  ansible.builtin.file:
    path: "{{ ollama_store }}"
    state: directory
    # Under --check the account may not exist yet.
    owner: "{{ omit if ansible_check_mode else sparkrig_service_user }}"
    mode: "0755"
  when: not __ollama_store.stat.exists

- name: Try the store as the service account
  ansible.builtin.command:
    argv: [runuser, --user, "{{ sparkrig_service_user }}", --, test, -w, "{{ ollama_store }}"]
  register: __ollama_store_access
  changed_when: false
  failed_when: false

- name: Refuse a store that the service account cannot reach
  ansible.builtin.assert:
    that: ansible_check_mode or __ollama_store_access.rc == 0
    fail_msg: >-
      {{ sparkrig_service_user }} cannot write to {{ ollama_store }}; a folder above it is probably private.
      Set ollama_store to a place outside home folders.
    quiet: true

- name: Install the release
  ansible.builtin.include_tasks: release.yml
  when: ('ollama/' ~ __ollama_version) not in ansible_facts['spark'].system.releases
