"""Cut GitHub's OpenAPI description down to what its stand-in in the tests serves.

Run it from the checkout, after `npm install @octokit/openapi` somewhere:
python -m scripts.github_openapi node_modules/@octokit/openapi
"""

import json
import re
import sys
from pathlib import Path

EXCERPT = Path(__file__).parent.parent / "tests" / "support" / "github_openapi.json"
OPERATIONS = {
    "repos/get",
    "repos/get-collaborator-permission-level",
    "repos/get-combined-status-for-ref",
    "checks/list-for-ref",
    "actions/download-job-logs-for-workflow-run",
    *(f"pulls/{each}" for each in ("list", "create", "get", "update", "merge", "list-reviews")),
    *(f"pulls/list-review-comments{each}" for each in ("", "-for-repo")),
    *(f"issues/{each}" for each in ("get", "list-for-repo", "list-events")),
    *(f"issues/list-comments{each}" for each in ("", "-for-repo")),
}
PROSE = {"description", "example", "examples", "title", "summary", "externalDocs", "x-github"}


def plain(value, are_names=False):
    """As JSON Schema, which has no `nullable`, and without its prose."""
    if isinstance(value, list):
        return [plain(each) for each in value]
    if not isinstance(value, dict):
        return value
    if are_names:
        return {name: plain(each) for name, each in value.items()}
    kept = {k: plain(v, k == "properties") for k, v in value.items() if k not in PROSE}
    return {"anyOf": [{"type": "null"}, kept]} if kept.pop("nullable", False) else kept


def excerpt(package):
    whole = json.loads((package / "generated" / "api.github.com.json").read_text())
    paths, components = {}, {}
    for path, methods in whole["paths"].items():
        for method, operation in methods.items():
            if operation["operationId"] in OPERATIONS:
                paths.setdefault(path, {})[method] = plain(operation)
    pending = [paths]
    for each in pending:
        for kind, name in re.findall(r'"#/components/(\w+)/([^"]+)"', json.dumps(each)):
            if name not in components.setdefault(kind, {}):
                components[kind][name] = plain(whole["components"][kind][name])
                pending.append(components[kind][name])
    version = json.loads((package / "package.json").read_text())["version"]
    info = {"from": f"@octokit/openapi {version}", "license": (package / "LICENSE").read_text()}
    return {"info": info, "paths": paths, "components": components}


if __name__ == "__main__":
    EXCERPT.write_text(json.dumps(excerpt(Path(sys.argv[1])), separators=(",", ":")) + "\n")
