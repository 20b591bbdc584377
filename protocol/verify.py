#!/usr/bin/env python3
"""Check a batonlog export, following hashing.md and export.md and using nothing of batonlog's.

Usage: verify.py FILE [SEQ:HASH ...]

It prints a line that begins "ok", "not ok" or "newer_format", and exits 0 only for "ok".
"""

from __future__ import annotations

import base64
import hashlib
import json
import sys
from collections.abc import Iterable
from typing import Any

ENVELOPE = (
    "type stream room topic from_agent to_agent correlation_id branch base_commit status "
    "content_sha256 created_at effect detail"
)
KEYS = {"header": 3, "event": 22, "artifact": 4, "trailer": 2}

NEWEST_FORMAT = 2
EFFECTS = (
    "requested opened stalled resumed claimed renewed released expired delivered blocked failed "
    "judged landing landing_released applied accepted rejected retried cancelled superseded "
    "archived edited reoffered stored read chained saved removed redacted upgraded"
)
STATUSES = "open claimed ready applied blocked failed superseded completed cancelled"
STATES = "waiting open claimed ready blocked failed applied completed cancelled superseded"
OBSTACLES = (
    "protected_path unchecked branch_failing branch_blocked check_not_run review_not_given "
    "base_unavailable vendor_limit over_budget"
)
# The words that each field of an event may have.
WORDS = {
    "effect": EFFECTS,
    "status": STATUSES,
    "detail.state": STATES,
    "detail.kind": "hand_off queue_entry chain_step",
    "detail.artifacts.kind": "patch file log json note",
    "detail.findings.status": "PASS FAIL UNKNOWN",
    "detail.findings.sandbox": "bubblewrap landlock none",
    "detail.sent_back.cause": "conflict check_failed broke_other_task review_failed",
    "detail.obstacle.reason": OBSTACLES,
    "detail.obstacle.trouble": "limit outage signed_out",
    "detail.edited": "goal done criteria to_agents needs reviewers lander priority max_attempts "
    "budget_usd tags",
    "detail.entry.kind": "chain result",
    "detail.entry.saved.status": "pending running completed failed",
}


class Damage(Exception):
    """The export does not verify."""


class Newer(Exception):
    """A newer batonlog wrote the export, so this program cannot check all of it."""


def digest(*fields: str | None) -> str:
    """The function H."""
    hasher = hashlib.sha256()
    for field in fields:
        if field is None:
            hasher.update(b"\x00")
        else:
            data = field.encode("utf-8")
            hasher.update(b"\x01" + len(data).to_bytes(8, "big") + data)
    return hasher.hexdigest()


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise Damage(problem)


def check_not_newer(header: dict[str, Any]) -> None:
    """The format is read before anything else, since it says what the rest may be."""
    if header["format"] > NEWEST_FORMAT:
        raise Newer(f"the export has format {header['format']}")
    unknown = header.keys() - {"record", "format", "log_id"}
    if unknown:
        raise Newer(f"the header has the key {min(unknown)!r}")


def values_at(value: Any, path: list[str]) -> list[Any]:
    """Every value at a path of keys, in each item of any list on the way."""
    if isinstance(value, list):
        return [found for item in value for found in values_at(item, path)]
    if value is None:
        return []
    return values_at(value.get(path[0]), path[1:]) if path else [value]


def parse(line: str) -> dict[str, Any]:
    """A record, with no key twice and none that a hash does not cover."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        require(len(dict(pairs)) == len(pairs), "a line has a key twice")
        return dict(pairs)

    record: dict[str, Any] = json.loads(line, object_pairs_hook=unique)
    if record["record"] == "header":
        check_not_newer(record)
    require(len(record) == KEYS[record["record"]], "a line has too many keys or too few")
    return record


class Log:
    """What has been read of an export so far."""

    def __init__(self, header: dict[str, Any]) -> None:
        require(header["record"] == "header" and header["format"] >= 1, "there is no header")
        self.header_format = header["format"]
        self.format = 1
        # The first thing that only a newer batonlog would have written.
        self.newer: str | None = None
        self.seq = 0
        self.hash = digest("batonlog/1/log", header["log_id"])
        self.named: set[tuple[str, str]] = set()
        # Content that has not been seen, and the event that it belongs to.
        self.erased_events: dict[str, int] = {}
        self.absent_artifacts: dict[tuple[str, str], int] = {}

    def event(self, event: dict[str, Any]) -> None:
        self.seq += 1
        require(event["seq"] == self.seq, f"event {self.seq} is missing or out of place")
        fields = [event["id"], str(event["seq"]), *(event[name] for name in ENVELOPE.split())]
        self.hash = digest("batonlog/1/event", self.hash, *fields, *event["artifact_ids"])
        require(event["hash"] == self.hash, f"event {self.seq} has the wrong hash")
        content = (event["body"], event["metadata"])
        if event["salt"] is None:
            require(content == ("", "{}"), f"event {self.seq} has content but no salt")
            self.erased_events[event["id"]] = self.seq
        else:
            found = digest("batonlog/1/content", event["salt"], *content)
            require(found == event["content_sha256"], f"event {self.seq} has the wrong content")

        detail = json.loads(event["detail"])
        self.note_unknown_words({**event, "detail": detail})
        if event["effect"] == "upgraded":
            self.format = detail["format"]
            if self.format > NEWEST_FORMAT and self.newer is None:
                self.newer = f"event {self.seq} upgrades the log to format {self.format}"
        new = {(it["id"], it["sha256"]) for it in detail.get("artifacts", [])} - self.named
        self.named |= new
        self.absent_artifacts.update(dict.fromkeys(new, self.seq))
        if event["effect"] == "redacted":
            target, digests = detail["erased"]["event"], detail["erased"]["sha256"]
            was_erased = target is None or self.erased_events.pop(target, None) is not None
            require(was_erased, f"event {self.seq} redacts content that is still there")
            absent = self.absent_artifacts.items()
            self.absent_artifacts = {key: seq for key, seq in absent if key[1] not in digests}

    def note_unknown_words(self, event: dict[str, Any]) -> None:
        for field, known in WORDS.items():
            for word in values_at(event, field.split(".")):
                if word not in known.split() and self.newer is None:
                    self.newer = f"event {self.seq} has {word!r} as its {field}"

    def artifact(self, line: dict[str, Any]) -> None:
        if "content" in line:
            data = line["content"].encode("utf-8")
        else:
            data = base64.b64decode(line["content_base64"], validate=True)
        brought_by = self.absent_artifacts.pop((line["id"], line["sha256"]), None)
        require(brought_by == self.seq, f"event {self.seq} does not bring {line['id']}")
        found = hashlib.sha256(data).hexdigest()
        require(found == line["sha256"], f"event {self.seq} has a damaged artifact")

    def trailer(self, trailer: dict[str, Any]) -> None:
        require(trailer["head"] == {"seq": self.seq, "hash": self.hash}, "the trailer is wrong")
        # The chain is whole. A newer version may have other reasons for content to be gone.
        if self.newer is not None:
            raise Newer(self.newer)
        require(self.header_format == self.format, f"the header should say format {self.format}")
        lost = [*self.erased_events.values(), *self.absent_artifacts.values()]
        require(not lost, f"event {min(lost, default=0)} lost content with no redaction")


def verify(lines: Iterable[str], checkpoints: set[str]) -> str:
    """Return the head as SEQ:HASH, or raise Damage or Newer."""
    records = (parse(line) for line in lines if line.strip())
    log = Log(next(records, {}))
    for record in records:
        checkpoints.discard(f"{log.seq}:{log.hash}")
        if record["record"] == "trailer":
            log.trailer(record)
            require(next(records, None) is None, "there is more after the trailer")
            require(not checkpoints, f"the log never had the head {min(checkpoints, default='')}")
            return f"{log.seq}:{log.hash}"
        {"event": log.event, "artifact": log.artifact}[record["record"]](record)
    raise Damage(f"the export is cut off after event {log.seq}")


def main(arguments: list[str]) -> int:
    if not arguments:
        print(__doc__, file=sys.stderr)
        return 1
    try:
        with open(arguments[0], encoding="utf-8-sig", newline="\n") as lines:
            print("ok", verify(lines, set(arguments[1:])))
    except Newer as sign:
        print(f"newer_format: {sign}, which only a newer batonlog writes. Use its verify.py.")
    except (Damage, OSError) as problem:
        print(f"not ok: {problem}")
    except (ValueError, KeyError, TypeError, AttributeError) as problem:
        print(f"not ok: a line is malformed ({type(problem).__name__}: {problem})")
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
