---
- name: Set the boot target
  ansible.builtin.file:
    path: /etc/systemd/system/default.target
    src: /usr/lib/systemd/system/{{ __base_os_changes.boot_target_to_set }}
    state: link
    follow: false
  when: __base_os_changes.boot_target_to_set != ''

- name: Hold or release the kernel and the driver
  ansible.builtin.dpkg_selections:
    name: "{{ item.key }}"
    selection: "{{ item.value }}"
  loop: "{{ __base_os_changes.selections | dict2items }}"
  # This module does not wait for the dpkg lock.
  register: __base_os_selection
  until: __base_os_selection is succeeded
  retries: "{{ sparkrig_apt_lock_timeout | int // 5 }}"
  delay: 5

- name: Remember what these options changed
  sparkrig.cluster.managed_file:
    path: "{{ 'base_os' | sparkrig.cluster.record_path }}"
    content: "{{ __base_os_changes.record | sparkrig.cluster.record_text }}"
