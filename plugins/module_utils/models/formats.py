"""Which of a repository's files make up the model. Many hold the same weights in several formats."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePosixPath

INDEXES = ("model.safetensors.index.json", "pytorch_model.bin.index.json")
USUAL_QUANTISATION = "Q4_K_M"
_OTHER_FORMAT_FOLDERS = {"original", "metal", "onnx", "openvino", "coreml", "runs"}
_OTHER_FORMATS = {".gguf", ".h5", ".msgpack", ".onnx", ".onnx_data", ".ot", ".pth", ".tflite", ".ckpt", ".nemo"}
_MEDIA = {".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".pdf", ".mp4"}
_WHOLE_MODEL = re.compile(r"(model|consolidated|pytorch_model)([-.]\d.*|\.(fp|bf)\d+.*)?\.(safetensors|bin)")
_IN_ORDER_OF_CHOICE = (
    r"model(-\d+-of-\d+)?\.safetensors",
    r"consolidated[^/]*\.safetensors",
    r"(?!adapter_)[^/]*\.safetensors",
    r"pytorch_model(-\d+-of-\d+)?\.bin",
)
_IMPORTANCE_MATRIX = re.compile(r"imatrix(_[a-z]+)?\.gguf$")
# A part that is larger than this, in a format of its own, is taken for the weights over again.
_LARGEST_PART = 50 * 2**20
_SHARD = re.compile(r"-(\d+)-of-(\d+)(?=\.\w+$)")


class FormatError(ValueError):
    pass


def is_hidden(path: str) -> bool:
    return any(part.startswith(".") for part in path.split("/"))


def index_of(paths: Collection[str]) -> str:
    """The index to go by, if any. Safetensors need none to be preferred."""
    has_safetensors = any(path.endswith(".safetensors") and "/" not in path for path in paths)
    return next((index for index in INDEXES[: 1 if has_safetensors else 2] if index in paths), "")


def tensor_files(paths: Collection[str], *, usual_names_only: bool = False) -> list[str]:
    patterns = _IN_ORDER_OF_CHOICE[: 2 if usual_names_only else None]
    matches = (sorted(path for path in paths if re.fullmatch(pattern, path)) for pattern in patterns)
    return next(filter(None, matches), [])


def absent_shards(weights: Collection[str]) -> int:
    """How many fewer there are than their names say."""
    sets = Counter((_SHARD.sub("", path), int(shard[2])) for path in weights if (shard := _SHARD.search(path)))
    return sum(max(0, total - present) for (_, total), present in sets.items())


def _label(name: str) -> str:
    match = re.search(r"(?:UD-)?(?:[IT]?Q\d\w*|B?FP?(?:16|32)|MXFP4\w*)$", name.removesuffix(".gguf"), re.IGNORECASE)
    return match[0] if match else PurePosixPath(name).stem


def gguf_files(paths: Iterable[str], quantisation: str) -> list[str]:
    """One quantisation's shards, then the projector that a vision model needs."""
    ggufs = sorted(path for path in paths if path.lower().endswith(".gguf") and not _IMPORTANCE_MATRIX.search(path))
    projectors = [path for path in ggufs if "mmproj" in path]
    sets: dict[str, list[str]] = {}
    for path in (path for path in ggufs if path not in projectors):
        # Some repositories have a model both in one file and in shards.
        if (name := _SHARD.sub("", path)) == path or name not in ggufs:
            sets.setdefault(name, []).append(path)
    wanted = (quantisation or USUAL_QUANTISATION).lower()
    chosen = [name for name in sets if wanted in (_label(name).lower(), PurePosixPath(name).name.lower())]
    chosen = chosen or [name for name in sets if _label(name).lower() == f"ud-{wanted}"]
    if not quantisation and len(sets) < 2:
        chosen = list(sets)
    if len(chosen) != 1 and (sets or quantisation):
        choices = [PurePosixPath(name).name for name in chosen] or sorted(set(map(_label, sets)))
        raise FormatError(f"no single GGUF for {wanted.upper()}; it has {', '.join(choices) or 'none'}")
    halves = [path for path in projectors if "f16" in path.lower()]
    return sets[chosen[0]] + (halves or projectors)[-1:] if chosen else []


def companions(sizes: Mapping[str, int], weights: Collection[str]) -> list[str]:
    """The configuration, the tokenizer, and parts such as a pooling head or a voice."""
    total = sum(sizes.get(path, 0) for path in weights)
    by_folder: Counter[str] = Counter()
    for path in map(PurePosixPath, sizes):
        by_folder[path.parts[0]] += sizes[str(path)] * (len(path.parts) > 1 and bool(_WHOLE_MODEL.fullmatch(path.name)))
    # A folder with a good share of the weights' size holds another build of them. Numbered ones are pipeline steps.
    builds = {name for name, size in by_folder.items() if size > total / 5 and not re.match(r"\d+_", name)}

    def is_needed(path: PurePosixPath) -> bool:
        is_elsewhere = path.parts[0] in _OTHER_FORMAT_FOLDERS | builds or path.parts[0].startswith("checkpoint-")
        if is_elsewhere or path.suffix in _OTHER_FORMATS | _MEDIA:
            return False
        if len(path.parts) > 1:
            return path.suffix != ".bin" or str(path.with_name("model.safetensors")) not in sizes
        if (indexed := path.name.removesuffix(".index.json")) != path.name:
            return any(PurePosixPath(weight).suffix == PurePosixPath(indexed).suffix for weight in weights)
        is_large = path.suffix in (".bin", ".pt") and sizes[str(path)] > min(_LARGEST_PART, total / 5)
        return not (_WHOLE_MODEL.fullmatch(path.name) or is_large or path.name == "training_args.bin")

    return sorted(path for path in sizes if path not in weights and is_needed(PurePosixPath(path)))
