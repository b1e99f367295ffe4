#!/bin/sh
# Adds a task, pulls it and completes it. Needs curl and jq.
set -eu

# The bearer token goes through a pipe, since others can see a command line.
call() {
  echo "${DIBS_TOKEN:+Authorization: Bearer $DIBS_TOKEN}" |
    curl -sS --fail-with-body -H @- "${DIBS_URL:-http://127.0.0.1:7400}/v1/$1" -d "$2"
}

call task_create '{"title":"Say hello","tags":["curl"]}' >/dev/null
pulled=$(call task_pull '{"agent":"curl","tags":["curl"]}')
finish=$(printf %s "$pulled" | jq '{agent: "curl", task_id: .task.id, token: .claim.token, outcome: "hello"}')
call task_complete "$finish" | jq -r '"\(.task.title): \(.task.status)"'
