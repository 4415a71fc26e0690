import yaml

from lab.checks import each_role_alone, is_untouched


def test_each_role_alone_foretells_its_work_and_changes_nothing(playbook, nodes, tmp_path):
    plays = tmp_path / "mine.yml"
    plays.write_text(yaml.safe_dump(each_role_alone()))

    run = playbook(plays, "--check", "--diff")

    assert run.returncode == 0, run.stdout
    for foretold in (
        "Would install git",
        "Would install docker.io",
        "+RemoveIPC=no",
        "192.168.100.11/24",
        "sparkrig-node supervise chat",
        "Would start sparkrig-deployment-chat.service",
    ):
        assert foretold in run.stdout
    assert "the link was not measured under --check" in run.stdout
    assert all(is_untouched(host) for host in nodes.values())
