---
argument_specs:
  main:
    short_description: Serve deployments with LM Studio's headless daemon
    options:
      lmstudio_version:
        description: The release of llmster to install.
        type: str
        default: 0.0.25-1
      lmstudio_release_url:
        description: Where releases lie. A file URL works too.
        type: str
        default: https://llmster.lmstudio.ai/download
      lmstudio_checksum:
        description: The archive's SHA-512. It may be empty for the default release, whose checksum sparkrig knows.
        type: str
        default: ""
