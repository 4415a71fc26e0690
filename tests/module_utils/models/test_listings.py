"""What a model consists of, on the Hub and in a folder."""

import os

import pytest

import model_configs as known
from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError
from ansible_collections.sparkrig.cluster.plugins.module_utils.models import folders, formats, sources
from ansible_collections.sparkrig.cluster.plugins.module_utils.models.hub import Hub
from lab.standins import fake_model
from lab.standins.hub import OTHER_TOKEN, TOKEN

SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("Qwen/Qwen3-8B", "Qwen/Qwen3-8B"),
        ("https://huggingface.co/Qwen/Qwen3-8B/tree/main", "Qwen/Qwen3-8B"),
        ("hf://unsloth/x-GGUF:Q8_0", "unsloth/x-GGUF:Q8_0"),
        ("unsloth/x-GGUF:q8_0", "unsloth/x-GGUF:Q8_0"),
        ("https://huggingface.co/unsloth/x-GGUF/blob/main/x-q8_0.gguf", "unsloth/x-GGUF:x-q8_0.gguf"),
        ("gpt-oss:20b", "registry.ollama.ai/library/gpt-oss:20b"),
        ("hf.co/unsloth/x-GGUF", "hf.co/unsloth/x-GGUF:latest"),
        ("//srv/a b/../c/", "/srv/c"),
        ("../etc", ""),
        ("a/b c", ""),
        ("a/b..c", ""),
        ("a--b/c", ""),
    ],
)
def test_a_model_has_one_name_however_it_is_written(text, source):
    assert sources.read(text) == source


def test_shards_of_one_quantisation_do_not_stand_in_for_another():
    whole = ["x-Q4-00001-of-00002.gguf", "x-Q4-00002-of-00002.gguf"]

    assert [formats.absent_shards(whole + more) for more in ([], ["x-Q8-00001-of-00002.gguf"])] == [0, 1]


def test_the_hubs_listing_spans_pages_and_skips_duplicate_formats(hub):
    folder = fake_model.make(hub.root / "lab/small", 2, 1000)

    listing = Hub(hub.endpoint).listing("lab/small")

    assert [f["path"] for f in listing["files"]] == [
        "config.json",
        *SHARDS,
        "model.safetensors.index.json",
        "tokenizer.json",
    ]
    assert (listing["revision"], listing["defects"]) == (folder.name, [])


def test_a_mirror_that_lists_only_branches_gives_the_same_listing(hub):
    fake_model.make(hub.root / "lab/small", 2, 1000)
    listing = Hub(hub.endpoint).listing("lab/small")
    (hub.root / "branches-only").write_text("1")

    assert Hub(hub.endpoint).listing("lab/small") == listing


def test_parts_are_kept_and_other_forms_of_the_same_weights_are_not():
    kept = ["1_Pooling/config.json", "2_Dense/pytorch_model.bin", "config.json", "mtp.safetensors", "spk_dict.pt"]
    small = ["onnx/config.json", "pytorch_model.bin.index.json", "figure.png", "checkpoint-500/optimizer.pt"]
    large = ["consolidated.safetensors", "metal/model.bin", "tf_model.h5", "x-Q4_K_M.gguf", "model.fp16.safetensors"]
    large += ["fp8/model.safetensors", "ggml-model-q4_0.bin", "openvino_model.bin"]
    sizes = dict.fromkeys([*SHARDS, *large], 10**9) | dict.fromkeys([*kept, *small], 10**6)

    assert (formats.tensor_files(sizes), formats.companions(sizes, SHARDS)) == (SHARDS, kept)


def test_a_stray_file_does_not_stand_in_for_the_shards_of_an_index(tmp_path, model_node):
    folder = known.write_folder(tmp_path / "70B", known.LLAMA_70B, 141 * 10**9)
    fake_model.write_shard(folder / "mtp.safetensors", 100, "")

    listing = folders.read_path(str(folder))

    assert (listing["description"]["weights_bytes"], len(listing["defects"])) == (141 * 10**9, 1)


def test_one_quantisation_is_taken_from_a_gguf_repository():
    split = ["BF16/x-BF16-00001-of-00002.gguf", "BF16/x-BF16-00002-of-00002.gguf"]
    paths = ["x-Q4_K_M.gguf", "x-Q8_0.gguf", "x-UD-Q4_K_XL.gguf", "mmproj-F16.gguf", "mmproj-F32.gguf", *split]

    assert formats.gguf_files(paths, "") == ["x-Q4_K_M.gguf", "mmproj-F16.gguf"]
    assert formats.gguf_files(paths, "bf16") == [*split, "mmproj-F16.gguf"]
    assert formats.gguf_files([*split, "BF16/x-BF16.gguf"], "") == ["BF16/x-BF16.gguf"]
    assert formats.gguf_files(paths, "Q4_K_XL")[0] == "x-UD-Q4_K_XL.gguf"
    with pytest.raises(formats.FormatError, match="it has BF16, Q4_K_M, Q8_0, UD-Q4_K_XL"):
        formats.gguf_files(paths, "Q5")


@pytest.mark.parametrize(
    ("source", "revision", "token", "name", "cure"),
    [
        ("lab/gated", "", "", "model_gated", "set HF_TOKEN"),
        ("lab/gated", "", OTHER_TOKEN, "model_gated", "account that the token belongs to"),
        ("lab/gated", "", "hf_revoked", "token_rejected", "Make a token"),
        ("lab/gated", "", "hf_two\nlines", "token_rejected", "Make a token"),
        ("lab/typo", "", "", "model_not_found", "spelling"),
        ("lab/typo", "", TOKEN, "model_not_found", "spelling"),
        ("lab/gated", "v9", TOKEN, "model_not_found", "spelling"),
    ],
)
def test_a_refusal_names_its_cause_and_never_the_token(hub, source, revision, token, name, cure):
    (fake_model.make(hub.root / "lab/gated", 1, 100).parent / "gated").touch()

    with pytest.raises(FindingError) as refusal:
        Hub(hub.endpoint, token).listing(source, revision)

    assert (refusal.value.finding["name"], cure in refusal.value.finding["cure"]) == (name, True)
    assert not token or token not in str(refusal.value)


def test_the_token_opens_a_gated_model_and_is_not_sent_on_to_another_site(hub):
    (fake_model.make(hub.root / "lab/gated", 1, 10000).parent / "gated").touch()
    client = Hub(hub.endpoint, TOKEN)

    assert client.check_access(client.listing("lab/gated")) is None


@pytest.mark.parametrize(
    ("damage", "defect"),
    [
        (lambda shard: os.truncate(shard, 500), "is cut short"),
        (lambda shard: os.truncate(shard, 20), "has no safetensors header"),
        (lambda shard: os.truncate(shard, 0), "is missing"),
        (lambda shard: shard.unlink(), "is missing"),
        (lambda shard: (shard.unlink(), shard.symlink_to("../blobs/gone")), "is missing"),
        (
            lambda shard: shard.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1070\n"),
            "is cut short",
        ),
    ],
)
def test_a_folder_with_a_damaged_shard_says_so_and_keeps_its_size(tmp_path, model_node, damage, defect):
    folder = fake_model.make(tmp_path / "mine", 2, 1000)
    damage(folder / SHARDS[1])

    listing = folders.read_path(str(folder))

    assert listing["defects"][0] == f"{SHARDS[1]} {defect}"
    assert listing["description"]["weights_bytes"] == pytest.approx(2100, abs=100)


def test_a_missing_shard_is_noticed_without_an_index(tmp_path, model_node):
    folder = fake_model.make(tmp_path / "mine", 2, 1000)
    for name in (SHARDS[1], "model.safetensors.index.json"):
        (folder / name).unlink()

    with pytest.raises(FindingError, match="1 of its shards are missing"):
        folders.read_path(str(folder))
