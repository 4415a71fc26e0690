---
- name: Bring the image
  ansible.builtin.include_role:
    name: sparkrig.cluster.models
  vars:
    __models_only: []
    __models_only_images: ["{{ __sparkrig_plan | sparkrig.cluster.all_reduce_image }}"]

- name: Install what closes the test's ports
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: install_packages
  vars:
    __sparkrig_packages: "{{ ['nftables'] | sparkrig.cluster.missing_packages(ansible_facts['spark']) }}"
  when: __sparkrig_packages | length > 0

- name: Run an all-reduce on all nodes at once
  sparkrig.cluster.all_reduce:
    node: "{{ inventory_hostname }}"
    spec: "{{ __sparkrig_plan | sparkrig.cluster.all_reduce_spec(inventory_hostname, __models_provided.images) }}"
    fail_on_fault: false
  register: __serving_all_reduce

- name: Judge NCCL
  sparkrig.cluster.report:
    nccl: "{{ __serving_verdict.note }}"
    findings: "{{ __serving_verdict.findings }}"
    waived: "{{ __sparkrig_plan.waived }}"
  vars:
    __serving_outcomes: "{{ __sparkrig_nodes | sort(case_sensitive=true) | map('extract', hostvars, '__serving_all_reduce') }}"
    __serving_verdict: "{{ __sparkrig_plan | sparkrig.cluster.all_reduce_verdict(__serving_outcomes) }}"
  run_once: true
