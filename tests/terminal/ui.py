#!/usr/bin/env python3
"""A small interactive agent with a terminal's traps. Its argument names one fault, or none."""

import codecs
import json
import os
import select
import subprocess
import sys
import threading
import time
import tty
import urllib.request
from typing import Any

FAULT = sys.argv[1]
history: list[str] = []
messages: list[dict[str, Any]] = []


def draw(state: str, last: str) -> None:
    lines = "\r\n".join([*history, last])
    os.write(1, f"\x1b]0;{state}\x07\x1b[H\x1b[2J{lines}".encode())


def key() -> str:
    """Reads without a buffer, which would hide keys from `select`."""
    return next(codecs.iterdecode(iter(lambda: os.read(0, 1), b""), "utf-8"))


def read_line() -> str:
    text, last_key = "", 0.0
    while True:
        draw("ready", f"> {text}")
        pressed = key()
        # An Enter that comes at once counts as part of a paste.
        if pressed == "\r" and time.monotonic() - last_key > 0.05:
            return text
        if pressed == "\x15":
            text = ""
        else:
            text = text[:-1] if pressed == "\x7f" else text + pressed
        last_key = time.monotonic()


def hooks(event: str, **fields: Any) -> str | None:
    """Runs an event's hooks, and returns the reason of one that objects."""
    with open(".claude/settings.json", encoding="utf-8") as config:
        groups = json.load(config)["hooks"].get(event, [])
    payload = json.dumps({"hook_event_name": event, **fields})
    for hook in (hook for group in groups for hook in group["hooks"]):
        ran = subprocess.run(
            hook["command"], shell=True, input=payload, text=True, capture_output=True, check=False
        )
        answer = json.loads(ran.stdout or "{}")
        reason = answer.get("hookSpecificOutput", {}).get("permissionDecisionReason")
        if reason or "reason" in answer:
            return reason or answer["reason"]
    return None


def request(replies: int) -> None:
    tools = [{"type": "function", "function": {"name": "Bash"}}]
    body = json.dumps({"model": "m", "messages": messages, "tools": tools}).encode()
    with urllib.request.urlopen(os.environ["URL"], body) as response:
        messages.append(json.load(response)["choices"][0]["message"])
    os.write(replies, b".")


def ask_model(passing: str) -> dict[str, Any]:
    """Echoes keys while the model thinks, under a line that is shown only meanwhile."""
    done, replies = os.pipe()
    threading.Thread(target=request, args=[replies]).start()
    typed = ""
    while True:
        draw("working", f"{passing}\r\n> {typed}")
        if done in select.select([done, 0], [], [])[0]:
            return messages[-1]
        pressed = key()
        typed = typed[:-1] if pressed == "\x7f" else typed + pressed


def run(command: str) -> str:
    history.append(f"$ {command}")
    if reason := hooks("PreToolUse", tool_name="Bash", tool_input={"command": command}):
        return reason
    if "ask" in sys.argv:
        draw("asking", f"Run `{command}`? [y/n]")
        approved = key() == "y"
        draw("working", "")
        if not approved:
            return "refused"
    subprocess.run(command, shell=True, check=False)
    return ""


def turn(prompt: str) -> None:
    history.append(f"you: {prompt}")
    messages.append({"role": "user", "content": prompt})
    result = ""
    while True:
        calls = ask_model("" if FAULT == "silent" else result).get("tool_calls")
        for call in calls or []:
            result = run(json.loads(call["function"]["arguments"])["command"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
        if FAULT == "strange" and calls:
            draw("survey", "How are we doing?")
            threading.Event().wait()
        if not calls:
            if not (reason := hooks("Stop")):
                return
            messages.append({"role": "user", "content": reason})


with open("/dev/tty", "rb") as terminal:
    tty.setraw(terminal)
draw("starting", "Trust this folder? [t]")
while key() != "t":
    pass
if FAULT == "deaf":
    draw("ready", "> ")
    while key() != "§":
        pass
while (line := read_line()) != "/bye":
    turn(line)
