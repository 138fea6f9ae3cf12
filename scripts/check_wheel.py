"""Fail unless a wheel holds exactly the files of our packages, the protos and the licence."""

import subprocess
import sys
import zipfile


def main(wheel: str) -> None:
    """Compare the wheel with the files that git knows or would add."""
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    command += ["merlin_*", "conformance/merlin_*", "proto/*.proto"]
    sources = subprocess.check_output(command, text=True).splitlines()
    expected = {path.removeprefix("proto/").removeprefix("conformance/") for path in sources}
    expected |= {f"{path.split('/')[0]}/py.typed" for path in expected}

    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    found = {name for name in names if ".dist-info/" not in name}
    faults = [f"lacks {name}" for name in sorted(expected - found)]
    faults += [f"should not hold {name}" for name in sorted(found - expected)]
    if not any(name.endswith(".dist-info/licenses/LICENSE") for name in names):
        faults.append("lacks LICENSE")
    if faults:
        sys.exit("\n".join(f"The wheel {fault}." for fault in faults))
    print(f"The wheel holds the {len(found)} files that it should.")


if __name__ == "__main__":
    main(sys.argv[1])
