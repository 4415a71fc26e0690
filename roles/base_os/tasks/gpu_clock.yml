---
- name: Cap the clock
  when: base_os_gpu_clock_cap_mhz | int != 0
  block:
    - name: Check the cap
      ansible.builtin.assert:
        that: 300 <= base_os_gpu_clock_cap_mhz | int <= 3003
        fail_msg: base_os_gpu_clock_cap_mhz must be from 300 to 3003, or 0 for no cap. Owners use 2000 to 2200.
        quiet: true

    - name: Write the unit that caps the clock at boot
      sparkrig.cluster.managed_file:
        path: /etc/systemd/system/{{ __base_os_clock_unit }}
        content: "{{ lookup('ansible.builtin.template', 'gpu-clock.service.j2') }}"
      register: __base_os_clock_file

    - name: Put the cap in force
      ansible.builtin.systemd_service:
        name: "{{ __base_os_clock_unit }}"
        state: "{{ 'restarted' if __base_os_clock_file is changed else 'started' }}"
        enabled: true
        daemon_reload: "{{ __base_os_clock_file is changed }}"
      when: not ansible_check_mode or __base_os_clock_unit in ansible_facts['spark'].units

- name: Lift the cap
  when: base_os_gpu_clock_cap_mhz | int == 0
  block:
    - name: Stop the unit, which resets the clock
      ansible.builtin.systemd_service:
        name: "{{ __base_os_clock_unit }}"
        state: stopped
        enabled: false

    - name: Remove the unit
      sparkrig.cluster.managed_file:
        path: /etc/systemd/system/{{ __base_os_clock_unit }}
        state: absent
