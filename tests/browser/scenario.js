// What the test files share.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import axe from "axe-core";
import { eventually, launch, World } from "./support.js";

let browser;
before(async () => {
  browser = await launch();
});
after(() => browser.close());

/** A test in a world of its own, which also fails if the page breaks or reaches for anything foreign. */
export function scenario(name, run) {
  test(name, async () => {
    const world = new World(browser);
    try {
      await run(world);
      assert.deepEqual(world.faults, []);
    } finally {
      await world.end();
    }
  });
}

export function create(world, goal, more = "") {
  return world.json(
    "req",
    `task create --to-agent wrk --goal '${goal}' --done 'It is done' ${more}`,
  );
}

export const dialog = (page) => page.getByRole("dialog");
export const link = (scope, name) => scope.getByRole("link", { name, exact: true });
export const standing = (page, state) =>
  page.locator(".standing .badge", { hasText: state }).waitFor();
export const effects = (world, task = 1) =>
  world
    .json("", `task history ${task}`)
    .events.flatMap((it) => it.effect ?? [])
    .join(" ");

/** Waits until the elements have these texts. */
export async function reads(locator, wanted) {
  let found;
  await eventually(String(wanted), async () => {
    found = await locator.allTextContents();
    return String(found) === String(wanted);
  }).finally(() => assert.deepEqual(found, wanted));
}

/** Fails if axe finds a fault, or if the page scrolls sideways. */
export async function isAccessible(page) {
  await page.evaluate(axe.source);
  // Every link here begins with `#`, so axe takes one that is scrolled out of view for a skip link.
  const options = { preload: false, rules: { "skip-link": { enabled: false } } };
  const { violations } = await page.evaluate((options) => window.axe.run(options), options);
  assert.deepEqual(
    violations.map((it) => `${it.id}: ${it.nodes[0].html} ${it.nodes[0].failureSummary}`),
    [],
  );
  assert.ok(
    (await page.evaluate(() => document.documentElement.scrollWidth)) <= page.viewportSize().width,
  );
}

/** Presses Tab until the element has the focus. */
export async function tabTo(page, locator) {
  await locator.waitFor();
  for (
    let presses = 0;
    !(await locator.evaluate((it) => it === document.activeElement));
    presses++
  ) {
    assert.ok(presses < 60, `Tab does not reach ${locator}`);
    await page.keyboard.press("Tab");
  }
}

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const region = (page, name) => page.getByRole("region", { name, exact: true });

/** Waits until the cards are these, as in `Open #2, Ready #1`. */
export async function shows(page, wanted) {
  let found;
  const read = () => {
    const name = (card) =>
      `${(card.querySelector("[data-state]") ?? card.closest("section").querySelector("h2 .badge")).textContent} ${card.querySelector(".number").textContent}`;
    const isSettled = document.querySelector("main:not([aria-busy]) h1");
    return isSettled && [...document.querySelectorAll(".card")].map(name).join(", ");
  };
  await eventually(wanted, async () => {
    found = await page.evaluate(read);
    return found === wanted;
  }).finally(() => assert.equal(found, wanted));
}
