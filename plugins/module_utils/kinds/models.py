"""Findings on models and images."""

from .kind import Kind, blocker, warning

KINDS: dict[str, Kind] = {
    "memory_exceeded": Kind(
        "A node's deployments do not fit in its memory together, and running out can freeze a Spark",
        "Choose smaller models, shorter contexts or less concurrency; `sparkrig fit MODEL` shows what each takes.",
    ),
    "fit_unknown": warning(
        "It is not known whether a model fits", "Leave room for it, and watch `free -g` during its first long request."
    ),
    "model_slow": warning(
        "A model will be slow", "Choose a mixture-of-experts model or a smaller quantisation, if speed matters."
    ),
    "model_not_found": blocker(
        "There is no model or revision of that name",
        "Check the spelling. For a private model, set HF_TOKEN or models_hf_token. "
        "For one in Ollama's library, add its tag, as in someone/model:latest.",
    ),
    "model_gated": blocker(
        "A model is gated", "Accept its licence on Hugging Face, and set HF_TOKEN or models_hf_token."
    ),
    "token_rejected": blocker(
        "Hugging Face rejects the token",
        "Make a token that may read at https://huggingface.co/settings/tokens, and set HF_TOKEN or models_hf_token.",
    ),
    "hub_unreachable": blocker(
        "A model's source cannot be reached",
        "Check the way to the internet, and any proxy (models_environment). "
        "With no internet, put the model's folder on one node and give its path.",
    ),
    "model_unreadable": blocker(
        "What was named is not one model",
        "Name a repository or folder with config.json and safetensors, or a GGUF. "
        "Choose among GGUFs by the file's path, or as in hf://owner/name:Q8_0.",
    ),
    "model_incomplete": blocker(
        "A model's own files are missing or cut short",
        "Get those files again, or name the model by its Hugging Face id and list the folder in models_search_paths, "
        "so that only they are downloaded.",
    ),
    "model_unconfirmed": warning(
        "The Hub could not be asked, so your own copy of a model is used as it is",
        "If it should be another revision, run `sparkrig models pull --update` once the Hub answers.",
    ),
    "model_file_damaged": warning(
        "A file in the model store was damaged, and is replaced",
        "If it happens again, look for what writes to it, and for disk errors in `sudo dmesg`.",
    ),
    "model_private": warning(
        "Files of yours are used in place, and not every user can read them",
        "To share them, make them and the folders above them readable with `chmod a+rX`.",
    ),
    "disk_too_small": Kind(
        "A node has too little disk for what it lacks",
        "Free some space (`sparkrig models` lists what is there), or set models_store to a larger disk.",
    ),
    "store_unusable": blocker(
        "Models cannot be read or stored",
        "Check that the disk is mounted and has room. On NFS, root must be able to write to models_store; "
        "list a read-only mount in models_search_paths instead.",
    ),
    "downloader_missing": blocker(
        "huggingface_hub could not be installed",
        "Check that pip reaches a package index from the node; models_environment can set a proxy or PIP_INDEX_URL.",
    ),
    "download_failed": blocker("A download failed", "Mend the cause and run again; it goes on where it stopped."),
    "copy_failed": blocker(
        "A copy between nodes failed",
        "Run again; it goes on where it stopped. If it fails again, check the link with `sparkrig verify`.",
    ),
    "job_failed": blocker(
        "A download, copy or build was ended from outside",
        "Run again; it goes on where it stopped. `journalctl -u` has its log.",
    ),
    "image_unavailable": blocker(
        "An image cannot be had",
        "Check its name and tag, the way to its registry, and models_registry_logins."
        " If the pinned digest is gone, name the image in models_update.",
    ),
    "image_tag_differs": warning(
        "A tag of yours stands for another image than the pinned one, and is left as it is",
        "If you do not need that image, remove its tag with `docker rmi` and run again.",
    ),
    "model_in_use": blocker(
        "A model that is in use is not removed",
        "Take it out of the inventory and run site.yml, or stop what has it: a transfer with "
        "`sudo systemctl stop sparkrig-transfer`.",
    ),
    "model_not_stored": blocker(
        "sparkrig keeps no such model",
        "`sparkrig models` lists them. Those in your own folders are left to your own programs.",
    ),
}
