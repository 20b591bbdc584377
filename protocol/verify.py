#!/usr/bin/env python3
"""Check a batonlog export or receipt, following the specification and using nothing of batonlog's.

It prints a line that begins "ok", "not ok" or "newer_format", and exits 0 only for "ok".
A receipt's signatures are checked with ssh-keygen. Its patch is not compared with any commit.
"""

from __future__ import annotations

import argparse
import base64
import hashlib
import json
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NoReturn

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
    "base_unavailable vendor_limit over_budget unsigned"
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
    """The export or the receipt does not verify."""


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


def check_signature(path: Path, statement: dict[str, Any], signers: Path) -> None:
    """The key must be the signer's at the time of signing, and the one that is named."""
    time = re.sub(r"\D", "", statement["time"])[:14] + "Z"
    command = ["ssh-keygen", "-Y", "verify", "-n", "batonlog", f"-Overify-time={time}"]
    command += ["-f", str(signers), "-I", statement["signer"], "-s", f"{path}.sig"]
    done = subprocess.run(command, input=path.read_bytes(), capture_output=True, check=False)
    said = " ".join(done.stderr.decode(errors="replace").split())
    require(done.returncode == 0, f"{path.name} is not signed by its signer's key: {said!r}")
    require(done.stdout.split()[-1].decode() == statement["key"], f"{path.name} names another key")


def read_statement(path: Path, signers: Path) -> dict[str, Any]:
    """A statement that matches its signature and its text."""
    statement: dict[str, Any] = json.loads(path.read_bytes())
    if statement["batonlog_statement"] != 1:
        raise Newer(f"{path.name} has version {statement['batonlog_statement']!r}")
    require(statement["key"] is not None, f"{path.name} is not signed")
    check_signature(path, statement, signers)
    text = read_regular(path.parent / "texts" / f"{path.stem}.txt").decode("utf-8")
    if text != "redacted\n":
        salt, metadata, body = text.split("\n", 2)
        found = digest("batonlog/1/content", salt, body, metadata)
        require(found == statement["text_sha256"], f"{path.name} does not match its text")
    return statement


def read_regular(path: Path) -> bytes:
    require(path.is_file() and not path.is_symlink(), f"{path.name} is missing")
    return path.read_bytes()


def verify_receipt(receipt: Path, signers: Path) -> str:
    """Return who made each statement, or raise Damage or Newer. Every one must be signed."""
    statements: list[dict[str, Any]] = []
    previous: str | None = None
    terms: str | None = None
    delivery: str | None = None
    patch: str | None = None
    lander: str | None = None
    verdicts: list[str] = []
    is_closed = False
    for path in sorted(receipt.glob("[!.]*.json")):
        own = hashlib.sha256(read_regular(path)).hexdigest()
        it = read_statement(path, signers)
        statements.append(it)
        first, kind = statements[0], it["kind"]
        is_same_task = (it["log"], it["task"]) == (first["log"], first["task"])
        require(is_same_task, f"{path.name} is from another task or log")
        follows = it["previous"] == previous and (kind == "request") == (previous is None)
        require(follows and not is_closed, f"{path.name} is out of order, or follows a gap")
        answers = terms if kind in ("request", "edit", "delivery") else delivery
        require(it["answers"] == answers, f"{path.name} answers the wrong statement")
        previous, is_closed = own, kind in ("apply", "accept")
        if kind == "edit" or is_closed:
            may = it["signer"] == first["signer"] or (is_closed and it["signer"] == lander)
            require(may, f"{path.name} is by somebody who has no right to it")
        if kind in ("request", "edit"):
            terms = own
            if kind == "request" or "lander" in it["edited"]:
                lander = it.get("lander")
        elif kind == "delivery":
            delivery, patch, verdicts = own, it.get("patch_sha256"), []
        elif kind == "verdict":
            verdicts.append(own)
        else:
            require(it["verdicts"] == verdicts, f"{path.name} does not name every verdict")
    require(is_closed and delivery is not None, "the last statement is missing")
    said = ", ".join(describe(it) for it in statements)
    has_patch = (receipt / "change.patch").exists()
    if not has_patch and (receipt / "change.patch.redacted").exists():
        return f"{said}; the patch is left out"
    if has_patch or patch is not None:
        found = hashlib.sha256(read_regular(receipt / "change.patch")).hexdigest()
        require(found == patch, "the patch is not the one that was delivered")
    return said


def describe(statement: dict[str, Any]) -> str:
    notes = sorted({finding["status"] for finding in statement.get("findings", [])})
    notes += ["forced"] if statement.get("forced") else []
    words = f"{statement['kind']} by {statement['signer']}"
    words += f" ({' '.join(notes)})" if notes else ""
    return words if words.isprintable() else repr(words)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(1, f"{self.format_usage()}error: {message}\n")


def main(arguments: list[str]) -> int:
    parser = Parser(description=__doc__)
    parser.add_argument("path", type=Path, help="an export, or a receipt's directory")
    parser.add_argument(
        "checkpoints",
        nargs="*",
        default=[],
        metavar="SEQ:HASH",
        help="a head that an export must have had",
    )
    parser.add_argument(
        "--signers", type=Path, metavar="FILE", help="for a receipt: an allowed_signers file"
    )
    given = parser.parse_args(arguments)
    if given.path.is_dir() != (given.signers is not None) or (given.signers and given.checkpoints):
        parser.error("give a receipt's directory with --signers, or an export without it")
    try:
        if given.signers:
            print("ok", verify_receipt(given.path, given.signers))
        else:
            with open(given.path, encoding="utf-8-sig", newline="\n") as lines:
                print("ok", verify(lines, set(given.checkpoints)))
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
