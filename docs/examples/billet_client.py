#!/usr/bin/env python3
"""A billet client over HTTP, with the standard library alone.

Run it beside `billet serve --fleet config/fleet.yaml`. It reads BILLET_URL and BILLET_TOKEN.
"""

import json
import os
import sys
import urllib.error
import urllib.request


class BilletError(Exception):
    """Decide by `code` and `reason`, which are stable. The message is for people."""

    def __init__(self, body):
        super().__init__(body["message"])
        self.body, self.code, self.reason = body, body["code"], body["reason"]


class Client:
    def __init__(self, url, token=None, timeout=90):
        self.url = (url if "://" in url else f"http://{url}").rstrip("/")
        self.headers = {"Content-Type": "application/json"}
        if token:
            self.headers["Authorization"] = f"Bearer {token}"
        self.timeout = timeout

    def call(self, op, **arguments):
        """The result of one op. After an OSError it may have taken effect: send it again."""
        body = json.dumps(arguments).encode()
        request = urllib.request.Request(f"{self.url}/v1/{op}", body, self.headers)
        try:
            with urllib.request.urlopen(request, timeout=self.timeout) as response:
                return json.load(response)["result"]
        except urllib.error.HTTPError as response:
            if response.headers.get_content_type() != "application/json":
                raise  # From a proxy, not from billet.
            raise BilletError(json.load(response)["error"]) from None

    def place(self, instance, **request):
        """One guest's placement. A batch succeeds even if its entries fail, so look at the entry."""
        [outcome] = self.call("schedule", requests=[{"instances": [instance], **request}])
        if "error" in outcome:
            raise BilletError(outcome["error"])
        return outcome["placements"][0]


def main():
    billet = Client(os.environ.get("BILLET_URL", "127.0.0.1:7878"), os.environ.get("BILLET_TOKEN"))

    # A hold lapses by itself if this program dies before the guest has booted.
    placement = billet.place("example-1", flavor="m1.pinned", hold_ms=60_000)
    print("example-1 goes on", placement["host"], "pinned", placement["numa"][0]["pinning"])
    [confirmed] = billet.call("confirm", instances=["example-1"])
    if "error" in confirmed:
        raise BilletError(confirmed["error"])

    try:
        billet.place("example-2", flavor={"vcpus": 4096, "ram": 1024})
    except BilletError as error:
        print("example-2 is refused:", error.reason)

    print("released", billet.call("release", instances=["example-1"])["released"])


if __name__ == "__main__":
    try:
        main()
    except (BilletError, OSError) as error:
        sys.exit(f"error: {error}")
