---
- name: Serve the deployments of Ollama
  ansible.builtin.include_tasks: serve.yml
  when: __sparkrig_plan | sparkrig.cluster.concerns_engine('ollama')
