// What the test files share.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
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

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const region = (page, name) => page.getByRole("region", { name, exact: true });

/** Waits until the cards are these, as in `Open #2, Ready #1`. */
export async function shows(page, wanted) {
  let found;
  const read = () => {
    const name = (card) =>
      `${card.closest("section").ariaLabel} ${card.querySelector(".number").textContent}`;
    const isSettled = document.querySelector("main:not([aria-busy]) h1");
    return isSettled && [...document.querySelectorAll(".card")].map(name).join(", ");
  };
  await eventually(wanted, async () => {
    found = await page.evaluate(read);
    return found === wanted;
  }).finally(() => assert.equal(found, wanted));
}
