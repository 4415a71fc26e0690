---
- name: Log in to the peers
  sparkrig.cluster.peer_logins:
    node: "{{ inventory_hostname }}"
    users: "{{ __cluster_ssh.users }}"
    peers: "{{ __cluster_ssh.unproved }}"
    fail_on_fault: false
  register: __cluster_ssh_logins

- name: Judge the logins
  sparkrig.cluster.report:
    findings: "{{ __cluster_ssh_logins.findings }}"
    waived: "{{ __sparkrig_plan.waived }}"

- name: Remember that the logins work
  sparkrig.cluster.managed_file:
    path: "{{ 'ssh_trust' | sparkrig.cluster.record_path }}"
    content: "{{ {'digest': __cluster_ssh.digest} | sparkrig.cluster.record_text }}"
  when: __cluster_ssh_logins.findings | length == 0
