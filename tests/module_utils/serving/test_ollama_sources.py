import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import ollama_sources


def test_changed_files_are_a_new_source(tmp_path):
    (tmp_path / "model.safetensors").write_text("one")
    before = ollama_sources.stored_name(str(tmp_path), tmp_path)
    (tmp_path / "README.md").write_text("not part of the model")
    assert ollama_sources.stored_name(str(tmp_path), tmp_path) == before

    (tmp_path / "model.safetensors").write_text("longer")
    assert ollama_sources.stored_name(str(tmp_path), tmp_path) != before


def test_a_dangling_shard_is_named(tmp_path):
    (tmp_path / "model-00001-of-00001.safetensors").symlink_to("../blobs/gone")

    with pytest.raises(ollama_sources.SourceError, match="lead nowhere: model-00001"):
        ollama_sources.stored_name(str(tmp_path), tmp_path)
