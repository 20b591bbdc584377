// A form loses nothing, sends nothing twice, and says what is wrong where it can be seen.

import assert from "node:assert/strict";
import {
  button,
  create,
  dialog,
  effects,
  isAccessible,
  link,
  scenario,
  standing,
} from "./scenario.js";

const field = (page, label) => dialog(page).getByLabel(label, { exact: true });
const objection = (page, label) => field(page, label).locator("xpath=../..").getByRole("alert");
const loseReply = (page, operation) =>
  page.route(
    (url) => url.pathname.endsWith(operation) && !url.searchParams.has("mode"),
    (route) => route.fetch().then(() => route.abort()),
    { times: 1 },
  );

async function newTask(world, browsing) {
  const page = await world.board("req", browsing);
  await button(page, "New task").click();
  for (const label of ["For", "Project", "Goal", "Definition of done"])
    await field(page, label).fill("x");
  return page;
}

scenario("an error is beside its field, in view, and in the page's words", async (world) => {
  const page = await newTask(world, { viewport: { width: 390, height: 600 } });
  const more = dialog(page).locator("summary");
  for (const [label, wrong, right, words] of [
    ["Base commit", "HEAD", "", /^'HEAD' is not a commit[^`]*\.\s*$/],
    ["Goal", "  ", "x", /^The goal is empty\.\s*$/],
    ["Needs", "9", "", /there is no task '9' in this log\.\s*$/],
    ["Attempts", "0", "", /0 would let nobody claim the task\. Give 1 or more\.$/],
  ]) {
    await more.click();
    await field(page, label).fill(wrong);
    await more.click();
    await button(page, "Create").click();
    assert.match(await objection(page, label).textContent(), words);
    assert.doesNotMatch(await dialog(page).textContent(), /--|column \d/);
    const { y, height } = await objection(page, label).boundingBox();
    assert.ok(y >= 0 && y + height <= 600, `${label} is at ${y}`);
    await field(page, label).fill(right);
    if (await field(page, "Needs").isVisible()) await more.click();
  }
  await isAccessible(page);
  await more.click();
  await field(page, "Priority").fill("1.5");
  await more.click();
  await button(page, "Create").click();
  assert.ok(await field(page, "Priority").isVisible());
});

scenario(
  "a draft is shown whole or discarded, and a warning comes before the task",
  async (world) => {
    const page = await newTask(world);
    await dialog(page).locator("summary").click();
    await field(page, "Criterion 1").fill("npm test");
    await page.getByLabel("Run it as a command (criterion 1)").check();
    await field(page, "Priority").fill("4");
    await page.reload();
    await button(page, "New task").dblclick();
    assert.equal(await page.locator("dialog").count(), 1);
    assert.ok(await field(page, "Criterion 1").isVisible());
    assert.equal(await field(page, "Priority").inputValue(), "4");
    await button(page, "Create").click();
    await dialog(page).getByText("has a check and no base commit").waitFor();
    await button(page, "Create anyway").click();
    await page.getByRole("heading", { name: "#1 x" }).waitFor();
    assert.equal(world.json("", "task get 1").priority, 4);

    await button(page, "New task").click();
    await field(page, "Goal").fill("Never mind");
    await button(page, "Discard").click();
    await button(page, "New task").click();
    assert.equal(await field(page, "Goal").inputValue(), "");
    await page.goBack();
    await dialog(page).waitFor({ state: "detached" });
  },
);

scenario("a request whose reply was lost is made once, even after a reload", async (world) => {
  const page = await newTask(world);
  await loseReply(page, "task_create");
  await button(page, "Create").click();
  await dialog(page).getByText("The hub did not answer").waitFor();
  assert.ok(await field(page, "Goal").isDisabled());
  await page.reload();
  await button(page, "New task").click();
  await button(page, "Send again").click();
  await page.getByRole("heading", { name: "#1 x" }).waitFor();
  assert.equal(world.json("", "task list").count, 1);

  world.json("x", "task reply 1 --status ready --note Done");
  await button(page, "Accept").click();
  await loseReply(page, "task_accept");
  await button(page, "Accept task").click();
  await button(page, "Send again").click();
  await page.getByText("Accepted. The earlier try had done it.").waitFor();
  assert.equal(effects(world), "requested delivered accepted");
});

scenario(
  "a form that is being sent cannot be closed, and reports a failure if it was left",
  async (world) => {
    create(world, "Slow");
    const page = await world.board("req", { view: "view=tasks" });
    await link(page.locator(".card"), "#1 Slow").click();
    const held = new Promise((resolve) => page.route("**/task_cancel?*", resolve));
    await button(page, "Cancel task").click();
    await button(dialog(page), "Cancel task").click();
    const route = await held;
    await button(page, "Close").click({ force: true });
    await page.keyboard.press("Escape");
    assert.ok(await button(page, "Sending…").isVisible());
    await page.goBack();
    await route.abort();
    await page.getByText("Cancel task #1 may not have been sent").waitFor();
    await page.goForward();
    await standing(page, "Open");
  },
);
