---
- name: Remove the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the nodes
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, down, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
        chdir: "{{ playbook_dir }}/.."
      changed_when: true
