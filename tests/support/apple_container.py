"""A stand-in for Apple's `container`, which runs only on macOS.

Usage: apple_container.py PODMAN ARGUMENT...
It takes only options that the tool's manual lists, answers in its JSON, and has Podman do the work.
"""

import argparse
import json
import os
import re
import subprocess
import sys

PODMAN = sys.argv[1]


def hand_over(*arguments):
    os.execv(PODMAN, [PODMAN, *arguments])


def ask(*arguments):
    done = subprocess.run([PODMAN, *arguments], capture_output=True, text=True)
    return done.stdout if done.returncode == 0 else sys.exit("Error: notFound")


def parse(arguments, flags, values):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name in flags.split():
        parser.add_argument(f"--{name}", action="store_true")
    for name in values.split():
        parser.add_argument(f"--{name}", action="append", default=[])
    parser.add_argument("rest", nargs=argparse.REMAINDER)
    return parser.parse_args(arguments)


def run(arguments):
    values = "name label env user entrypoint platform cpus memory volume mount"
    given = parse(arguments, "detach init rm", values)
    assert all(each.isdecimal() for each in given.cpus)
    assert all(re.fullmatch(r"\d+[KMGTP]", each) for each in given.memory)
    assert all(re.fullmatch(r"[^:]+:[^:]+(:ro)?", each) for each in given.volume)
    assert all(re.fullmatch(r"source=[^,=]+,target=[^,=]+,readonly", each) for each in given.mount)
    hand_over("run", *(f"type=bind,{each}" if each in given.mount else each for each in arguments))


def described(container):
    image = {"reference": container["Image"], "descriptor": {"digest": container["ImageID"]}}
    labels = container["Labels"] or {}
    return {
        "configuration": {"id": container["Names"][0], "labels": labels, "image": image},
        "status": {"state": "running" if container["State"] == "running" else "stopped"},
    }


def main():
    match sys.argv[2:]:
        case ["--version"]:
            print("container CLI version 1.0.0 (build: release, commit: 0000000)")
        case ["system", "status"]:
            print("apiserver is running")
        case ["run", *arguments]:
            run(arguments)
        case ["exec", *arguments]:
            parse(arguments, "interactive tty", "")
            hand_over("exec", *arguments)
        case ["list", "--all", "--format", "json"]:
            containers = json.loads(ask("ps", "--all", "--format", "json"))
            print(json.dumps([described(each) for each in containers]))
        case ["image", "inspect", reference]:
            [image] = json.loads(ask("image", "inspect", reference))
            configuration = {"name": reference, "descriptor": {"digest": image["Id"]}}
            variants = [{"platform": {"os": "linux", "architecture": image["Architecture"]}}]
            print(json.dumps([{"configuration": configuration, "variants": variants}]))
        case ["volume", "list", "--format", "json"]:
            print(json.dumps([{"id": name} for name in ask("volume", "ls", "--quiet").split()]))
        case ["image", "pull", "--progress", "plain", *rest]:
            hand_over("pull", *rest)
        case ["start", _] | ["rm", "--force", _] | ["volume", "rm" | "create", *_]:
            hand_over(*sys.argv[2:])
        case unknown:
            sys.exit(f"Error: unexpected arguments {unknown}")


if __name__ == "__main__":
    main()
