"""Short-lived work on a target. The job NAME is the function `run_NAME`, in the module below.

On most targets a job starts Python, so it imports in its function what its neighbours do not need.
"""

MODULES = {
    "checkpoints": ("capture", "store_lacks", "store_send", "store_add", "verify"),
    "restoring": ("restore", "pack_saved", "pack"),
    "exports": ("apply", "apply_undo", "bundle"),
    "pushing": ("push", "push_saved", "push_note", "publication"),
    "reviews": ("review_range", "review_patch", "review_mark", "review_baseline"),
    "checkouts": (
        *("inspect", "branches", "read_project", "pack_build", "prepare"),
        *("diff", "references", "git_directories"),
    ),
    "files": ("fetch", "find_files", "put", "read_files", "write_files", "remove"),
    "personal_setup": ("read_setup", "give_setup"),
    "attachments": ("attachments_lacking", "attachments_put"),
    "homes": ("read_home", "stage_home"),
    "conversations": ("conversation_gather", "conversation_restore"),
    "history": (
        *("record_files", "turn_diff", "branch_tips"),
        *("restore_files", "restore_home", "copy_snapshot", "snapshot_send"),
    ),
    "base_branch": ("base_find", "base_send", "base_candidate", "base_advance", "base_push"),
    "remote_branches": (
        *("remote_find", "remote_fetch", "remote_conflicts"),
        *("remote_push", "remote_pull"),
    ),
    "session_work": ("sync", "sync_undo", "commit_work", "copy_commit"),
    "reports": ("reports_pack", "reports_unpack"),
}


def module_of(job: str) -> str:
    """A job that is not listed has a module of its own name."""
    return next((module for module, jobs in MODULES.items() if job in jobs), job)
