"""Adds a task, then works until none is ready. Needs only the standard library."""

import json
import os
import time
import urllib.error
import urllib.request
import uuid

URL = os.environ.get("DIBS_URL", "http://127.0.0.1:7400")
HEADERS = {"Content-Type": "application/json"}
if os.environ.get("DIBS_TOKEN"):
    HEADERS["Authorization"] = "Bearer " + os.environ["DIBS_TOKEN"]


def write(operation, **arguments):
    """Retries under one request_id, so that the write happens once."""
    body = json.dumps({"agent": "python", "request_id": str(uuid.uuid4()), **arguments})
    request = urllib.request.Request(f"{URL}/v1/{operation}", body.encode(), HEADERS)
    for pause in (0, 0.5, 1, 2, 4):
        time.sleep(pause)
        try:
            with urllib.request.urlopen(request, timeout=60) as response:
                return json.load(response)
        except urllib.error.HTTPError as refusal:
            problem = refusal.read().decode()
            if refusal.code not in (429, 503):
                break
        except OSError as error:
            problem = error
    raise SystemExit(f"{operation}: {problem}")


write("task_create", title="Say hello", tags=["python"])
while (pulled := write("task_pull", tags=["python"], ttl_secs=60))["task"]:
    done = write("task_complete", task_id=pulled["task"]["id"], token=pulled["claim"]["token"], outcome="hello")
    print(f"{done['task']['title']}: {done['task']['status']}")
