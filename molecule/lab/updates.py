"""Stand-ins for DGX OS's updates: packages for the real apt, in a folder on the node, and fwupdmgr and modinfo."""

from collections.abc import Mapping

from . import serving
from .machine import run
from .nodes import Lab

ARCHIVE = "/srv/updates"
NEW_FIRMWARE = "/srv/new-firmware"
GRUB = """\
if [ "${{next_entry}}" ] ; then
   set default="${{next_entry}}"
else
   set default="0"
fi
menuentry 'DGX OS' --class os $menuentry_id_option 'gnulinux-simple-1' {{
	linux	/boot/vmlinuz-{release} root=UUID=1 ro {options}
}}
"""
_FWUPDMGR = f"""#!/bin/sh
case "$*" in
  "refresh --force") ;;
  "get-remotes --json") echo '{{"Remotes": [{{"Id": "lvfs", "Kind": "download", "Enabled": true}}]}}' ;;
  "get-updates --json") [ -e {NEW_FIRMWARE} ] || exit 2
    echo '{{"Devices": [{{"Name": "EC", "Flags": ["updatable"], "Releases": [{{}}]}}]}}' ;;
  "upgrade --assume-yes --no-reboot-check") rm {NEW_FIRMWARE} ;;
  *) echo "Command not found" >&2; exit 1 ;;
esac
"""
_MODINFO = """#!/bin/sh
[ "$1 $3 $4" = "--set-version --field=version nvidia" ] || exit 64
cat "/usr/lib/modules/$2/nvidia.ko" 2> /dev/null || { echo "modinfo: ERROR: Module nvidia not found." >&2; exit 1; }
"""
_INDEX = f"""cd {ARCHIVE} && for deb in *.deb; do [ -e $deb ] || continue; dpkg-deb --field $deb
printf 'Filename: ./%s\\nSize: %s\\nSHA256: %s\\n\\n' $deb $(stat -c %s $deb) $(sha256sum < $deb | cut -c-64)
done > Packages"""


class Updates:
    """The node's only source from then on."""

    def __init__(self, lab: Lab, node: str) -> None:
        self._lab, self._node = lab, node
        self._run(f"mkdir -p {ARCHIVE} && rm -f /etc/apt/sources.list.d/* && {_INDEX}")
        self._put("/etc/apt/sources.list", f"deb [trusted=yes] file:{ARCHIVE} ./\n")
        for name, script in (("fwupdmgr", _FWUPDMGR), ("modinfo", _MODINFO)):
            self._put(f"/usr/local/sbin/{name}", script)
            self._run(f"chmod +x /usr/local/sbin/{name}")

    def _run(self, command: str) -> None:
        run("ssh", "-F", self._lab.ssh_config, f"root@{self._node}", command)

    def _put(self, path: str, text: str) -> None:
        serving.put(self._lab, self._node, path, text.encode())

    def offer(self, name: str, version: int, files: Mapping[str, str] | None = None, relations: str = "") -> None:
        tree = f"/tmp/{name}-{version}"
        control = f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: lab\nDescription: stand-in\n"
        for path, text in {"/DEBIAN/control": control + relations, **(files or {})}.items():
            self._put(tree + path, text)
        self._run(f"dpkg-deb --build {tree} {ARCHIVE}/{name}.deb && {_INDEX}")

    def install(self, *names: str) -> None:
        self._run(f"apt-get update && apt-get install --yes {' '.join(names)}")

    def offer_kernel(self, version: int, *, module: bool = True, options: str = "kho=off") -> None:
        release = f"7.0.0-{version}-nvidia"
        files = {
            "/boot/grub/grub.cfg": GRUB.format(release=release, options=options),
            f"/boot/config-{release}": "CONFIG_KEXEC_HANDOVER_ENABLE_DEFAULT=y\n",
        }
        self.offer(
            "lab-kernel", version, files | ({f"/usr/lib/modules/{release}/nvidia.ko": "580\n"} if module else {})
        )
