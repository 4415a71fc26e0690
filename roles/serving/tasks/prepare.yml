---
# Takes __serving_own.
- name: Install what the supervisor and the engine need
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: install_packages
  vars:
    __sparkrig_packages: "{{ __serving_own.packages }}"
  when: __sparkrig_packages | length > 0

- name: Make the service account
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: service_account
  when: __serving_own.needs_account

- name: Install the supervisor
  when: __serving_own.needs_program and not ansible_check_mode
  block:
    - name: Put sparkrig-node in place
      sparkrig.cluster.node_job:
        work: {job: install, node: "{{ inventory_hostname }}"}
      register: __serving_installed

    - name: Stop if that failed
      sparkrig.cluster.report:
        findings: "{{ __serving_installed.findings }}"

    - name: Read the node again
      ansible.builtin.include_role:
        name: sparkrig.cluster.sparkrig
        tasks_from: read
