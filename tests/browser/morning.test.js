// The morning after a real `batonlog run`.

import assert from "node:assert/strict";
import { night, settled } from "./night.js";
import {
  button,
  dialog,
  isAccessible,
  link,
  reads,
  region,
  scenario,
  standing,
} from "./scenario.js";
import { IS_FIREFOX } from "./support.js";

const numbers = (page, name) => region(page, name).locator(".title .number");
const milestones = (page, task) =>
  page
    .locator(`#node-${task} .milestone`)
    .evaluateAll((all) => all.map((it) => it.dataset.mark).join(" "));

scenario("the views tell of the night, and a person moves on what waits", async (world) => {
  await night(world);
  const page = await world.board("sam");
  await reads(numbers(page, "Needs you"), ["#8", "#7"]);
  await reads(region(page, "Running").locator(".badge"), ["Worker is paused"]);
  assert.deepEqual((await numbers(page, "Landed").allTextContents()).sort(), ["#4", "#5", "#6"]);
  await reads(page.locator(".figure"), [
    `$${world.json("sam", "status").usage.cost_usd.toFixed(2)}`,
  ]);

  await link(page, "Queue").click();
  await region(page, "main in shop").getByText("Green").waitFor();
  await region(page, "Sent back").getByText("An unknown code makes the total NaN.").waitFor();
  await region(page, "Sent back").getByText("Failed a check").waitFor();

  await link(page, "Agents").click();
  await region(page, "Agents")
    .getByRole("listitem")
    .filter({ hasText: /Pausedopencode.*goes on at/ })
    .waitFor();
  await region(page, "Budgets")
    .getByText(/of \$20\.00/)
    .waitFor();
  assert.equal(await page.locator(".chart g:has(rect)").count(), 4);

  await link(page, "Plans").click();
  await page.getByText("3 of 7 tasks landed").waitFor();
  assert.equal(await page.locator(".edge").count(), 7);
  assert.equal(await milestones(page, 7), "passed pending passed pending");
  await page.locator("#node-5 .state").click();
  await reads(region(page, "Rounds").locator(".badge"), ["Failed its review", "Landed"]);
  await reads(region(page, "Runs and cost").locator("td:nth-child(2)"), [
    "work",
    "review",
    "work",
    "review",
  ]);
  await page.getByLabel("Round", { exact: true }).selectOption({ label: "Round 1" });
  await region(page, "Changes").scrollIntoViewIfNeeded();
  await page.locator(".comment", { hasText: "claudeThis is undefined" }).waitFor();

  await link(page, "Today").click();
  await button(page, "Answer").click();
  await page.keyboard.type("Round the total");
  await button(page, "Send").click();
  await link(page, "Review #7").click();
  const lander = world.start("lander", "land --follow --repo shop --accept-from sam");
  assert.equal((await lander.first).reason, "protected_path");
  await button(page, "Let through").click();
  await dialog(page).getByText(".github/ci.yml").waitFor();
  await button(page, "Let it through").click();
  await standing(page, "Applied");
  assert.match(world.sh("", "git -C shop show main:.github/ci.yml"), /discounts/);
  assert.equal(world.json("", "task get 8").state, "open");
  await link(page, "discounts").click();
  await page.getByText("4 of 7 tasks landed").waitFor();
  assert.equal(await milestones(page, 7), "passed passed passed passed");
});

scenario("the queue says what is being checked, and when the branch is red", async (world) => {
  const check = "while [ ! -e ~/go ]; do sleep 0.05; done; false";
  world.write("batonlog.toml", `[[check]]\nrun = "${check}"\n[sandbox]\nmode = "off"\n`);
  world.checkouts("cp ../batonlog.toml .");
  world.sh("req", "cd shop; batonlog task create --to-agent wrk --goal Add --done Done");
  world.sh("wrk", "cd clone; echo a > a; batonlog task submit 1");
  const page = await world.board("req", { view: "view=queue" });
  const badges = region(page, "main in shop").locator(".badge");
  await reads(badges, ["Awaits its checks"]);
  world.start("req", "land --repo shop");
  await reads(badges, ["Being checked"]);
  world.write("home/go", "");
  await reads(badges, ["Red", "Branch is failing"]);
  world.json("req", "task cancel 1");
  await reads(badges, ["Red"]);
});

scenario(
  "every view passes an accessibility check, in light and dark and at a phone's width",
  async (world) => {
    await night(world);
    const settings = [
      ["light", 1280],
      ["dark", 360],
    ];
    for (const [colorScheme, width] of IS_FIREFOX ? settings.slice(1) : settings) {
      const page = await world.board("sam", { colorScheme, viewport: { width, height: 800 } });
      await region(page, "Needs you").waitFor();
      for (const view of [
        "view=today",
        "view=tasks",
        "view=plans",
        "view=queue",
        "view=agents",
        "task=5",
        "task=7",
      ]) {
        await page.goto(new URL(`#${view}`, page.url()).href);
        await settled(page);
        await isAccessible(page);
      }
      await button(page, "Edit").click();
      await isAccessible(page);
    }
  },
);
