---
# meta/argument_specs.yml describes each variable.
lmstudio_version: 0.0.25-1
lmstudio_release_url: https://llmster.lmstudio.ai/download
lmstudio_checksum: ""
