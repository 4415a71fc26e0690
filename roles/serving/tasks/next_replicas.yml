---
# Takes __serving_own.
- name: Change the replicas whose turn it is
  any_errors_fatal: true
  block:
    - name: Stop them
      ansible.builtin.import_tasks: stop.yml
      vars:
        __serving_stopped: "{{ __serving_own.stops | map(attribute='name') }}"
        __serving_disabled: "{{ __serving_own.stops | rejectattr('enabled') | map(attribute='unit') }}"

    - name: Start them
      ansible.builtin.import_tasks: start_ranks.yml
