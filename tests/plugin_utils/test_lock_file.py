import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import lock_file
from builders import OTHER_CAGE, RAILS, address, cable, plan_for, sparks


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sparks.lock.yml"


@pytest.fixture
def run(path):
    def plan_and_lock(facts, **given):
        plan = plan_for(facts, lock=lock_file.read(str(path)), **given)
        if text := plan["lock_file"]["new_text"]:
            path.write_text(text)
        return {node: [rail["address"] for rail in own["rails"]] for node, own in plan["nodes"].items()}

    return plan_and_lock


@pytest.fixture
def first(run):
    facts = sparks("bc")
    address(facts["b"], "10.1.0.7/24", "10.2.0.7/24")
    address(facts["c"], "10.1.0.10/24", "10.2.0.10/24")
    return run(facts)


def test_wiped_nodes_get_their_addresses_back_and_the_file_stays_as_it_is(run, first, path):
    assert run(sparks("cb")) == first
    assert plan_for(sparks("bc"), lock=lock_file.read(str(path)))["lock_file"]["new_text"] == ""


def test_a_newcomer_takes_nobodys_address_even_if_it_brings_one(run, first):
    facts = sparks("abc")
    address(facts["a"], "10.1.0.7/24", "10.9.0.1/24")

    grown = run(facts)

    assert {node: grown[node] for node in first} == first
    assert len({address for own in grown.values() for address in own}) == 6


def test_a_node_that_is_away_keeps_its_place(run, first):
    assert run({"b": sparks("b")["b"]}) == {"b": []}
    assert run(sparks("ab"))["a"] == ["10.1.0.11", "10.2.0.11"]
    assert run(sparks("abc"))["c"] == first["c"]


def test_addresses_follow_a_cable_to_the_other_cage(run, first):
    facts = sparks("bc")

    assert run(facts, hosts=cable(facts, [(node, name) for node in facts for name in OTHER_CAGE])) == first


def test_what_the_owner_has_set_up_since_outranks_the_file(run, first):
    facts = sparks("bc")
    address(facts["b"], "10.5.0.1/24", "10.6.0.1/24")
    address(facts["c"], "10.5.0.2/24", "10.6.0.2/24")

    assert run(facts) == run(sparks("bc")) == {"b": ["10.5.0.1", "10.6.0.1"], "c": ["10.5.0.2", "10.6.0.2"]}


def test_keys_of_a_later_release_are_kept(run, first, path):
    path.write_text(path.read_text() + "      head: b\n")

    run(sparks("abc"))

    assert lock_file.read(str(path)).rest == {"head": "b"}


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("format: 1", "format: 2", "Update this one"),
        ("10.1.0.7/24", "10.1.0.777/24", "777"),
        ("all:", "<<<<<<< HEAD\nall:", "not in sparkrig's form"),
        ("rails:", "rail:", "not in sparkrig's form"),
    ],
)
def test_a_damaged_or_newer_file_is_named(first, path, old, new, told):
    path.write_text(path.read_text().replace(old, new))

    with pytest.raises(FindingError, match=rf"(?s)lock_file_unusable.*sparks\.lock\.yml.*{told}"):
        lock_file.read(str(path))


def test_it_lies_beside_the_hosts_and_stays_there_when_another_file_lists_more(path, tmp_path):
    files = [str(tmp_path / name) for name in ("more.ini", "sparks.yml")]
    assert (lock_file.locate(files[1:], "sparks"), lock_file.locate([], "sparks")) == (str(path), "")
    assert lock_file.locate(files[1:], "other") == str(tmp_path / "sparks.other.lock.yml")

    path.touch()
    assert lock_file.locate(files, "sparks") == str(path)


def test_a_pair_from_another_cluster_gives_way_with_its_records(run):
    before = run(sparks("cd"))
    facts = sparks("abcd")
    for node, like in zip("abcd", "cdcd", strict=True):
        cidrs = [f"{ip}/24" for ip in before[like]]
        address(facts[node], *cidrs)
        facts[node]["records"]["rails"] = {"addresses": dict(zip(RAILS, cidrs, strict=True))}

    grown = run(facts)

    assert {node: grown[node] for node in before} == before
    assert len({ip for own in grown.values() for ip in own}) == 8
