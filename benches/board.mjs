// Times the board in a browser, and prints the figures as JSON. `board.rs` runs it.

import { launch, World } from "../tests/browser/support.js";

const ROUNDS = 5;

/** From the start of `act` to the frame after `selector` first matches an element with this text. */
async function time(page, act, selector, text) {
  const started = performance.now();
  await act();
  const isThere = ([selector, text]) =>
    [...document.querySelectorAll(selector)].some((it) => it.textContent.includes(text));
  await page.waitForFunction(isThere, [selector, text]);
  await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => setTimeout(drawn))));
  return performance.now() - started;
}

async function board(world) {
  const rounds = [];
  for (let round = 1; round <= ROUNDS; round++) {
    const running = world.start("bench", "board --no-open --port 0");
    const { link } = await running.first;
    const page = await (await world.browser.newContext()).newPage();
    const open = await time(page, () => page.goto(link, { waitUntil: "commit" }), ".row", "word");
    const toTasks = () =>
      page.getByRole("link", { name: "Tasks", exact: true }).dispatchEvent("click");
    const list = await time(page, toTasks, ".card", "word");
    const task = await time(
      page,
      () => page.locator(".card a").first().click(),
      ".timeline",
      "requested",
    );
    await page.goBack();
    await page.locator(".card").first().waitFor();
    const find = (words, text) =>
      time(
        page,
        () => page.getByRole("searchbox").fill(words),
        "main:not([aria-busy]) .spread, .scope",
        text,
      );
    const absent = await find("absent", "No task matches");
    const common = await find("word", "tasks found");
    const number = await find("#4321", "#4321");
    await page.getByRole("link", { name: "Clear filters" }).click();
    await page.locator(".lanes").waitFor();
    const move = () => page.getByRole("slider").fill(String(round * 15_000));
    const slide = await time(page, move, "#page:has(.is-past) main:not([aria-busy])", "Stuck");
    rounds.push({ open, list, task, absent, common, number, slide });
    await page.context().close();
    await running.stop();
  }
  const median = (name) => rounds.map((round) => round[name]).sort((a, b) => a - b)[ROUNDS >> 1];
  const medians = Object.keys(rounds[0]).map((name) => [name, median(name)]);
  return { ...Object.fromEntries(medians), indexing: rounds[0].absent };
}

async function diff(world) {
  const lines = (word) =>
    `seq -f 'let value_%g = ${word}(the, quick, brown, fox, jumps);' 10000 > big.rs`;
  world.checkouts(lines("before"));
  world.sh("bench", "cd shop; batonlog task create --to-agent bench --goal Rewrite --done Done");
  world.sh("bench", `cd clone; ${lines("after")}; batonlog task submit 1`);
  const page = await world.board("bench", { view: "view=tasks" });
  await page.locator(".card").waitFor();
  await page.evaluate(() => {
    window.pause = 0;
    const watch = (last) =>
      requestAnimationFrame(() => {
        window.pause = Math.max(window.pause, performance.now() - last);
        watch(performance.now());
      });
    watch(performance.now());
  });
  const unfold = async () => {
    await page.locator(".card a").click();
    await page.locator(".file summary").click();
  };
  const first = await time(page, unfold, ".line", "before(");
  await page.evaluate(async () => {
    while (scrollY + innerHeight < document.documentElement.scrollHeight - 1) {
      scrollBy(0, innerHeight);
      await new Promise(requestAnimationFrame);
    }
  });
  await page.waitForFunction(
    () => document.querySelectorAll(".line.added, .line.removed").length === 20_000,
  );
  return { first, pause: await page.evaluate(() => window.pause) };
}

const [what, store] = process.argv.slice(2);
const browser = await launch();
const world = new World(browser, store);
try {
  console.log(JSON.stringify(await { board, diff }[what](world)));
} finally {
  await world.end();
  await browser.close();
}
