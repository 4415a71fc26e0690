---
# On one node, the same for every run, so that two runs cannot each take half.
# That node is chosen by its permanent MAC, since two inventories may name the nodes differently.
- name: Take the cluster, waiting for any other run
  sparkrig.cluster.run_lock:
    wait: "{{ sparkrig_run_lock_timeout }}"
  delegate_to: "{{ __sparkrig_machines | zip(__sparkrig_nodes) | sort(case_sensitive=true) | map('last') | first | default(inventory_hostname) }}"
  vars:
    __sparkrig_machines: >-
      {{ __sparkrig_nodes | map('extract', hostvars, ['ansible_facts', 'spark', 'network']) | map(attribute='machine', default='') }}
  register: __sparkrig_run_lock
  run_once: true

- name: Read what that run left
  when: __sparkrig_run_lock.has_stale_facts | default(false)
  block:
    - name: Read the nodes again
      ansible.builtin.import_tasks: read.yml

    - name: Read the nodes that this run leaves out again
      ansible.builtin.import_tasks: read_left_out.yml
