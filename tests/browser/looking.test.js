// The page shows the log: live, in the past, and in any window.

import assert from "node:assert/strict";
import { fleet } from "./fleet.js";
import { button, create, isAccessible, link, reads, region, scenario, shows } from "./scenario.js";

const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());

scenario(
  "an empty store explains the first step, and a hand-off appears without a reload",
  async (world) => {
    const page = await world.board("req");
    await page.getByRole("heading", { name: "No tasks yet" }).waitFor();
    await page.evaluate(() => Object.assign(window, { isSamePage: true }));
    await button(page, "Copy: the command").click();
    world.sh("req", await clipboard(page), { BATONLOG_STORE: "" });
    await region(page, "Needs you").getByText("codex is not listening").waitFor();
    await link(page, "Agents").click();
    const agent = (hasText) =>
      region(page, "Agents").getByRole("listitem").filter({ hasText }).waitFor();
    await agent("Awaycodexnever seen");
    world.json("codex", "task claim 1");
    await agent(/Workingcodexholds#1 Fix it/);
    world.start("req", "watch --follow --from-tip");
    await agent("Listeningreq");
    assert.equal(await page.evaluate(() => window.isSamePage), true);
  },
);

scenario("filters narrow the board, and typing survives an update", async (world) => {
  create(world, "Fix the login", "--project shop");
  create(world, "Fix the cache", "--project infra");
  world.json("other", "task create --to-agent wrk --project shop --goal Translate --done Done");
  const page = await world.board("req", { view: "view=tasks" });
  await shows(page, "Open #3, Open #2, Open #1");
  await page.keyboard.press("/");
  await page.keyboard.type("fix ");
  await shows(page, "Open #2, Open #1");
  create(world, "Fix the logo", "--project shop");
  await shows(page, "Open #4, Open #2, Open #1");
  await page.keyboard.type("LOG");
  await shows(page, "Open #4, Open #1");
  await page.getByLabel("Project").selectOption("infra");
  await page.getByText("No task matches.").waitFor();
  await page.getByRole("link", { name: "Clear filters" }).click();
  await page.getByLabel("Agent", { exact: true }).selectOption("other");
  await shows(page, "Open #3");
  assert.equal(await page.getByRole("searchbox").inputValue(), "");
});

scenario("the slider shows earlier states, whose links can be shared", async (world) => {
  create(world, "First");
  world.sh("wrk", "batonlog task claim 1; batonlog task reply 1 --status ready --note Found");
  world.json("req", "task accept 1");
  create(world, "Second");
  const page = await world.board("req", { view: "view=tasks" });
  await shows(page, "Open #2, Completed #1");
  await page.getByRole("slider").focus();
  for (const cards of ["Completed #1", "Ready #1", "Claimed #1", "Open #1", ""]) {
    await page.keyboard.press("ArrowLeft");
    await shows(page, cards);
  }
  await page
    .getByText(`Chain intact: 5 events, head ${world.json("", "verify").head.hash.slice(0, 10)}`)
    .waitFor();
  // A long drag, which ends at event 3.
  await page.getByRole("slider").evaluate((slider) => {
    for (let step = 0; step <= 303; step++) {
      Object.assign(slider, { value: step % 5 }).dispatchEvent(new Event("input"));
    }
  });
  await shows(page, "Ready #1");
  await page.locator(".card a").click();
  await region(page, "Result").getByText("Found").waitFor();
  assert.equal(await page.getByRole("button", { name: /Accept|New task/ }).count(), 0);
  await button(page, "Copy link: this page's address").click();
  const shared = await page.context().newPage();
  await shared.goto(await clipboard(page));
  await shared.getByText("wrk delivered 0s ago").waitFor();
  assert.equal(await region(shared, "Timeline").getByRole("listitem").count(), 3);
  await button(shared, "Back to live").click();
  await region(shared, "Timeline").getByText("accepted it").waitFor();
  await page.getByRole("slider").press("End");
  await page.getByText("Live", { exact: true }).waitFor();
  await shared.goto(new URL("#task=2&at=1", page.url()).href);
  await shared.getByText("This task did not exist yet").waitFor();
  await shared.goto(new URL("#task=9", page.url()).href);
  await shared.getByText("There is no task '9' in this log").waitFor();
  await shared.goto(new URL("#at=yesterday", page.url()).href);
  await shared.getByText(/^A moment is an event's number, or a time such as \S+$/).waitFor();
});

scenario("a log that was altered fails the check of its chain", async (world) => {
  create(world, "Pay 10");
  const alter = "c = sqlite3.connect(sys.argv[1]); c.executescript(sys.argv[2])";
  const sql =
    "DROP TRIGGER content_is_only_erased; UPDATE events SET body = replace(body, '10', '99')";
  world.sh("", `python3 -c 'import sqlite3, sys; ${alter}' store/batonlog.sqlite3 "${sql}"`);
  const page = await world.board("req");
  await button(page, "Check the chain").click();
  await page.getByText("The log fails its check").waitFor();
  await page.getByText(/^Event 1: /).waitFor();
});

scenario("a lost connection is shown, and recovers", async (world) => {
  const { token } = world.json("", "token create --for req");
  const hub = world.start("", "serve --listen 127.0.0.1:0");
  const { url } = await hub.first;
  create(world, "Before");
  const page = await world.open(
    world.json("req", `board --no-open --store ${url}`, { BATONLOG_TOKEN: token }).link +
      "&view=tasks",
  );
  await shows(page, "Open #1");
  await hub.stop();
  await page.getByText("Connection lost").waitFor();
  await shows(page, "Open #1");
  create(world, "Meanwhile");
  await world.start("", `serve --listen ${new URL(url).host}`).first;
  await shows(page, "Open #2, Open #1");
  await page.getByText("Live", { exact: true }).waitFor();
  await page.locator(".card a").last().click();
  await button(page, "Copy: the hand-off line").click();
  const { handoff } = world.json("req", `task handoff 1 --store ${url}`, { BATONLOG_TOKEN: token });
  assert.equal(await clipboard(page), handoff);
});

scenario(
  "a task's page has its proof and its graph, in light and dark and at phone width",
  async (world) => {
    await fleet(world);
    for (const [colorScheme, width] of [
      ["light", 1360],
      ["dark", 360],
    ]) {
      const page = await world.board("mac-claude", {
        colorScheme,
        view: "view=tasks",
        viewport: { width, height: 800 },
      });
      await region(page, "Stuck").waitFor();
      assert.deepEqual(await region(page, "Stuck").locator(".badge").allTextContents(), [
        "Needs an answer",
        "Out of attempts",
        "Nobody listening",
      ]);
      const ink = await page.evaluate(() =>
        Number(getComputedStyle(document.body).color.match(/\d+/)[0]),
      );
      assert.equal(ink > 128, colorScheme === "dark");
      await isAccessible(page);
      await page.getByRole("link", { name: "Fix the login redirect" }).click();
      const criteria = region(page, "Criteria");
      await criteria
        .getByRole("img", { name: "basket.png" })
        .evaluate((picture) => picture.decode());
      assert.deepEqual(await criteria.locator(".badge").allTextContents(), [
        "Passing",
        "Passing",
        "No verdict",
      ]);
      await criteria.getByText("Output").click();
      await criteria.getByText("fn is_local").waitFor();
      await region(page, "Changes")
        .locator(".path", { hasText: "README.md" })
        .scrollIntoViewIfNeeded();
      await region(page, "Changes").getByText("# Shop").waitFor();
      await isAccessible(page);
      assert.deepEqual(await page.locator(".node .state").allTextContents(), [
        "#1 Completed",
        "#3 Ready",
        "#4 Waiting",
        "#5 Waiting",
      ]);
      await page.getByRole("link", { name: /#4 Waiting.*Needs #3/ }).click();
      await page.getByText("for task 3 (ready)").waitFor();
      await button(page, "New task").click();
      await isAccessible(page);
    }
  },
);

scenario("a task is found by its number, and a search says what it leaves out", async (world) => {
  world.write(
    "plan.md",
    Array.from(
      { length: 40 },
      (_, place) => `- Chore ${"x".repeat(place + 1)}\n  - to: wrk\n`,
    ).join(""),
  );
  world.json("req", "plan plan.md");
  create(world, "# Goal\n\nUpgrade to version 3");
  world.sh("req", "batonlog task cancel 5 6; batonlog task archive 5");
  const page = await world.board("req", { viewport: { width: 390, height: 700 } });
  await region(page, "Needs you").waitFor();
  const search = async (text) => {
    await page.locator("h1").focus();
    await page.keyboard.press("/");
    await page.keyboard.type(text);
  };
  await search("3");
  await shows(page, "Open #3, Open #41");
  await reads(page.locator(".card .title").last(), ["#41 Upgrade to version 3"]);
  assert.ok((await page.locator(".card").first().boundingBox()).y < 400);
  await search("#5");
  await shows(page, "Cancelled #5");
  await search("task");
  await page.getByText("No task matches.").waitFor();
  await search(world.json("", "task get 17").id);
  await shows(page, "Open #17");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "#17 Chore" }).waitFor();

  await page.goto(new URL("#state=cancelled&q=chore", page.url()).href);
  await shows(page, "Cancelled #6");
  await reads(page.locator(".scope"), [
    "1 cancelled task found. Show the 38 others too. Show 1 archived task.",
  ]);
  assert.equal(await page.getByText("Nothing is stuck").count(), 0);
  await isAccessible(page);
});

scenario("the scroll position and the focus survive Back and a live update", async (world) => {
  world.write(
    "plan.md",
    Array.from({ length: 41 }, (_, place) => `- Chore ${place}\n  - to: wrk\n`).join(""),
  );
  world.json("req", "plan plan.md");
  const page = await world.board("req", {
    view: "view=tasks",
    viewport: { width: 600, height: 500 },
  });
  const place = () => page.evaluate(() => [scrollY, document.activeElement.id]);
  await link(page, "See all 41").click();
  await page.getByText("41 open tasks.").waitFor();
  assert.equal((await place())[0], 0);
  await page.goBack();
  await link(page, "See all 41 stuck").click();
  await page.getByText("41 stuck tasks.").waitFor();
  await page.locator("#task-35").focus();
  const before = await place();
  assert.ok(before[0] > 500);
  for (const leave of [() => page.goBack(), () => link(page, "← Board").click()]) {
    await page.keyboard.press("Enter");
    await page.getByRole("heading", { name: "#35 Chore" }).waitFor();
    await leave();
    await page.getByText("41 stuck tasks.").waitFor();
    assert.deepEqual(await place(), before);
  }
  await link(page, "Tasks").click();
  await region(page, "Open").locator("#task-40").focus();
  world.json("wrk", "task claim 40");
  await region(page, "Claimed").getByText("#40").waitFor();
  assert.equal((await place())[1], "task-40");
  await page.keyboard.press("h");
  await page.keyboard.press("ArrowLeft");
  await page.getByText("Replay", { exact: true }).waitFor();
});
