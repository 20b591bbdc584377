// A night's work, made by a real `batonlog run` with scripts in the place of models. `node night.js DIR`
// takes its pictures.

import { join } from "node:path";
import { eventually, launch, World } from "./support.js";

const CART = `import { priceOf } from "./prices.js";

/** The sum of a cart's lines, in cents. */
export function total(cart) {
  let sum = 0;
  for (const line of cart.lines) {
    sum += priceOf(line.product) * line.count;
  }
  return sum;
}

export function isEmpty(cart) {
  return cart.lines.length === 0;
}
`;
const PLAN = `- [ ] Add a table of discount codes
  - name: codes
- [ ] Apply a discount code to the cart's total
  - name: total
  - needs: codes
- [ ] Show the discount on the receipt
  - name: receipt
  - needs: codes
- [ ] Run the discount tests in CI, and show them on the banner
  - name: ci
  - needs: total
- [ ] Decide how discounts are rounded
  - name: rounding
  - needs: total
- [ ] Describe discounts in the guide
  - needs: ci, rounding, receipt
- [ ] Translate the checkout into German
  - to: opencode
`;
const WORKER = String.raw`brief=$(cat); cost=0.$((40 + BATONLOG_TASK * 7 % 55))
report() { echo "{\"cost_usd\": $cost, \"model\": \"stand-in\", \"input_tokens\": $((BATONLOG_TASK * 31007)), \"output_tokens\": 2140 $1}" > "$BATONLOG_REPORT"; }
report
case $BATONLOG_TASK in
  4) echo 'export const CODES = { WINTER: 10 };' > src/codes.js; echo 'Added the table.' ;;
  5) if grep -q discount src/cart.js
     then sed -i 's/CODES\[code\];/CODES[code] ?? 0;/' src/cart.js; echo 'An unknown code now gives no discount.'
     else sed -i 's/total(cart)/total(cart, code)/; s|  return sum;|  const discount = CODES[code];\n  return sum - (sum * discount) / 100;|; 1i import { CODES } from "./codes.js";' src/cart.js; echo 'The total takes a code.'
     fi ;;
  6) if [ -f src/receipt.js ]; then echo 'export const LINE = "Discount";'; else echo '// TODO'; fi > next; mv next src/receipt.js; echo 'Added the line.' ;;
  7) sed -i 's/npm test/npm test -- cart discounts/' .github/ci.yml; cp "$HOME/../after.png" banner.png
     git mv src/prices.js src/price_list.js; sed -i 's/prices.js/price_list.js/' src/cart.js
     seq 40 >> package-lock.json; echo 'CI runs the discount tests, and the banner names the code.' ;;
  8) echo 'BLOCKED: The cart rounds each line and the invoice rounds the total. Which is right?' ;;
  10) cost=0; report ', "retry_after_s": 18000'; exit 75 ;;
  *) echo "$BATONLOG_TASK" >> CHANGES; echo Done. ;;
esac`;
const REVIEWER = String.raw`cat > /dev/null; echo '{"cost_usd": 0.18, "model": "stand-in"}' > "$BATONLOG_REPORT"
if grep -q 'CODES\[code\];' src/cart.js
then echo '{"verdict": "FAIL", "reason": "An unknown code makes the total NaN.", "comments": [{"path": "src/cart.js", "line": 10, "text": "This is undefined for a code that is not in the table."}]}'
else echo '{"verdict": "PASS", "reason": "It does what was asked."}'
fi`;

/** Draws a small PNG. */
export async function banner(world, name, text) {
  const camera = await world.browser.newPage({ viewport: { width: 360, height: 70 } });
  await camera.setContent(
    `<body style="margin:0;padding:22px;font:20px sans-serif;background:#235;color:#fff">${text}`,
  );
  await camera.screenshot({ path: join(world.root, name) });
  await camera.close();
}

/**
 * Tasks 1 to 3 landed on earlier days. Of the plan, 4 landed at once, 5 after failing its review and 6
 * after failing its check. 7 changes a protected path, 8 has a question, 9 waits, and 10's agent is paused.
 */
export async function night(world) {
  const agent = (name, role) =>
    `[[agent]]\nname = "${name}"\nroles = ["${role}"]\nrunner = "command"\nargs = ["sh", "${world.root}/${role}.sh"]\n`;
  const settings = `project = "shop"\n[[check]]\nrun = "! grep -rn TODO src"\n[sandbox]\nmode = "off"\n[land]\nagent = "lander"\nprotected = [".github/**"]\n[budget]\ntask_usd = 5\nday_usd = 20\n`;
  world.write("work.sh", WORKER);
  world.write("review.sh", REVIEWER);
  world.write("cart.js", CART);
  world.write("discounts.md", PLAN.replace(/^(- \[ \] [^T].*)$/gm, "$1\n  - to: codex"));
  world.write(
    "batonlog.toml",
    settings + agent("codex", "work") + agent("opencode", "work") + agent("claude", "review"),
  );
  await banner(world, "before.png", "Winter sale");
  await banner(world, "after.png", "Winter sale: 10 % off with WINTER");
  world.checkouts(`mkdir src .github; cp ../cart.js src; cp ../batonlog.toml .; cp ../before.png banner.png; seq 3 > package-lock.json
    seq -f 'export const PRICE_%g = 100;' 30 > src/prices.js; printf 'jobs:\\n  test:\\n    run: npm test\\n' > .github/ci.yml`);
  for (const [days, to] of [
    [5, "codex"],
    [3, "opencode"],
    [2, "codex"],
  ]) {
    const env = { BATONLOG_CLOCK_OFFSET_MS: String(-days * 86_400_000) };
    world.sh(
      "sam",
      `cd shop; batonlog task create --to-agent ${to} --reviewer claude --goal 'Note a change' --done Noted; batonlog run`,
      env,
    );
  }
  // It would wait five hours for the agent that is paused.
  const run = world.start("sam", "run discounts.md --repo shop");
  const reasons = () =>
    world.sh("sam", "batonlog status --json").match(/protected_path|awaiting_answer|vendor_limit/g);
  await eventually(
    "the night is over",
    () => new Set(reasons()).size === 3 && world.json("", "task list --state applied").count === 6,
  );
  await run.stop("SIGINT");
}

if (process.argv[1] === new URL(import.meta.url).pathname) {
  const browser = await launch();
  const world = new World(browser, "");
  try {
    await night(world);
    for (const [size, viewport] of Object.entries({
      "": { width: 1280, height: 800 },
      "-phone": { width: 390, height: 844 },
    })) {
      for (const colorScheme of ["light", "dark"]) {
        const page = await world.board("sam", { viewport, colorScheme });
        await page.getByRole("heading", { name: "Today" }).waitFor();
        for (const view of [
          "view=today",
          "view=tasks",
          "view=plans",
          "view=queue",
          "view=agents",
          "task=5",
          "task=7",
        ]) {
          await page.setViewportSize(viewport);
          await page.goto(new URL(`#${view}`, page.url()).href);
          await settled(page);
          await page.screenshot({
            path: join(process.argv[2], `${view.replace(/view=|=/, "")}-${colorScheme}${size}.png`),
          });
        }
        await page.getByRole("button", { name: "Comment on line 3" }).first().click();
        await page.keyboard.type("This drops the other tests. Run them all.");
        await settled(page);
        await page
          .getByRole("region", { name: "Changes" })
          .screenshot({ path: join(process.argv[2], `changes-${colorScheme}${size}.png`) });
      }
    }
  } finally {
    await world.end();
    await browser.close();
  }
}

/** Makes the window as tall as the page, and waits until all of that is drawn. */
export async function settled(page) {
  await page.locator("main:not([aria-busy]) h1").waitFor();
  await eventually("the page is drawn", async () => {
    const { width, height } = page.viewportSize();
    const needed = await page.evaluate(() => document.documentElement.scrollHeight);
    if (needed > height) await page.setViewportSize({ width, height: needed });
    const waiting = page
      .locator(".file[open] :is(.block, .binary):empty")
      .or(page.getByText("Loading…"));
    return needed <= height && (await waiting.count()) === 0;
  });
}
