// A task's criteria, each with its verdict, the holder's evidence, and their attachments.

import { h } from "../dom.js";
import { verdictButton } from "../forms/decisions.js";
import { agentName, prose } from "../parts.js";
import { capital, duration } from "../text.js";
import { attachments, output } from "./artifacts.js";

/** @import { Criterion, TaskDetail, Finding } from "../types.d.ts" */

/**
 * @param {TaskDetail} file
 * @param {boolean} offersVerdicts
 */
export function criteria(file, offersVerdicts) {
  const { task, attached } = file;
  // One verdict may cover many criteria. Its attachments are shown once, under the first.
  const unshown = new Map(Object.entries(attached));
  const outputs = new Set(task.criteria.flatMap((it) => [it.verdict?.output, it.evidence?.output]));

  /** @type {(kind: string, finding: Finding | null) => import("../types.d.ts").Child} */
  const found = (kind, finding) => {
    if (!finding) return null;
    const { status, by, stale, exit_code, duration_ms, sandbox, reason, event } = finding;
    const files = (unshown.get(event) ?? []).filter((file) => !outputs.has(file.id));
    unshown.delete(event);
    const facts = [
      exit_code !== null && `exit ${exit_code}`,
      duration_ms !== null && (duration_ms < 1000 ? `${duration_ms}ms` : duration(duration_ms)),
      sandbox && (sandbox === "none" ? "no sandbox" : `sandbox: ${sandbox}`),
      stale && "of an earlier delivery",
    ];
    return h(
      "div.finding",
      { key: kind },
      h(
        "p.note",
        null,
        `${kind}: ${status}, by `,
        agentName(by),
        facts.map((fact) => fact && ` · ${fact}`),
      ),
      reason && prose(reason),
      finding.output && output(finding.output, status === "FAIL" && !stale),
      attachments(files, true),
    );
  };
  const item = (/** @type {Criterion} */ { id, text, check, standing, verdict, evidence }) =>
    h(
      "li",
      { key: id },
      h(
        "span.badge",
        { "data-standing": standing },
        standing === "missing" ? "No verdict" : capital(standing),
      ),
      h(
        "div",
        null,
        h(
          "div.criterion",
          null,
          h("strong", null, id),
          prose(text, check ? "code.prose" : "div.prose"),
        ),
        found("Verdict", verdict),
        found("The holder's evidence", evidence),
      ),
      offersVerdicts && verdictButton(file, id),
    );
  return h("ul.criteria", null, task.criteria.map(item));
}
