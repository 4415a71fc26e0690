---
- name: Work out what Docker needs
  ansible.builtin.set_fact:
    __docker: >-
      {{ ansible_facts['spark'] | sparkrig.cluster.docker_changes(
           inventory_hostname, __sparkrig_plan, docker_log_rotation | bool, docker_login_user_access | bool) }}

- name: Set Docker up
  ansible.builtin.include_tasks: set_up.yml
  when: __docker.values() | select | list | length > 0

- name: Run nvidia-smi in a container
  sparkrig.cluster.container_gpu:
    node: "{{ inventory_hostname }}"
    image: "{{ docker_gpu_test_image }}"
    fail_on_fault: false
  register: __docker_gpu_test
  when: __sparkrig_plan.gpu

- name: Judge the GPU test
  sparkrig.cluster.report:
    findings: "{{ __docker_gpu_test.findings | default([]) }}"
    waived: "{{ __sparkrig_plan.waived }}"
