#!/usr/bin/env python3
"""A billet client over HTTP, with the standard library alone.

Run it beside `billet serve --fleet config/fleet.yaml`. It reads BILLET_URL and BILLET_TOKEN.
"""

import http.client
import json
import os
import sys
import time
import urllib.error
import urllib.request

# These are about the daemon rather than the call, so another daemon may answer it.
MOVED_ON = {"not_leader", "reloading", "shutting_down", "leadership_lost"}
READS = {"hello", "status", "list", "allocations", "explain", "capacity", "plan", "watch"}
# Sent twice, these do no more than once.
REPEATABLE = READS | {"schedule", "adopt", "retry", "extend", "heartbeat"}
# So do these, if they say which claim, hold or move they mean.
ENDINGS = {"release", "confirm", "revert"}
MOST_DOUBTS = 3  # It may be the call itself that brings daemons down.
PROBE_TIMEOUT = 2


class BilletError(Exception):
    """Decide by `code` and `reason`, which are stable. The message is for people."""

    def __init__(self, body):
        super().__init__(body["message"])
        self.body, self.code, self.reason = body, body["code"], body["reason"]
        self.outcome_unknown = body.get("outcome_unknown", False)


def unavailable(reason, message, **more):
    return BilletError({"code": "unavailable", "reason": reason, "message": message, **more})


class Client:
    """Given several addresses, as a list or joined by commas, it calls whichever daemon leads."""

    def __init__(self, url, token=None, timeout=90, failover=30):
        addresses = [each.strip() for each in (url.split(",") if isinstance(url, str) else url)]
        self.urls = [(each if "://" in each else f"http://{each}").rstrip("/") for each in addresses]
        self.url = self.urls[0] if len(self.urls) == 1 else None
        self.headers = {"Content-Type": "application/json"}
        if token:
            self.headers["Authorization"] = f"Bearer {token}"
        self.timeout, self.failover = timeout, failover
        self.revision = 0  # The highest in any reply so far.

    def call(self, op, **arguments):
        """The result of one op."""
        return self.exchange(op, **arguments)[0]

    def exchange(self, op, **arguments):
        """The result of one op, and its revision: for `up_to_revision`, or to `watch` from.

        After an OSError, or an error with `outcome_unknown`, the call may have taken effect.
        """
        reply = self._post(op, arguments) if len(self.urls) == 1 else self._post_to_leader(op, arguments)
        self.revision = max(self.revision, reply["revision"])
        return reply["result"], reply["revision"]

    def place(self, instance, **request):
        """One guest's placement, with its `revision`. A batch succeeds even if its entries fail."""
        [outcome], revision = self.exchange("schedule", requests=[{"instances": [instance], **request}])
        if "error" in outcome:
            raise BilletError(outcome["error"])
        return {**outcome["placements"][0], "revision": revision}

    def _post(self, op, arguments):
        request = urllib.request.Request(f"{self.url}/v1/{op}", json.dumps(arguments).encode(), self.headers)
        try:
            with urllib.request.urlopen(request, timeout=self.timeout) as response:
                return json.load(response)
        except urllib.error.HTTPError as response:
            if response.headers.get_content_type() != "application/json":
                raise  # From a proxy, not from billet.
            raise BilletError(json.load(response)["error"]) from None

    def _post_to_leader(self, op, arguments):
        is_repeatable = op in REPEATABLE or (op in ENDINGS and arguments.get("up_to_revision") is not None)
        doubts, deadline = 0, None
        while True:
            try:
                self.url = self.url or self._find_leader()
                return self._post(op, arguments)
            except BilletError as refusal:
                error = refusal
            except (OSError, http.client.HTTPException) as failure:
                was_sent = not isinstance(getattr(failure, "reason", None), ConnectionRefusedError)
                error = unavailable("connection_lost", f"{self.url}: {failure}", outcome_unknown=was_sent)
            doubts += error.outcome_unknown
            has_moved_on = error.reason in MOVED_ON | {"connection_lost", "no_leader"}
            if has_moved_on:
                self.url = None
            deadline = deadline or time.monotonic() + self.failover
            may_resend = doubts == 0 or (is_repeatable and doubts < MOST_DOUBTS)
            if not (has_moved_on and may_resend and time.monotonic() < deadline):
                # A refusal says nothing of an earlier try.
                raise BilletError({**error.body, "outcome_unknown": doubts > 0 and op not in READS})
            time.sleep(0.1)

    def _find_leader(self):
        """Only among the caller's addresses, so that the token goes nowhere else."""
        for url in self.urls:
            try:
                with urllib.request.urlopen(f"{url}/leaderz", timeout=PROBE_TIMEOUT):
                    return url
            except (OSError, http.client.HTTPException):
                continue
        raise unavailable("no_leader", f"found no leader among {', '.join(self.urls)}")


def main():
    billet = Client(os.environ.get("BILLET_URL", "127.0.0.1:7878"), os.environ.get("BILLET_TOKEN"))

    # A hold lapses by itself if this program dies before the guest has booted.
    placement = billet.place("example-1", flavor="m1.pinned", hold_ms=60_000)
    print("example-1 goes on", placement["host"], "pinned", placement["numa"][0]["pinning"])
    [confirmed] = billet.call("confirm", instances=["example-1"], up_to_revision=placement["revision"])
    if "error" in confirmed:
        raise BilletError(confirmed["error"])

    try:
        billet.place("example-2", flavor={"vcpus": 4096, "ram": 1024})
    except BilletError as error:
        print("example-2 is refused:", error.reason)

    # With the revision, a release that is sent again cannot free a later guest of the same id.
    result = billet.call("release", instances=["example-1"], up_to_revision=placement["revision"])
    print("released", result["released"])


if __name__ == "__main__":
    try:
        main()
    except (BilletError, OSError) as error:
        sys.exit(f"error: {error}")
