---
- name: Move the file that arms hotplug
  ansible.builtin.command:
    argv: [mv, --no-target-directory, "{{ __fabric_hotplug.move[0] }}", "{{ __fabric_hotplug.move[1] }}"]
    removes: "{{ __fabric_hotplug.move[0] }}"
  when: __fabric_hotplug.move != []

- name: Say if that waits for a reboot
  sparkrig.cluster.report:
    findings: "{{ __fabric_hotplug.findings }}"
