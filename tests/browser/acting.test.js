// A person's part, which goes through the same rules as an agent's.

import assert from "node:assert/strict";
import { button, create, dialog, effects, region, scenario, standing, tabTo } from "./scenario.js";
import { eventually } from "./support.js";

async function openTask(world, agent) {
  const page = await world.board(agent, { view: "task=1" });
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
      await dialog(page).getByLabel("Only its requester, req, may answer").check();
    await button(page, "Send").click();
    const [heard] = (await worker.first).events;
    assert.deepEqual(
      [heard.from_agent, heard.body, heard.detail.forced ?? false],
      [person, `Down,\nsays ${person}`, person === "operator"],
    );
    await page.getByText(`${person} has answered`).waitFor();
    await eventually("it is gone", () =>
      world.json("", "agents").agents.every((it) => !it.listening),
    );
  }
});

scenario("a task is created, retried and cancelled by keyboard alone", async (world) => {
  const page = await world.board("req");
  const { keyboard } = page;
  const reach = async (name) => {
    await tabTo(page, button(page, name));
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
  await keyboard.press("Control+a");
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
    await dialog(page).getByLabel("AC1 is missing").waitFor();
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
    await dialog(page).getByText("has had news from wrk").waitFor();
    assert.equal(await page.getByLabel("Reason").inputValue(), "Read it");
    await page.keyboard.press("Escape");
    await button(page, "Show the newest").click();

    await button(page, "Give verdict on AC1").click();
    await page.getByLabel("Pass").check();
    await button(page, "Record").click();
    await region(page, "Criteria").getByText("Passing").waitFor();
    await button(page, "Accept").click();
    await dialog(page)
      .getByText(`--delivery ${world.json("", "task get 1").delivery}`)
      .waitFor();
    await button(page, "Accept task").click();
    await standing(page, "Completed");
    assert.equal(effects(world), "requested delivered delivered judged accepted");
    assert.ok(world.json("", "task history 1").events.every((it) => !it.detail.forced));
  },
);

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
      await dialog(page).getByText("has had news from").waitFor();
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

scenario(
  "a verdict does not replace one that was given meanwhile, nor an answer a corrected question",
  async (world) => {
    create(world, "Count", "--check false");
    world.json("wrk", "task reply 1 --status blocked --note 'From 0?'");
    const page = await openTask(world, "req");
    await button(page, "Answer").click();
    await page.keyboard.type("Yes");
    world.json("wrk", "task reply 1 --note 'I meant: from 1?'");
    await button(page, "Send").click();
    await dialog(page).getByText("has had news from wrk").waitFor();
    await button(page, "Close").click();
    await region(page, "Question").getByText("I meant: from 1?").waitFor();
    await button(page, "Answer").click();
    await dialog(page).getByText("I meant: from 1?").waitFor();
    await button(page, "Close").click();

    world.json("wrk", "task reply 1 --status ready --note Counted");
    await button(page, "Give verdict on AC1").click();
    await page.getByLabel("Pass").check();
    world.sh("req", "batonlog task verify 1 || true");
    await button(page, "Record").click();
    await dialog(page).getByText("has had news from req").waitFor();
    assert.equal(world.json("", "task get 1").criteria[0].standing, "failing");
  },
);

scenario("the page offers what the engine allows this token, and says why not", async (world) => {
  create(world, "First", "--criterion 'It fits'");
  create(world, "Second", "--needs 1");
  world.json("wrk", "task reply 1 --status ready --note Done");
  const { url } = await world.start("", "serve --listen 127.0.0.1:0").first;
  const as = (agent, role, task) => {
    const env = {
      BATONLOG_TOKEN: world.json("", `token create --for ${agent} --role ${role}`).token,
    };
    return world.open(
      `${world.json(agent, `board --no-open --store ${url}`, env).link}&task=${task}`,
    );
  };
  const offered = async (page) => {
    await page.locator(".standing").waitFor();
    return (await page.locator(".standing button").allTextContents()).join(", ");
  };
  const [own, other] = [await as("req", "agent", 1), await as("other", "agent", 1)];
  assert.equal(await offered(own), "Send back, Reject, Retry, Edit, Cancel task");
  await own.getByText("AC1 is missing").waitFor();
  assert.equal(await offered(other), "");
  await other.getByText("Only its requester, req, may accept task 1").waitFor();

  await button(own, "Reject").click();
  await own.keyboard.type("It does not fit");
  await button(own, "Reject task").click();
  await region(own, "Why it was rejected").getByText("It does not fit").waitFor();
  assert.equal(await region(own, "Last word").count(), 0);

  world.json("req", "task cancel 1");
  const admin = await as("req", "admin", 2);
  await button(admin, "Open anyway").click();
  await dialog(admin).getByRole("checkbox").check();
  await button(admin, "Open task").click();
  await standing(admin, "Open");
});

scenario("an edit sends only what was changed", async (world) => {
  create(world, "First");
  create(
    world,
    "Second",
    "--needs 1 --tag old --criterion 'Two\nlines' --check true --reviewer ann",
  );
  const page = await world.board("req", { view: "task=2" });
  await button(page, "Edit").click();
  await button(page, "Save").click();
  await dialog(page).getByText("Nothing has been changed").waitFor();
  await page.getByLabel("Priority").fill("3");
  await page.getByLabel("Tags").fill("");
  await page.getByLabel("Budget").fill("2.5");
  await button(page, "Save").click();
  await region(page, "Runs and cost").getByText("of $2.50").waitFor();
  const edited = () =>
    world.json("", "task history 2").events.findLast((it) => it.effect === "edited").detail.edited;
  assert.deepEqual(edited().sort(), ["budget_usd", "priority", "tags"]);

  await button(page, "Edit").click();
  await page.getByLabel("Criterion 3", { exact: true }).fill("test -d .");
  await page.getByLabel("Run it as a command (criterion 3)").check();
  await page.getByLabel("Needs").fill("");
  await button(page, "Save").click();
  await standing(page, "Open");
  await button(page, "Edit").click();
  await page.getByLabel("Criterion 1", { exact: true }).fill("Reworded");
  await button(page, "Close").click();
  world.json("req", "task edit 2 --priority 9");
  await region(page, "Details").getByText("9", { exact: true }).waitFor();
  await button(page, "Edit").click();
  await dialog(page).getByText("has been edited since you began this draft").waitFor();
  const criteria = world.json("", "task get 2").criteria.map((it) => [it.text, it.check]);
  assert.deepEqual(criteria, [
    ["Two\nlines", null],
    ["true", "true"],
    ["test -d .", "test -d ."],
  ]);
});
