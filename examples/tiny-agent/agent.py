#!/usr/bin/env python3
"""A coding agent with two tools and two hook events. Usage: agent.py PROMPT"""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import urllib.request
import uuid
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CONFIG = ".tiny/hooks.json"
CWD = Path.cwd()
ROOT = next((folder for folder in [CWD, *CWD.parents] if (folder / CONFIG).exists()), CWD)
SESSION = str(uuid.uuid4())
TOOLS = {"shell": "command", "read": "path"}


def warn(text: str) -> None:
    print("".join(c if c.isprintable() else repr(c)[1:-1] for c in text), file=sys.stderr)


def load_hooks() -> Json:
    try:
        return json.loads((ROOT / CONFIG).read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except ValueError as error:
        warn(f"{ROOT / CONFIG} is not valid JSON: {error}")
        return {}


def run_hook(hook: Json, payload: Json) -> str | None:
    """Returns the hook's reason to deny, if it has one."""
    timeout = hook.get("timeout")
    # With files for pipes, neither a large input nor a child that lingers can block the agent.
    with tempfile.TemporaryDirectory() as folder:
        stdin, stdout, stderr = (Path(folder, name) for name in ("in", "out", "err"))
        stdin.write_text(json.dumps(payload))
        with stdin.open() as source, stdout.open("w") as out, stderr.open("w") as err:
            process = subprocess.Popen(
                hook["command"],
                shell=True,
                cwd=ROOT,
                env={**os.environ, "TINY_PROJECT_DIR": str(ROOT)},
                stdin=source,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )
        try:
            code = process.wait(timeout if isinstance(timeout, (int, float)) else 60)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            code = process.wait()
        if code == 2:
            return stderr.read_text("utf-8", "replace")[:10_000]
        if code != 0:
            warn(f"a hook failed with status {code}")
        with contextlib.suppress(ValueError, TypeError, KeyError):
            answer = json.loads(stdout.read_bytes())
            if answer["deny"]:
                return str(answer.get("reason", ""))
    return None


def run_call(hooks: Json, tool: str, arguments: Json) -> str:
    payload = {"session": SESSION, "cwd": str(CWD), "tool": tool, "input": arguments}
    for hook in hooks.get("before", []):
        reason = run_hook(hook, {"event": "before", **payload})
        if reason is not None:
            warn(f"denied: {reason}")
            return f"A hook denied this call. {reason}"
    command = ["sh", "-c"] if tool == "shell" else ["cat", "--"]
    result = subprocess.run(
        [*command, arguments[TOOLS[tool]]],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    output = (result.stdout + result.stderr).decode("utf-8", "replace")
    for hook in hooks.get("after", []):
        run_hook(hook, {"event": "after", **payload, "output": output})
    return output


def ask_model(messages: list[Json]) -> Json:
    tools = [{"type": "function", "function": {"name": name}} for name in TOOLS]
    key = os.environ["TINY_API_KEY"]
    request = urllib.request.Request(
        os.environ["TINY_MODEL_URL"] + "/chat/completions",
        json.dumps({"model": "any", "messages": messages, "tools": tools}).encode(),
        {"Authorization": f"Bearer {key}", "Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as response:
        return json.load(response)["choices"][0]["message"]


def main(prompt: str) -> None:
    hooks = load_hooks()
    messages: list[Json] = [{"role": "user", "content": prompt}]
    while (reply := ask_model(messages)).get("tool_calls"):
        messages.append(reply)
        for call in reply["tool_calls"]:
            function = call["function"]
            result = run_call(hooks, function["name"], json.loads(function["arguments"]))
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    print(reply["content"])


if __name__ == "__main__":
    if sys.argv[1:] == ["--version"]:
        print("1.0.0")
    else:
        main(sys.argv[1])
