---
- name: Download, while the deployments still serve
  ansible.builtin.import_tasks: job.yml
  vars:
    __upgrade_job: upgrade_download
    __upgrade_nodes: "{{ __upgrade.installing }}"

# Packages reload systemd, and the run may stop before the reboot.
- name: Keep the GPU in running containers when systemd reloads
  sparkrig.cluster.gpu_containers:
    node: "{{ inventory_hostname }}"
    consent: "{{ __sparkrig_plan.take_over }}"

# Without a hold, so that they come back at boot even if this run does not.
- name: Stop the deployments
  ansible.builtin.include_role:
    name: sparkrig.cluster.serving
    tasks_from: halt
  vars:
    __serving_halted: []
    __serving_halt_holds: false

- name: Install
  ansible.builtin.import_tasks: job.yml
  vars:
    __upgrade_job: upgrade_install
    __upgrade_nodes: "{{ __upgrade.installing }}"

- name: Check the kernel that would boot
  ansible.builtin.import_tasks: job.yml
  vars:
    __upgrade_job: upgrade_next_boot
    __upgrade_nodes: "{{ __upgrade.rebooting }}"

- name: Reboot
  ansible.builtin.reboot:
    reboot_timeout: "{{ upgrade_reboot_timeout }}"
    connect_timeout: 30
    # Docker and the rails come up after sshd. A unit that has failed, or never finishes starting, is for the checks to name.
    test_command: (timeout 300 systemctl is-system-running --wait; echo $?) | grep -qx -e running -e degraded -e 124
  when: inventory_hostname in __upgrade.rebooting and inventory_hostname != __upgrade.controller

- name: Take the cluster again, since a reboot ends the lease
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: lock

- name: Wait for the link, and see that the firmware is in place
  ansible.builtin.include_tasks: job.yml
  vars:
    __upgrade_job: upgrade_settle
    __upgrade_nodes: "{{ ansible_play_batch }}"
  when: __upgrade.controller == ''

- name: Leave the controller's own node for last
  when: __upgrade.controller != ''
  block:
    - name: Start the deployments of nodes that had no update
      ansible.builtin.systemd_service:
        name: "{{ item }}"
        state: started
      loop: "{{ __upgrade.resuming[inventory_hostname] }}"

    - name: Have it reboot shortly
      ansible.builtin.command:
        argv: [systemd-run, --on-active=15, --timer-property=AccuracySec=1, systemctl, reboot]
      changed_when: true
      when: inventory_hostname == __upgrade.controller

    - name: Say what is left to do
      sparkrig.cluster.report:
        findings: "{{ __upgrade | sparkrig.cluster.upgrade_unfinished }}"
      run_once: true
