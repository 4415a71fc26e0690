---
- name: Stop if the rails or the settings are not usable
  sparkrig.cluster.report:
    findings: "{{ __sparkrig_plan.findings.cabling + __nccl_files.findings }}"

- name: Write the settings for engines, login shells and NCCL itself
  sparkrig.cluster.managed_file:
    path: "{{ item.path }}"
    content: "{{ item.content }}"
    block: "{{ item.block | default(false) }}"
  loop:
    - {path: /etc/sparkrig/nccl.env, content: "{{ __nccl_files.engines }}"}
    - {path: /etc/profile.d/sparkrig-nccl.sh, content: "{{ __nccl_files.shells }}"}
    - {path: /etc/nccl.conf, content: "{{ __nccl_files.nccl_conf }}", block: true}
  loop_control:
    label: "{{ item.path }}"
