// A person's part, which goes through the same rules as an agent's.

import assert from "node:assert/strict";
import { button, create, region, scenario, shows } from "./scenario.js";
import { eventually } from "./support.js";

const dialog = (page) => page.getByRole("dialog");
const standing = (page, state) => page.locator(".standing .badge", { hasText: state }).waitFor();
const effects = (world) =>
  world
    .json("", "task history 1")
    .events.map((it) => it.effect)
    .join(" ");

async function openTask(world, agent) {
  const page = await world.board(agent);
  await page.locator(".card a").click();
  await page.locator(".standing").waitFor();
  return page;
}

scenario("answering a blocked task wakes its worker", async (world) => {
  create(world, "Round prices");
  for (const person of ["req", "operator"]) {
    world.json("wrk", "task reply 1 --status blocked --note 'Up or down?'");
    const worker = world.start("wrk", "watch --from-tip");
    await eventually("it listens", () =>
      world.json("", "agents").agents.some((it) => it.listening),
    );
    const page = await openTask(world, person);
    await button(page, "Answer").click();
    await dialog(page).getByText("Up or down?").waitFor();
    await dialog(page).getByRole("textbox").fill(`Down,\nsays ${person}`);
    if (person === "operator")
      await dialog(page).getByLabel("Act in the place of its requester").check();
    await button(page, "Send").click();
    const [heard] = (await worker.first).events;
    assert.deepEqual(
      [heard.from_agent, heard.body, heard.detail.forced ?? false],
      [person, `Down,\nsays ${person}`, person === "operator"],
    );
    await page.getByText("req has answered").waitFor();
    await eventually("it is gone", () =>
      world.json("", "agents").agents.every((it) => !it.listening),
    );
  }
});

scenario("a task is created, retried and cancelled by keyboard alone", async (world) => {
  const page = await world.board("req");
  const { keyboard } = page;
  const reach = async (name) => {
    await button(page, name).waitFor();
    await eventually(name, async () => {
      await keyboard.press("Tab");
      return button(page, name).evaluate((it) => it === document.activeElement);
    });
    await keyboard.press("Enter");
  };
  await button(page, "New task").waitFor();
  await keyboard.press("n");
  for (const text of ["wrk", "shop", "Fix the login", "Tests pass", "main", "main"]) {
    await keyboard.type(text);
    await keyboard.press("Tab");
  }
  await keyboard.press("Control+Enter");
  await dialog(page)
    .getByRole("alert")
    .getByText(/commit/)
    .first()
    .waitFor();
  await keyboard.press("Shift+Tab");
  await keyboard.type("abcdef1");
  await keyboard.press("Enter");
  await page.getByRole("heading", { name: "#1 Fix the login" }).waitFor();
  const { from_agent, to_agent, project, goal, done, base_commit } = world.json("", "task get 1");
  assert.deepEqual(
    [from_agent, to_agent, project, goal, done, base_commit],
    ["req", "wrk", "shop", "Fix the login", "Tests pass", "abcdef1"],
  );
  world.json("wrk", "task reply 1 --status failed --note Cannot");
  for (const [action, state] of [
    ["Retry", "Open"],
    ["Cancel task", "Cancelled"],
  ]) {
    await reach(action);
    await keyboard.type("Why not");
    await keyboard.press("Control+Enter");
    await standing(page, state);
  }
  assert.equal(effects(world), "requested failed retried cancelled");
});

scenario(
  "criteria gate acceptance, and a judgement names the delivery that was seen",
  async (world) => {
    create(world, "Explain", "--criterion 'It is clear'");
    world.json("wrk", "task reply 1 --status ready --note One");
    const page = await openTask(world, "req");
    await button(page, "Accept").click();
    await button(page, "Accept task").click();
    await dialog(page).getByText("AC1 is missing").waitFor();
    await page.keyboard.press("Escape");

    await button(page, "Give verdict on AC1").click();
    await page.getByLabel("Pass").check();
    await page.getByLabel("Reason").fill("Read it");
    world.sh(
      "wrk",
      "echo 'diff --git a/x b/x\nnew file mode 100644\n--- /dev/null\n+++ b/x\n@@ -0,0 +1 @@\n+x' | batonlog task submit 1 --patch-file -",
    );
    await region(page, "Changes").waitFor({ state: "attached" });
    await button(page, "Record").click();
    await dialog(page).getByText("is not the latest delivery").waitFor();
    assert.equal(await page.getByLabel("Reason").inputValue(), "Read it");
    await page.keyboard.press("Escape");

    await button(page, "Give verdict on AC1").click();
    await page.getByLabel("Pass").check();
    await button(page, "Record").click();
    await region(page, "Criteria").getByText("Passing").waitFor();
    await button(page, "Accept").click();
    await dialog(page).getByText("without applying its patch").waitFor();
    await button(page, "Accept task").click();
    await standing(page, "Completed");
    assert.equal(effects(world), "requested delivered delivered judged accepted");
    assert.ok(world.json("", "task history 1").events.every((it) => !it.detail.forced));
  },
);

scenario("sending again after a lost answer does it once", async (world) => {
  const page = await world.board("req");
  await button(page, "New task").click();
  for (const label of ["For", "Project", "Goal", "Definition of done"]) {
    await dialog(page).getByLabel(label, { exact: true }).fill("x");
  }
  await page.route("**/task_create", (route) => route.fetch().then(() => route.abort()), {
    times: 1,
  });
  await button(page, "Create").click();
  await dialog(page).getByText("The hub did not answer").waitFor();
  await button(page, "Create").click();
  await page.getByRole("link", { name: "← Board" }).click();
  await shows(page, "Open #1");
  assert.equal(world.json("", "task list").count, 1);
});

scenario(
  "a form does not act on a task that has changed under it, and keeps what was typed",
  async (world) => {
    create(world, "Choose", "--criterion 'It fits'");
    world.json("wrk", "task reply 1 --status blocked --note 'Blue?'");
    const page = await openTask(world, "operator");
    const isRefused = async (verb, meanwhile) => {
      await dialog(page).getByRole("checkbox").check();
      world.sh("req", meanwhile);
      await button(page, verb).click();
      await dialog(page).getByText("The task has changed").waitFor();
      await page.keyboard.press("Escape");
    };
    await button(page, "Answer").click();
    await page.keyboard.type("Yes");
    await isRefused(
      "Send",
      "batonlog task reply 1 --agent wrk --status blocked --note 'Drop the table?'",
    );
    await region(page, "Question").getByText("Drop the table?").waitFor();
    await button(page, "Answer").click();
    assert.equal(await dialog(page).getByRole("textbox").inputValue(), "Yes");
    await page.keyboard.press("Escape");
    world.sh(
      "req",
      "batonlog task reply 1 --agent wrk --status ready --note Blue; batonlog task verdict 1 --pass AC1",
    );
    await region(page, "Criteria").getByText("Passing").waitFor();
    await button(page, "Accept").click();
    await isRefused("Accept task", "batonlog task verdict 1 --fail AC1");
    assert.equal(effects(world), "requested blocked blocked delivered judged judged");
  },
);

scenario("the lander sees who is named, and accepts without force", async (world) => {
  world.json(
    "req",
    "task create --goal g --done d --to-agent wrk --to-agent bob --reviewer ann --lander lan",
  );
  world.json("bob", "task reply 1 --status ready --note done");
  world.json("ann", "task verdict 1 --pass AC1");
  const page = await openTask(world, "lan");
  await page.locator("dd", { hasText: "wrk or bob" }).waitFor();
  await page.locator("dd", { hasText: "ann" }).waitFor();
  await button(page, "Accept").click();
  await button(page, "Accept task").click();
  await standing(page, "Completed");
  const closing = world.json("", "task history 1").events.at(-1);
  assert.deepEqual([closing.from_agent, closing.detail.forced], ["lan", undefined]);
});
