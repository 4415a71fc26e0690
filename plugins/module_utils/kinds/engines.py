"""Findings on what an engine needs or refuses."""

from .kind import Kind, blocker, warning

KINDS: dict[str, Kind] = {
    "flags_refused": Kind("An engine's image does not take a flag", "Correct it in args, or choose another image."),
    "flags_unchecked": warning(
        "A deployment's flags could not be put to its image", "If its start fails, look at args first."
    ),
    "build_failed": blocker(
        "Something that an engine needs could not be made",
        "Mend the cause and run again. The first node of the deployment needs a way to the internet for it; "
        "models_environment can set a proxy.",
    ),
    "model_loaded": blocker(
        "NCCL is not tested beside a loaded model", "Stop it first; `sparkrig stop` stops every deployment."
    ),
    "nccl_slow": Kind(
        "NCCL is too slow",
        "Run `sparkrig verify`. About 3 GB/s is the 13 Gb/s fault, and about 12 means that only one rail is used.",
    ),
    "model_unavailable": blocker(
        "A model could not be pulled or imported",
        "Check the model's name or path, the node's way to the internet and its free disk. "
        "A recent model may need a later ollama_version.",
    ),
    "model_unsuitable": blocker("A model cannot do what its deployment asks", "Change the deployment or the model."),
    "input_truncated": warning(
        "Ollama has shortened requests that were longer than its context, and its clients were not told",
        "Raise the deployment's context, or serve the model with vLLM or SGLang, which refuse such a request.",
    ),
    "truncation_uncounted": warning(
        "Ollama shortens requests that are longer than its context, and they are not being counted",
        "Run `sparkrig restart NAME` when it suits you; the count begins then.",
    ),
    "ollama_release_unavailable": blocker(
        "The release of Ollama cannot be installed",
        "Check ollama_version, ollama_checksum and ollama_release_url, and the node's way to that address.",
    ),
    "model_on_cpu": Kind(
        "A model is not wholly on the GPU",
        "Lower context or concurrency, or stop what else holds memory. If none of it is on the GPU, "
        "see `sparkrig logs NAME` for why the engine found no GPU.",
    ),
}
