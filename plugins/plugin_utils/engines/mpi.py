"""Open MPI across a deployment's containers, which log in to each other with a key made for this one start."""

import shlex

from ...module_utils.serving.spec import INSIDE, Process
from ...module_utils.supervisor.artifacts import Artifact
from . import containers
from .from_store import Rank

_INSTALL_SSH = """\
[ -x /usr/sbin/sshd ] && command -v ssh && exit
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends openssh-server openssh-client
rm -rf /etc/ssh/ssh_host_* /var/lib/apt/lists/*
"""
# A login starts with none of the container's environment, so it is handed over in a file.
_PREPARE = f"""\
mkdir -p /run/sshd /root/.ssh
cp {INSIDE}/ssh_config /root/.ssh/config
echo "* $(cat {INSIDE}/key.pub)" > {INSIDE}/known_hosts
export -p > {INSIDE}/session
"""


def image(rank: Rank) -> Artifact:
    return containers.baked(f"{rank.deployment['image']} with sshd", rank.provision["image"], _INSTALL_SSH)


def _lines(**settings: object) -> str:
    return "".join(f"{name} {value}\n" for name, value in settings.items())


def _files(rank: Rank) -> dict[str, str]:
    port, key = rank.deployment["link_port"], f"{INSIDE}/key"
    client = _lines(Port=port, IdentityFile=key, UserKnownHostsFile=f"{INSIDE}/known_hosts", BatchMode="yes")
    server = _lines(ListenAddress=f"{rank.address}:{port}", HostKey=key, AuthorizedKeysFile=f"{key}.pub")
    server += _lines(PasswordAuthentication="no", KbdInteractiveAuthentication="no", DisableForwarding="yes")
    return {
        "ssh_config": client + _lines(StrictHostKeyChecking="yes", ConnectTimeout=5),
        "sshd_config": server + _lines(StrictModes="no", PidFile="none", ForceCommand=f"bash {INSIDE}/login"),
        "login": f'. {INSIDE}/session\neval "$SSH_ORIGINAL_COMMAND"\n',
    }


def around(process: Process, rank: Rank, launcher: str) -> Process:
    """The head runs mpirun, and a worker only sshd."""
    process["secret"] = "ssh_key"
    # The launcher would split the command's words again.
    process["files"] |= _files(rank) | {"serve": f"exec {shlex.join(process['command'])}\n"}
    # By subnet, since mpirun gives every rank the head's values, and their interfaces may have other names.
    process["environment"] |= {f"OMPI_MCA_{part}_tcp_if_include": ",".join(rank.subnets) for part in ("btl", "oob")}
    # Its name from Open MPI 5 on.
    process["environment"]["PRTE_MCA_prte_if_include"] = ",".join(rank.subnets)
    process["prelude"] += _PREPARE
    if rank.number:
        process["command"] = ["/usr/sbin/sshd", "-D", "-e", "-f", f"{INSIDE}/sshd_config"]
        return process
    process["prelude"] += "echo 'sparkrig: waiting for the workers to take logins'\n"
    for address in rank.addresses[1:]:
        process["prelude"] += f"until (: </dev/tcp/{address}/{rank.deployment['link_port']}) 2>/dev/null; "
        process["prelude"] += f"do sleep 0.5; done\nssh {address} true\n"
    # Open MPI 5 finds no slot at an address of its own node.
    hosts = ["localhost", *rank.addresses[1:]]
    ranks = ["-np", str(len(hosts)), "--host", ",".join(f"{host}:1" for host in hosts)]
    process["command"] = ["mpirun", "--allow-run-as-root", *ranks, "--bind-to", "none"]
    process["command"] += [launcher, "bash", f"{INSIDE}/serve"]
    return process
