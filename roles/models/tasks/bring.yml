---
# By delegation and one at a time, so that --limit can still copy from a peer, and nodes may share a store.
- name: Verify what is there, and link the owner's files
  sparkrig.cluster.node_job:
    work: "{{ item }}"
  loop: "{{ __models_decision.gatherings }}"
  loop_control:
    label: "{{ item.node }}"
  delegate_to: "{{ item.node }}"
  register: __models_gatherings
  run_once: true

- name: Plan the downloads and copies
  ansible.builtin.set_fact:
    __models_transfers: >-
      {{ __models_decision | sparkrig.cluster.models_transfers(
           __sparkrig_plan, __models_request, __models_surveys, __models_gatherings.results) }}
  run_once: true

- name: Stop if a download is refused or a disk is too small
  sparkrig.cluster.report:
    findings: "{{ __models_transfers.findings }}"
    waived: "{{ __sparkrig_plan.waived }}"
  run_once: true

- name: Install what the downloader's environment needs
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: install_packages
  vars:
    __sparkrig_packages: "{{ ['python3-venv'] | sparkrig.cluster.missing_packages(ansible_facts['spark']) }}"
  when:
    - inventory_hostname in __models_transfers.fetches | selectattr('job', 'eq', 'download') | selectattr('needs_client') | map(attribute='node')
    - __sparkrig_packages | length > 0

# Before the download, so that one that is interrupted goes on with the same revision.
- name: Pin the revisions
  sparkrig.cluster.lock_file:
    path: "{{ __sparkrig_plan.lock_file.path }}"
    content: "{{ __models_lock_text }}"
  run_once: true
  when: __models_lock_text != ''

- name: Fetch from the registries and the Hub
  ansible.builtin.import_tasks: fetch.yml

- name: Plan the copies of images
  ansible.builtin.set_fact:
    __models_image_copies: >-
      {{ __models_decision | sparkrig.cluster.models_image_copies(__sparkrig_plan, __models_request, __models_surveys, __models_fetched) }}
  run_once: true

- name: Stop if Docker's disk is too small
  sparkrig.cluster.report:
    findings: "{{ __models_image_copies.findings }}"
    waived: "{{ __sparkrig_plan.waived }}"
  run_once: true

- name: Copy to the peers
  ansible.builtin.include_tasks: copy.yml
  loop: "{{ __models_transfers.copies + __models_image_copies.copies }}"
  loop_control:
    loop_var: __models_step
    label: "{{ __models_step.offer.node }} to {{ __models_step.receipt.node }}"
