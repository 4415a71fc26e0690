---
argument_specs:
  main:
    short_description: Serve deployments with Ollama
    options:
      ollama_version:
        description: The release to install. It must be one that is packed as .tar.zst.
        type: str
        default: 0.24.0
      ollama_release_url:
        description: Where releases lie, each in a folder vVERSION with its sha256sum.txt. A file URL works too.
        type: str
        default: https://github.com/ollama/ollama/releases/download
      ollama_checksum:
        description: The archive's SHA-256. Empty takes it from the release's sha256sum.txt.
        type: str
        default: ""
      ollama_store:
        description: The folder for models, shared by all Ollama deployments.
        type: path
        default: /var/lib/sparkrig/ollama
      ollama_timeout:
        description: The longest silence to accept from a pull, an import or a load, in seconds.
        type: int
        default: 900
      ollama_memory_reserve_gib:
        description: Memory that must be free, beyond a model's weights, before the model is loaded.
        type: float
        default: 4
