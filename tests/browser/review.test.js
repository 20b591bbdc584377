// Reading a delivery that the real `task submit` made, and sending it back.

import assert from "node:assert/strict";
import { banner } from "./night.js";
import {
  button,
  dialog,
  isAccessible,
  reads,
  region,
  scenario,
  standing,
  tabTo,
} from "./scenario.js";
import { eventually } from "./support.js";

const file = (page, path) =>
  page.locator(".file", { has: page.locator(".path", { hasText: path }) });
/** Each changed line with its sign. */
const changed = (scope) => scope.locator(".line:is(.added, .removed)");
const deliver = (world, edits) => world.sh("wrk", `cd clone; ${edits}; batonlog task submit 1`);

function delivered(world, setup, edits, browsing) {
  world.checkouts(setup);
  world.sh("req", "cd shop; batonlog task create --to-agent wrk --goal Change --done Done");
  deliver(world, edits);
  return world.board("req", {
    view: "task=1",
    viewport: { width: 1280, height: 3000 },
    ...browsing,
  });
}

scenario("a diff is shown file by file, whatever the files are called or hold", async (world) => {
  const page = await delivered(
    world,
    String.raw`printf 'keep\n-- a/fake\n' > 'a b.txt'; echo x > gone; echo y > run; seq 3000 > café.txt; seq 2000 > long
      printf 'caf\351\n' > latin; printf '\0moved' > old.bin; echo a > yarn.lock`,
    String.raw`printf 'keep\n++ b/fake\n' > 'a b.txt'; rm gone; chmod +x run; printf '\0\1' > 'größe "1".bin'; seq 2001 4000 > long
      sed 's/^1500$/edited/' café.txt > moved.txt; rm café.txt; printf 'caf\350\n' > latin; mv old.bin new.bin; echo b > yarn.lock`,
  );
  await reads(page.locator(".file summary"), [
    "a b.txt+1 −1",
    "gonedeleted+0 −1",
    'größe "1".binnewbinary',
    "latin+1 −1",
    "longlarge+2,000 −2,000",
    "café.txt → moved.txtrenamed+1 −1",
    "old.bin → new.binrenamed",
    "runmode 100755",
    "yarn.lockgenerated+1 −1",
  ]);
  await reads(changed(file(page, "a b.txt")), ["--- a/fake", "+++ b/fake"]);
  await reads(changed(file(page, "latin")), ["-caf\\xe9", "+caf\\xe8"]);
  await reads(changed(file(page, "moved.txt")), ["-1500", "+edited"]);
  await file(page, "größe").getByText("After: 2 B").waitFor();
  assert.equal(await changed(file(page, "yarn.lock")).count(), 0);

  await page.setViewportSize({ width: 1280, height: 700 });
  await page.locator(".file-list").getByRole("button", { name: /^long/ }).click();
  await page.evaluate(() => scrollBy(0, 20_000));
  await file(page, "long").getByText("1000", { exact: true }).waitFor({ state: "attached" });
  await page.mouse.click(700, 12);
  await eventually("the next file is in view", async () => {
    const { y } = await file(page, "moved.txt").boundingBox();
    return y > 0 && y < 200;
  });
});

scenario(
  "changed words are marked, lines wrap, and a picture is shown before and after",
  async (world) => {
    await banner(world, "picture.png", "Sale");
    const wide = `let total = price * count; // ${"wide ".repeat(60)}`;
    // Bytes after a picture's end change nothing but its content, which git would send as a delta.
    const page = await delivered(
      world,
      `echo '${wide}' > a.js; cp ../picture.png .`,
      "sed -i s/price/cost/ a.js; echo more >> picture.png",
    );
    await reads(page.locator("mark"), ["price", "cost"]);
    for (const name of ["before", "after"]) {
      const width = (picture) => picture.decode().then(() => picture.naturalWidth);
      assert.equal(
        await page.getByRole("img", { name: `picture.png, ${name}` }).evaluate(width),
        360,
      );
    }
    const overflows = () =>
      page.locator(".lines").evaluate((it) => it.scrollWidth > it.clientWidth);
    assert.equal(await overflows(), false);
    await page.getByLabel("Wrap lines").uncheck();
    await eventually("the lines are wide", overflows);
    await page.getByLabel("Side by side").check();
    await page.locator(".sides").waitFor();
    const [left, right] = await Promise.all(
      (await changed(page).all()).map((it) => it.boundingBox()),
    );
    assert.ok(left.y === right.y && left.x < right.x);
    await isAccessible(page);
    world.sh("req", "cd shop; batonlog task apply 1; cmp picture.png ../clone/picture.png");
  },
);

scenario(
  "Send back carries the comments, and the next round shows what changed since",
  async (world) => {
    const edits =
      "sed -i 's/^5$/five/; s/^40$/fourty/; /^20$/d' a; echo new > b; echo oops >> c; printf same > d";
    const page = await delivered(world, "seq 60 > a; echo c > c", edits);
    await tabTo(page, file(page, "a").first().getByRole("group"));
    await button(page, "Comment on line 39").waitFor();
    for (let presses = 0; presses < 5; presses++) await page.keyboard.press("ArrowDown");
    await page.keyboard.press("Enter");
    await page.keyboard.type("Why in words?");
    await button(page, "Comment on line 39").click();
    await page.keyboard.type("Note: forty\n\nb:1: has no u");
    await button(page, "Comment on the removed line 20").click();
    await page.keyboard.press("End");
    await page.keyboard.type("keep it");
    await button(page, "Comment on the file c").click();
    await button(page, "Remove your comment on c").click();
    await page.reload();
    await page.getByText("3 comments not sent yet").waitFor();
    await isAccessible(page);
    await button(page.getByRole("group", { name: "Your comments" }), "Send back").click();
    await dialog(page).getByLabel("Note").fill("Nearly");
    await button(page, "Send it back").click();
    await standing(page, "Open");
    await reads(page.locator(".comment .prose"), [
      "Why in words?",
      "About the removed line 20: keep it",
      "Note: forty\n\nb:1: has no u",
    ]);
    const brief = world.sh("wrk", "batonlog task claim 1");
    for (const text of [
      "Nearly",
      "a:5: Why in words?",
      "a:39: Note: forty",
      "a:20: About the removed",
    ])
      assert.ok(brief.includes(text), brief);
    assert.ok(world.json("", "task get 1").kept);

    deliver(
      world,
      "sed -i 's/fourty/forty/; s/^19$/19\\n20/; s/^55$/55\\nmore/' a; git checkout -q c; echo newer >> b",
    );
    await page.getByText("There is a newer delivery").waitFor();
    assert.equal(await page.locator(".standing button").count(), 0);
    await page.locator(".line", { hasText: "fourty" }).waitFor();
    await button(page, "Show the newest").click();
    await page.getByLabel("Only what changed since round 1").check();
    await reads(changed(page), ["+20", "-fourty", "+forty", "+more", "+newer", "-oops"]);
    await reads(page.locator(".file summary"), ["a+3 −1", "b+1 −0", "cno longer changed+0 −1"]);
    assert.equal(
      await page
        .locator(".line", { hasText: "+more" })
        .locator(".gutter")
        .getAttribute("data-after"),
      "56",
    );
    await reads(region(page, "Rounds").locator("li > p:first-child"), [
      "Round 1 by wrk Sent back",
      "Round 2 by wrk ",
    ]);
  },
);

scenario(
  "a failing check's output opens at its end, and a task shows who signed what",
  async (world) => {
    world.checkouts("echo a > a");
    world.sh("", "ssh-keygen -q -t ed25519 -N '' -f key");
    world.sh(
      "req",
      "cd shop; batonlog task create --to-agent wrk --goal Change --done Done --check 'seq 500; false' --signing-key ../key",
    );
    deliver(world, "echo b > a");
    world.sh("req", "cd shop; batonlog task verify 1 || true");
    const page = await world.board("req", { view: "task=1" });
    const output = region(page, "Criteria").locator("pre");
    await eventually("the end is in view", () =>
      output.evaluate(
        (it) => it.scrollTop > 0 && it.scrollTop + it.clientHeight >= it.scrollHeight - 1,
      ),
    );
    await reads(region(page, "Signatures").locator("li > p:first-child"), [
      "Request by req Signed",
      "Delivery by wrk Not signed",
      "Verdict by req Not signed",
    ]);
    await region(page, "Signatures")
      .getByText(world.sh("", "ssh-keygen -lf key").split(" ")[1])
      .waitFor();
  },
);

scenario(
  "what changed between two rounds turns the first into the second, for random edits",
  async (world) => {
    let seed = 7;
    const random = (below) => {
      seed = (seed * 48_271) % 2_147_483_647;
      return seed % below;
    };
    const edited = (lines) => {
      const copy = [...lines];
      for (let edits = random(4); edits > 0; edits--)
        copy.splice(
          random(copy.length + 1),
          random(3),
          ...Array.from({ length: random(3) }, () => `new ${random(4)}`),
        );
      return copy;
    };
    const files = Array.from({ length: 150 }, (_, name) => {
      const base = Array.from({ length: random(60) }, () => `line ${random(name % 2 ? 5 : 500)}`);
      const first = edited(base);
      return [base, first, edited(random(2) ? base : first)];
    });
    const write = (dir, version) => {
      for (const [name, versions] of files.entries())
        world.write(`${dir}/${name}`, versions[version].map((line) => `${line}\n`).join(""));
    };
    world.sh("", "mkdir shop");
    write("shop", 0);
    world.checkouts("true");
    world.sh("req", "cd shop; batonlog task create --to-agent wrk --goal Change --done Done");
    const patches = [1, 2].map((version) => {
      write("clone", version);
      deliver(world, "true");
      return world.sh("req", "batonlog task diff 1");
    });
    const page = await world.board("req");
    const changes = await page.evaluate(async (patches) => {
      const [{ parse }, { changesBetween }] = await Promise.all(
        ["patch", "interdiff"].map((name) => import(`/board/review/${name}.js`)),
      );
      return changesBetween(
        ...(await Promise.all(patches.map((patch) => parse(new TextEncoder().encode(patch))))),
      );
    }, patches);
    assert.ok(changes.length > 80);
    for (const [name, [, first, second]] of files.entries()) {
      const lines =
        changes
          .find(({ path }) => path === String(name))
          ?.lines.filter(({ kind }) => kind !== "hunk") ?? [];
      for (const { text, before, after } of lines)
        assert.ok(
          (!before || first[before - 1] === text) && (!after || second[after - 1] === text),
          `file ${name}`,
        );
      const others = (all, kind, side) =>
        all.filter(
          (_, place) => !lines.some((line) => line.kind === kind && line[side] === place + 1),
        );
      assert.deepEqual(
        others(first, "removed", "before"),
        others(second, "added", "after"),
        `file ${name}`,
      );
    }
  },
);

scenario(
  "no change is hidden by a long line, a last newline or a round that undoes it",
  async (world) => {
    const long = "x ".repeat(1500);
    const page = await delivered(
      world,
      `echo '${long}safe' > long; echo b > end; echo a > mode; seq 3000 > big; seq 50 > old; ln -s a link`,
      `echo '${long}risky' > long; printf b > end; chmod +x mode; seq 3001 6000 > big; mv old new; ln -sf b link`,
      { viewport: { width: 1280, height: 1500 } },
    );
    await reads(file(page, "long").locator("mark"), ["safe", "risky"]);
    await reads(changed(file(page, "end")), ["-b", "+bno newline at the end"]);
    await reads(file(page, "link").locator(".tag"), ["link"]);
    await file(page, "long").getByRole("button", { name: "Show all 3,005 characters" }).click();
    await file(page, "long").getByText(`${long}risky`).waitFor();

    await page.locator(".file-list").getByRole("button", { name: /^big/ }).click();
    await page.evaluate(() => scrollTo(0, 9000));
    await page.evaluate(() => location.assign("#view=queue"));
    await page.getByRole("heading", { name: "Merge queue" }).waitFor();
    await page.goBack();
    await eventually("it is as far down as the page goes", () =>
      page.evaluate(
        () =>
          scrollY > 0 &&
          document.querySelector(".file") &&
          scrollY + innerHeight >= document.body.scrollHeight - 1,
      ),
    );

    deliver(world, "chmod -x mode; echo b >> mode; seq 3000 > big; mv new old");
    await button(page, "Show the newest").click();
    await page.getByLabel("Only what changed since round 1").check();
    await reads(page.locator(".file summary"), [
      "modeundone: mode 100755+1 −0",
      "bigno longer changedlarge+3,000 −3,000",
      "new → oldundone: renamedno longer changed",
    ]);
  },
);

scenario("a comment is neither lost nor sent twice", async (world) => {
  const page = await delivered(world, "seq 5 > a", "seq 3 > a");
  const comment = async (line, text) => {
    await button(page, `Comment on ${line}`).click();
    await page.keyboard.type(text);
  };
  const sent = () =>
    world
      .json("", "task history 1")
      .events.filter((it) => it.type === "task.comment")
      .map((it) => it.body);
  await comment("the removed line 4", "four");
  await comment("the removed line 5", "five");
  // The write is made, and the page is told that the hub is away.
  await page.evaluate(() => {
    const { fetch } = window;
    window.fetch = async (path, options) => {
      const response = await fetch(path, options);
      if (!path.includes("task_comment")) return response;
      window.fetch = fetch;
      return new Response("", { status: 502 });
    };
  });
  await button(page, "Send comments").click();
  await button(page, "Send").click();
  await button(page, "Send again").waitFor();
  await button(page, "Close").click();
  await page.locator(".comment .prose", { hasText: "five" }).waitFor();
  await comment("line 2", "two");
  await button(page, "Send comments").click();
  await dialog(page).getByText("It carries your 2 comments").waitFor();
  await button(page, "Send again").click();
  await page.getByText("1 comment not sent yet").waitFor();
  assert.deepEqual(sent(), [
    "a: About the removed line 4: four\n\na: About the removed line 5: five",
  ]);

  deliver(world, "echo 0 > a");
  await button(page, "Show the newest").click();
  await button(page, "Reject").click();
  await dialog(page).getByText("This does not send your 1 comment").waitFor();
  await button(page, "Close").click();
  await button(page, "Send comments").click();
  await button(page, "Send").click();
  await page.getByText("not sent yet").first().waitFor({ state: "detached" });
  assert.equal(sent()[1], "a: About line 2 of an earlier round: two");
});
