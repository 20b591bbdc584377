// Artifacts. They are shown as text or as plain pictures, or saved. The browser never opens one as a page.

import { artifact } from "../api.js";
import { draw, h } from "../dom.js";
import { announce, problem } from "../parts.js";
import { Refusal } from "../refusal.js";
import { size } from "../text.js";

/** @import { Attached, Child } from "../types.d.ts" */

/**
 * Picture types are recognised by their first bytes, never by name. SVG is left out because it can
 * hold a script.
 */
const PICTURES = /** @type {[string, RegExp][]} */ ([
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^47494638/],
  ["image/webp", /^52494646.{8}57454250/],
]);
const SHOWN_BYTES = 100_000;
const UNASKED_BYTES = 8 << 20;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colours begin with ESC.
const COLOURS = /\u001b\[[\d;]*m/g;

/**
 * @param {Attached[]} files
 * @param {boolean} showsPictures Whether files with a picture's name start expanded.
 */
export function attachments(files, showsPictures) {
  return files.map(({ id, name, kind, size_bytes }) => {
    const isPicture = /\.(png|jpe?g|gif|webp)$/i.test(name ?? "") && size_bytes < UNASKED_BYTES;
    const summary = [h("bdi", null, name ?? kind), " ", h("span.note", null, size(size_bytes))];
    return fold(id, name ?? `${id}.${kind}`, summary, showsPictures && isPicture);
  });
}

/**
 * A check's output.
 * @param {string} id
 * @param {boolean} isOpen
 */
export function output(id, isOpen) {
  return fold(id, `${id}.log`, "Output", isOpen);
}

/**
 * @param {string} id
 * @param {string} name
 */
export function saveButton(id, name) {
  async function onclick() {
    try {
      const bytes = new Blob([await artifact(id)], { type: "application/octet-stream" });
      const href = URL.createObjectURL(bytes);
      Object.assign(document.createElement("a"), { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    } catch (cause) {
      announce(`It could not be saved: ${Refusal.from(cause).message}.`);
    }
  }
  return h("button.small", { type: "button", onclick, "aria-label": `Save ${name}` }, "Save");
}

/**
 * Fills an element with what has to be fetched, or says why it cannot and offers to try again.
 * @param {HTMLElement} element
 * @param {() => Promise<Child>} show
 */
export async function load(element, show) {
  draw(element, h("p.note", null, "Loading…"));
  try {
    draw(element, await show());
  } catch (cause) {
    const [refusal, onclick] = [Refusal.from(cause), () => load(element, show)];
    const again = refusal.isOutage && h("button.small", { type: "button", onclick }, "Try again");
    draw(element, problem(refusal), again);
  }
}

/**
 * An expandable view of an artifact, which fetches the bytes each time that it is opened.
 * @param {string} id
 * @param {string} name
 * @param {Child} summary
 * @param {boolean} open
 */
function fold(id, name, summary, open) {
  /** @param {ToggleEvent} event */
  function ontoggle(event) {
    const details = /** @type {HTMLDetailsElement} */ (event.target);
    const place = /** @type {HTMLElement} */ (details.lastElementChild);
    if (details.open)
      load(place, async () => [content(await artifact(id), name), saveButton(id, name)]);
  }
  const place = h("div", { mount() {} });
  return h("details.artifact", { key: id, open, ontoggle }, h("summary", null, summary), place);
}

/**
 * The bytes as an image, if they are a plain picture.
 * @param {Uint8Array<ArrayBuffer>} bytes
 * @param {string} name
 */
export function picture(bytes, name) {
  const start = [...bytes.subarray(0, 12)]
    .map((byte) => byte.toString(16).padStart(2, "0"))
    .join("");
  const type = PICTURES.find(([, mark]) => mark.test(start))?.[0];
  return type && h("img", { alt: name, src: URL.createObjectURL(new Blob([bytes], { type })) });
}

/**
 * @param {Uint8Array<ArrayBuffer>} bytes
 * @param {string} name
 */
function content(bytes, name) {
  const image = picture(bytes, name);
  if (image) return image;
  if (bytes.subarray(0, 8000).includes(0)) return h("p.note", null, "It is not text or a picture.");
  // Keep the end of a long log, because that has the outcome.
  const text = new TextDecoder().decode(bytes.subarray(-SHOWN_BYTES)).replace(COLOURS, "");
  return [
    bytes.length > SHOWN_BYTES &&
      h("p.note", null, `The last ${size(SHOWN_BYTES)}. Save it for the rest.`),
    h("pre", { tabindex: 0, made: showEnd }, text),
  ];
}

/** @param {HTMLElement} log */
function showEnd(log) {
  requestAnimationFrame(() => log.scrollTo(0, log.scrollHeight));
}
