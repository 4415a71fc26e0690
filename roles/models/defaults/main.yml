---
# meta/argument_specs.yml describes each variable.
models_store: /var/lib/sparkrig/models
models_extra: []
models_search_paths: []
models_update: []
models_verify: false
models_memory_share: 0.8
models_hf_token: "{{ lookup('ansible.builtin.env', 'HF_TOKEN') }}"
models_hf_endpoint: https://huggingface.co
models_hf_client_version: 2.8.0
models_environment: {}
models_images: []
models_registry_logins: {}
models_port: 18600
models_lock_timeout: 300
