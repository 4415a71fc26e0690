---
__nccl_files: "{{ ansible_facts['spark'] | sparkrig.cluster.nccl_files(inventory_hostname, __sparkrig_plan, nccl_extra_variables) }}"
