// What agents wrote stays text, and a token does only what it may.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { button, create, link as linkTo, region, scenario, shows } from "./scenario.js";
import { eventually } from "./support.js";

const MARKUP = `"><img src=x onerror=window.ran=1 data-evil><svg onload=window.ran=1 data-evil>`;
const DRAWING = `<svg xmlns="http://www.w3.org/2000/svg" data-evil="1"><script>window.ran=1</script></svg>`;

scenario("markup in a goal, a name, a file name and a diff is inert", async (world) => {
  const env = { M: MARKUP, D: DRAWING };
  world.checkouts("echo x > x");
  const request = `batonlog task create --to-agent "$M" --project "$M" --goal "$M" --done "$M" --criterion "$M"`;
  world.sh("req", `cd shop; ${request}; ${request} --needs 1`, env);
  const edit = `cd clone; echo "$M" > "$M"; printf 'admin\\342\\200\\256user\\033[2J\\n' >> x`;
  world.sh(MARKUP, `${edit}; batonlog task submit 1 --note "$M"`, env);
  world.sh(
    "req",
    `echo "$D" > "$M.png"; batonlog task verdict 1 --fail AC1 --note "$M" --attach "$M.png"`,
    env,
  );
  const page = await world.board("req", { view: "view=tasks" });
  const isInert = async () =>
    assert.deepEqual(
      await page.evaluate(() => [window.ran, document.querySelector("[data-evil]")]),
      [undefined, null],
    );
  await shows(page, "Waiting #2, Ready #1");
  assert.equal(await region(page, "Ready").getByText(MARKUP).count(), 3);
  for (const view of ["Today", "Queue", "Agents", "Tasks"]) {
    await linkTo(page, view).click();
    await page.locator("main:not([aria-busy]) bdi").getByText(MARKUP).first().waitFor();
    await isInert();
  }
  await region(page, "Ready").getByRole("link").click();
  await region(page, "Criteria").getByText(DRAWING).waitFor();
  await region(page, "Changes").scrollIntoViewIfNeeded();
  assert.equal(await page.locator(".path").first().textContent(), MARKUP);
  await page.locator(".line", { hasText: MARKUP }).waitFor();
  await page.getByText("admin\\u{202e}user\\u{1b}[2J").waitFor();
  assert.deepEqual(await region(page, "Goal").locator(".prose").allTextContents(), [
    MARKUP,
    MARKUP,
  ]);
  await isInert();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    region(page, "Criteria").getByRole("button", { name: "Save" }).click(),
  ]);
  assert.match(download.suggestedFilename(), /\.png$/);

  // Were the page ever to slip, its policy would still hold.
  assert.deepEqual(world.faults, []);
  const slips = [
    () => Object.assign(document.body, { innerHTML: "<b>bold</b>" }),
    () =>
      document.body.append(
        Object.assign(document.createElement("script"), { text: "window.ran=1" }),
      ),
    () => document.body.setAttribute("onclick", "window.ran=1"),
  ];
  for (const slip of slips) await assert.rejects(page.evaluate(slip), /Trusted/);
  world.faults.length = 0;
});

scenario("a link signs one browser in, and no URL or log holds a token", async (world) => {
  create(world, "Secret plans");
  const board = world.start("req", "board --no-open --port 0");
  const { url, link } = await board.first;
  const page = await world.open(`${link}&view=tasks`);
  await shows(page, "Open #1");
  const { token } = JSON.parse(await page.evaluate(() => Object.values(localStorage)[0]));
  assert.ok(!page.url().includes("ticket"));
  assert.deepEqual(await page.context().cookies(), []);

  const stranger = await world.open(link);
  await stranger.getByText("This link has been used").waitFor();
  assert.ok(!(await stranger.content()).includes("Secret plans"));

  await page.locator(".me summary").click();
  await page.getByRole("button", { name: "Copy a sign-in link" }).click();
  await page.getByText("Copied a link").waitFor();
  await stranger
    .getByLabel("or such a link")
    .fill(await page.evaluate(() => navigator.clipboard.readText()));
  await stranger.keyboard.press("Enter");
  await stranger.getByText("Secret plans").waitFor();

  // A page on another port, in the browser that is signed in.
  const site = createServer((_, response) =>
    response.setHeader("content-type", "text/html").end("<p>Elsewhere"),
  );
  await once(site.listen(0, "127.0.0.1"), "listening");
  world.endings.push(() => site.close().closeAllConnections());
  const foreign = await page.context().newPage();
  await foreign.goto(`http://127.0.0.1:${site.address().port}`);
  const cancel = (url) =>
    fetch(`${url}/v1/task_cancel`, {
      method: "POST",
      mode: "no-cors",
      credentials: "include",
      body: '{"task":"1"}',
    });
  const [answer] = await Promise.all([
    foreign.waitForResponse("**/task_cancel"),
    foreign.evaluate(cancel, url).catch(() => {}),
  ]);
  assert.equal(answer.status(), 403);
  assert.equal(world.json("", "task get 1").state, "open");
  await foreign.evaluate(
    (src) => document.body.append(Object.assign(document.createElement("iframe"), { src })),
    url,
  );
  await eventually("framing is refused", () => world.faults.join().includes("frame-ancestors"));
  await foreign.close();
  world.faults.length = 0;

  await button(page, "Sign out").click();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
  assert.equal(await page.evaluate(() => localStorage.length), 0);
  assert.ok(
    token.length >= 64 && ![link, board.log(), ...world.urls].some((text) => text.includes(token)),
  );
});

scenario(
  "a reader signs in with a token, is offered nothing to change, and is out once it is revoked",
  async (world) => {
    create(world, "Look only");
    const { id, token } = world.json("", "token create --for req --role reader");
    const { url } = await world.start("", "serve --listen 127.0.0.1:0").first;
    const page = await world.open(`${url}/#task=1`);
    for (const [given, outcome] of [
      ["btl_wröng", "does not know the token"],
      [` ${token} `, "It is done"],
    ]) {
      await page.getByLabel("paste a hub's token").fill(given);
      await page.keyboard.press("Enter");
      await page.getByText(outcome).waitFor();
    }
    assert.equal(await page.getByRole("button", { name: /New task|Cancel/ }).count(), 0);
    const write = (token) =>
      fetch("v1/task_cancel", {
        method: "POST",
        headers: { authorization: `Bearer ${token}` },
        body: '{"task":"1"}',
      }).then((it) => it.status);
    assert.equal(await page.evaluate(write, token), 403);
    world.json("", `token revoke ${id}`);
    await page.getByText("This sign-in has ended").waitFor();
    assert.ok(!(await page.content()).includes("Look only"));
  },
);

scenario("what is redacted leaves a page that is open", async (world) => {
  world.checkouts("echo x > x");
  world.sh("req", "cd shop; batonlog task create --to-agent wrk --goal Configure --done Done");
  const { patch } = JSON.parse(
    world.sh("wrk", "cd clone; echo hunter2 > x; batonlog task submit 1 --json"),
  );
  const page = await world.board("req", { view: "task=1" });
  await page.getByText("hunter2").waitFor();
  world.json("wrk", `redact ${patch.artifact_id} --note Leaked`);
  await region(page, "Changes").getByText("redacted").waitFor();
  assert.ok(!(await page.content()).includes("hunter2"));
});
