"""Say what a session has done in one repository, in the names that people would use for it.

Request: {checkout, repository: an id}
Result: {branch: null on the remote's default one, commits: the newest 500, files: up to 2,000}
"""

from mjolnir.protocol.frames import Json
from mjolnir.worker.checkout.changes.own_work import default_branch
from mjolnir.worker.checkout.git import Git
from mjolnir.worker.checkout.layout import repository_of
from mjolnir.worker.job import Job

_MOST_COMMITS = 500
_MOST_FILES = 2000


def run(job: Job) -> Json:
    repository = repository_of(job.request["checkout"], job.request["repository"])
    git = Git.at(repository["path"])
    branch = git.ask("symbolic-ref", "--quiet", "--short", "HEAD")
    default = default_branch(git)
    commits, files = [], git.changed_paths()
    if head := git.head():
        # Nor is what it merged from the default branch its own.
        known = [f"^{each}" for each in (repository["base"], default) if each]
        own = (f"--max-count={_MOST_COMMITS}", "--no-merges", head, *known, "--")
        commits = git.lines("rev-list", *own)
        files += git.records("log", "--format=", "--name-only", "--no-renames", "-z", *own)
    return {
        "branch": None if default and default.split("/", 3)[-1] == branch else branch,
        "commits": commits,
        "files": list(dict.fromkeys(filter(None, files)))[:_MOST_FILES],
    }
