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
    const open = await time(page, () => page.goto(link, { waitUntil: "commit" }), ".card", "word");
    const task = await time(
      page,
      () => page.locator(".card a").first().click(),
      ".timeline",
      "requested",
    );
    await page.goBack();
    const type = () => page.getByRole("searchbox").fill("absent");
    const search = await time(page, type, ".nothing", "No task matches");
    await page.getByRole("link", { name: "Clear filters" }).click();
    await page.locator(".card").first().waitFor();
    const move = () => page.getByRole("slider").fill(String(round * 30_000));
    const slide = await time(page, move, "main:not([aria-busy]) .agents", "does not record");
    rounds.push({ open, task, search, slide });
    await page.context().close();
    await running.stop();
  }
  const median = (name) => rounds.map((round) => round[name]).sort((a, b) => a - b)[ROUNDS >> 1];
  return Object.fromEntries(Object.keys(rounds[0]).map((name) => [name, median(name)]));
}

async function diff(world) {
  const lines = (word) =>
    `seq -f 'let value_%g = ${word}(the, quick, brown, fox, jumps);' 10000 > big.rs`;
  world.checkouts(lines("before"));
  world.sh("bench", "cd shop; batonlog task create --to-agent bench --goal Rewrite --done Done");
  world.sh("bench", `cd clone; ${lines("after")}; batonlog task submit 1`);
  const page = await world.board("bench");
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
  const first = await time(page, () => page.locator(".card a").click(), ".line", "before(");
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
