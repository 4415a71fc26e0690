---
- name: Start the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the nodes
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python }}", -m, lab, up, "{{ lookup('env', 'MOLECULE_SCENARIO_NAME') }}"]
        chdir: "{{ playbook_dir }}/.."
      changed_when: true
