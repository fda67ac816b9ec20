"""Lines of a Claude Code transcript."""

MODEL = "claude-sonnet-4-5-20250929"
USAGE = {"input_tokens": 3, "output_tokens": 9, "cache_read_input_tokens": 100}


def line(kind, **fields):
    return {
        "type": kind,
        "cwd": "/work/parser",
        "gitBranch": "main",
        "version": "2.1.200",
        "timestamp": "2026-03-01T10:00:00.000Z",
        **fields,
    }


def prompt(content, **fields):
    return line("user", message={"role": "user", "content": content}, **fields)


def assistant(block, stop, id, usage=USAGE, model=MODEL, **fields):
    message = {"id": id, "model": model, "content": [block], "stop_reason": stop, "usage": usage}
    return line("assistant", message=message, **fields)


def reply(text, stop="end_turn", id="msg_1", **fields):
    return assistant({"type": "text", "text": text}, stop, id, **fields)


def call(name, call_id, id="msg_1", **given):
    block = {"type": "tool_use", "id": call_id, "name": name, "input": given}
    return assistant(block, "tool_use", id)


def result(call_id, content="ok", is_error=False, **outcome):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
    return prompt([{**block, "is_error": is_error}], toolUseResult=outcome)


def system(subtype, **fields):
    return line("system", subtype=subtype, **fields)


def notification(task_id):
    text = f"<task-notification>\n<task-id>{task_id}</task-id>\n</task-notification>"
    return {"type": "queue-operation", "operation": "enqueue", "content": text}
