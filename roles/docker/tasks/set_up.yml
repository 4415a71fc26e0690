---
- name: Stop before the owner's containers are disturbed
  sparkrig.cluster.report:
    findings: "{{ __docker.findings }}"

- name: Install Docker
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: install_packages
  vars:
    __sparkrig_packages: "{{ docker_packages | sparkrig.cluster.words }}"
  when: __docker.install

- name: Install the NVIDIA Container Toolkit
  ansible.builtin.include_tasks: toolkit.yml
  when: __docker.install_toolkit

- name: Merge log rotation and the nvidia runtime into daemon.json
  sparkrig.cluster.docker_daemon:
    node: "{{ inventory_hostname }}"
    log_options: "{{ docker_log_options if docker_log_rotation | bool else {} }}"
    nvidia_runtime: "{{ __sparkrig_plan.gpu }}"
    # Docker looks for the toolkit only when it starts.
    restart: "{{ __docker.install_toolkit }}"
  when: __docker.configure

# Docker's restart may have started the owner's containers anew.
- name: Keep the GPU in running containers when systemd reloads
  sparkrig.cluster.gpu_containers:
    node: "{{ inventory_hostname }}"
    consent: "{{ __sparkrig_plan.take_over }}"
  when: __docker.start or __docker.enable_cdi_refresh

- name: Start Docker, now and at boot
  ansible.builtin.systemd_service:
    name: docker.service
    state: started
    enabled: true
  when: __docker.start and not (ansible_check_mode and __docker.install)

- name: Check that the new Docker answers
  ansible.builtin.command:
    argv: [docker, version]
  changed_when: false
  when: __docker.install

- name: Let the login user use Docker
  ansible.builtin.user:
    name: "{{ ansible_facts['spark'].accounts.login.name }}"
    groups: [docker]
    append: true
  register: __docker_group
  # Under --check, a node that has no Docker yet has no such group.
  failed_when: __docker_group is failed and not (ansible_check_mode and __docker.install)
  changed_when: true
  when: __docker.add_login_user

- name: Remember that for teardown
  when: __docker.add_login_user and not ansible_check_mode
  block:
    - name: Write the record
      sparkrig.cluster.managed_file:
        path: "{{ 'additions' | sparkrig.cluster.record_path }}"
        content: >-
          {{ ansible_facts['spark'].records | sparkrig.cluster.additions_text(docker_users=[ansible_facts['spark'].accounts.login.name]) }}

    - name: Read the node again
      ansible.builtin.include_role:
        name: sparkrig.cluster.sparkrig
        tasks_from: read

- name: Have the CDI specification follow driver updates and reboots
  ansible.builtin.systemd_service:
    name: nvidia-cdi-refresh.service
    enabled: true
  when: __docker.enable_cdi_refresh

# Under /etc/cdi it would outlive the driver that it describes.
- name: Generate the CDI specification
  ansible.builtin.command:
    argv: [nvidia-ctk, cdi, generate, --output=/var/run/cdi/nvidia.yaml]
  changed_when: true
  when: __docker.generate_cdi

- name: Say that the CDI specification would be generated
  ansible.builtin.debug:
    msg: Would write /var/run/cdi/nvidia.yaml
  changed_when: true
  when: __docker.generate_cdi and ansible_check_mode
