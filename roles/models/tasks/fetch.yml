---
- name: Begin the downloads, which go on while the images are pulled
  sparkrig.cluster.node_job:
    state: launched
    work: &download "{{ item | combine({'client_version': models_hf_client_version | string}) }}"
    secrets: "{{ __models_secrets }}"
  loop: "{{ __models_head_start }}"
  loop_control: &named
    label: "{{ item.entry.key }} on {{ item.node }}"
  delegate_to: "{{ item.node }}"
  run_once: true

- name: Pull the images
  sparkrig.cluster.node_job:
    work: "{{ item }}"
    secrets: "{{ __models_secrets }}"
  loop: "{{ __models_transfers.fetches | selectattr('job', 'eq', 'pull') }}"
  loop_control:
    label: "{{ item.reference }} on {{ item.node }}"
  delegate_to: "{{ item.node }}"
  register: __models_pulls
  run_once: true

- name: Check the images, without waiting for the long download
  ansible.builtin.import_tasks: check_images.yml

- name: Download the models
  sparkrig.cluster.node_job:
    work: *download
    secrets: "{{ __models_secrets }}"
  loop: "{{ __models_transfers.fetches | selectattr('job', 'eq', 'download') }}"
  loop_control: *named
  delegate_to: "{{ item.node }}"
  register: __models_downloads
  run_once: true

- name: Stop if a download failed
  sparkrig.cluster.report:
    findings: "{{ __models_downloads.results | sparkrig.cluster.findings_of }}"
  run_once: true
