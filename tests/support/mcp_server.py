"""An MCP server that misbehaves on request. Its arguments name its faults."""
import json
import os
import subprocess
import sys

faults = sys.argv[1:]
names = ["echo", "die", "hang", "grow", "a.b", "a_b", "x" * 100, "echo"]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def note(name, text):
    with open(name, "a") as file:
        print(text, file=file)


note("starts", os.getpid())
if "banner" in faults:
    print("Welcome to the server!", flush=True)
if "flood" in faults:
    sys.stderr.write("noise\n" * 1_000_000)
if "crash" in faults:
    sys.exit("no database")
if "stubborn" in faults:
    subprocess.Popen(["sh", "-c", "trap '' TERM HUP; echo $$ > child; while :; do sleep 1; done"])

for line in sys.stdin:
    message = json.loads(line)
    method, params = message.get("method"), message.get("params") or {}
    if method == "notifications/cancelled":
        note("cancelled", params["requestId"])
    if "id" not in message or "silent" in faults:
        continue
    if method == "initialize":
        info = {"name": "scripted", "version": "1"}
        abilities = {"tools": {"listChanged": True}}
        if "slow-resources" in faults:
            abilities["resources"] = {}
        send(id=message["id"], result={"protocolVersion": "2025-06-18", "capabilities": abilities, "serverInfo": info})
    elif method == "tools/list":
        # Two pages, and the cursor between them is empty.
        page, more = (names[2:], {}) if params.get("cursor") == "" else (names[:2], {"nextCursor": ""})
        schema = {"type": "object", "properties": {"text": {"type": "string"}}}
        send(id=message["id"], result={"tools": [{"name": name, "inputSchema": schema} for name in page], **more})
    elif method == "tools/call":
        name = params["name"]
        note("calls", name)
        if name == "die":
            sys.exit(3)
        if name == "grow":
            names.append("grown")
            send(method="notifications/tools/list_changed")
        if name != "hang":
            text = f"{name} got {params['arguments'].get('text')} with {os.environ.get('TOKEN') or os.environ.get('SHOWN')}"
            text *= 2_000_000 if "vast" in faults else 1
            send(id=message["id"], result={"content": [{"type": "text", "text": text}]})
    elif method != "resources/list":
        send(id=message["id"], error={"code": -32601, "message": "unknown method"})
