// The page shows the log: live, in the past, and in any window.

import assert from "node:assert/strict";
import axe from "axe-core";
import { fleet } from "./fleet.js";
import { button, create, region, scenario, shows } from "./scenario.js";

const clipboard = (page) => page.evaluate(() => navigator.clipboard.readText());

scenario(
  "an empty store explains the first step, and a hand-off appears without a reload",
  async (world) => {
    const page = await world.board("req");
    await page.getByRole("heading", { name: "No tasks yet" }).waitFor();
    await page.evaluate(() => Object.assign(window, { isSamePage: true }));
    await button(page, "Copy: the command").click();
    world.sh("req", await clipboard(page), { BATONLOG_STORE: "" });
    await shows(page, "Open #1");
    await region(page, "Stuck").getByText("codex is not listening").waitFor();
    world.json("codex", "task claim 1");
    await shows(page, "Claimed #1");
    await region(page, "Agents")
      .getByRole("listitem")
      .filter({ hasText: /codex.*holds #1/ })
      .waitFor();
    world.start("req", "watch --follow --from-tip");
    await region(page, "Agents")
      .getByRole("listitem")
      .filter({ hasText: "reqlistening" })
      .waitFor();
    assert.equal(await page.evaluate(() => window.isSamePage), true);
  },
);

scenario("filters narrow the board, and typing survives an update", async (world) => {
  create(world, "Fix the login", "--project shop");
  create(world, "Fix the cache", "--project infra");
  world.json("other", "task create --to-agent wrk --project shop --goal Translate --done Done");
  const page = await world.board("req");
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
  const page = await world.board("req");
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
    world.json("req", `board --no-open --store ${url}`, { BATONLOG_TOKEN: token }).link,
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

scenario("a diff is shown file by file, whatever the files are called or hold", async (world) => {
  world.checkouts(
    "printf 'keep\\n-- a/fake\\n' > 'a b.txt'; echo x > gone; echo x > run; seq 300 > long",
  );
  world.sh("req", "cd shop; batonlog task create --to-agent wrk --goal Change --done Done");
  const edits =
    "printf 'keep\\n++ b/fake\\n' > 'a b.txt'; rm gone; chmod +x run; printf '\\0\\1' > 'größe \"1\".bin'; seq 301 600 > long";
  world.sh("wrk", `cd clone; ${edits}; batonlog task submit 1`);
  const page = await world.board("req");
  await page.locator(".card a").click();
  await page.getByText("5 files +301 −302").waitFor();
  assert.deepEqual(await page.locator(".file summary").allTextContents(), [
    "a b.txt+1 −1",
    "gonedeleted+0 −1",
    'größe "1".binnewbinary',
    "long+300 −300",
    "runmode 100755",
  ]);
  const colours = [];
  for (const text of ["keep", "- -- a/fake", "+ ++ b/fake"]) {
    colours.push(
      await page
        .locator(".line", { hasText: text })
        .evaluate((line) => getComputedStyle(line).backgroundColor),
    );
  }
  assert.equal(new Set(colours).size, 3);
  await page.locator(".file").last().scrollIntoViewIfNeeded();
  assert.equal(await page.locator(".line", { hasText: "+ 600" }).getAttribute("data-after"), "300");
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
        viewport: { width, height: 800 },
      });
      const check = async () => {
        await page.evaluate(axe.source);
        const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
        assert.deepEqual(
          violations.map((it) => `${it.id}: ${it.nodes[0].html} ${it.nodes[0].failureSummary}`),
          [],
        );
        assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
      };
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
      await check();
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
      await region(page, "Changes").getByText("README.md").scrollIntoViewIfNeeded();
      await region(page, "Changes").getByText("# Shop").waitFor();
      await check();
      assert.deepEqual(await page.locator(".node .state").allTextContents(), [
        "#1 Completed",
        "#3 Ready",
        "#4 Waiting",
        "#5 Waiting",
      ]);
      await page.getByRole("link", { name: /#4 Waiting.*Needs #3/ }).click();
      await page.getByText("for task 3 (ready)").waitFor();
      await button(page, "New task").click();
      await check();
    }
  },
);
