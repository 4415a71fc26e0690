---
# Takes __serving_stopped, names of deployments, and __serving_disabled, units that are not to start at boot.
- name: Keep the GPU in running containers when systemd reloads
  sparkrig.cluster.gpu_containers:
    node: "{{ inventory_hostname }}"
    consent: "{{ __sparkrig_plan.take_over }}"
  when: __serving_stopped | length > 0

- name: Keep the deployments that stay stopped from starting at boot
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: false
  loop: "{{ __serving_disabled }}"

- name: Stop deployments once their requests have ended
  when: __serving_stopped | length > 0
  module_defaults:
    sparkrig.cluster.deployment_control:
      node: "{{ inventory_hostname }}"
      names: "{{ __serving_stopped }}"
      drain_timeout: "{{ __sparkrig_plan.role_settings.serving_drain_timeout }}"
      fail_on_fault: false
  block:
    - name: Drain and stop the replicas and the heads of splits
      sparkrig.cluster.deployment_control:
        state: heads_stopped
      register: __serving_heads

    - name: Stop the workers of splits
      sparkrig.cluster.deployment_control:
        state: workers_stopped
      register: __serving_workers

    - name: Report requests that were cut, and stops that failed
      sparkrig.cluster.report:
        findings: "{{ __serving_heads.findings + __serving_workers.findings }}"
