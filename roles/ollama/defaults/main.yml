---
# meta/argument_specs.yml describes each variable.
ollama_version: 0.24.0
ollama_release_url: https://github.com/ollama/ollama/releases/download
ollama_checksum: ""
ollama_store: /var/lib/sparkrig/ollama
ollama_timeout: 900
ollama_memory_reserve_gib: 4
