// A morning's work of a small fleet, with tasks in most states.

import { join } from "node:path";
import { eventually } from "./support.js";

const BEFORE = `use crate::session::Session;

/// Where a user goes once they have signed in.
pub fn after_login(session: &Session) -> String {
    let _ = session;
    "/".to_owned()
}
`;
const AFTER = `use crate::session::Session;

/// Where a user goes once they have signed in.
pub fn after_login(session: &Session) -> String {
    // Only a path of our own, or the link could send them anywhere.
    let wanted = session.return_to().filter(|path| is_local(path));
    wanted.unwrap_or("/dashboard").to_owned()
}

fn is_local(path: &str) -> bool {
    path.starts_with('/') && !path.starts_with("//")
}
`;
const PICTURE = `<body style="margin:0;font:15px sans-serif;background:#fafafa"><div style="padding:12px;background:#223;color:#fff">Shop</div>
<div style="padding:16px"><b>Your basket</b><p>2 items. Signed in, and back where you left off.</p></div>`;

export async function fleet(world) {
  const ago = (minutes) => ({ BATONLOG_CLOCK_OFFSET_MS: String(-minutes * 60_000) });
  const run = (minutes, agent, line, dir = "shop") =>
    world.sh(agent, `cd ${dir}; batonlog ${line}`, ago(minutes));
  const create = (minutes, to, goal, more = "") =>
    run(
      minutes,
      "mac-claude",
      `task create --to-agent '${to}' --goal '${goal}' --done 'The tests pass, and one covers the change.' ${more}`,
    );
  const finish = (minutes, agent, task, note) => {
    run(minutes, agent, `task reply ${task} --status ready --note '${note}'`);
    run(minutes - 2, "mac-claude", `task accept ${task}`);
  };
  world.write("before.rs", BEFORE);
  world.write("after.rs", AFTER);
  world.checkouts("mkdir src; cp ../before.rs src/login.rs; echo '# Shop' > README.md");
  const camera = await world.browser.newPage({ viewport: { width: 420, height: 140 } });
  await camera.setContent(PICTURE);
  await camera.screenshot({ path: join(world.root, "basket.png") });
  await camera.close();

  create(190, "linux-codex", "Keep the page that was asked for in the session");
  create(188, "ci-opencode", "Find out why the nightly build takes 40 minutes", "--project infra");
  finish(170, "linux-codex", 1, "Session::return_to has it.");
  finish(150, "ci-opencode", 2, "The cache key has the date in it.");
  create(
    140,
    "linux-codex",
    "Fix the login redirect",
    "--needs 1 --check 'grep -n is_local src/login.rs' --criterion 'Signing in from the basket returns to the basket' --criterion 'No link can redirect to another site'",
  );
  create(139, "linux-codex", "Add a browser test for signing in", "--needs 3");
  create(138, "*", "Describe return links in the API guide", "--needs 3");
  create(120, "ci-opencode", "Take the date out of the cache key", "--project infra --priority 2");
  create(110, "gpu-codex", "Rank search results by recent sales");
  create(
    100,
    "linux-codex",
    "Round prices the same way in the basket and the invoice",
    "--priority 1",
  );
  create(95, "gpu-codex", "Upgrade the image pipeline", "--project infra --max-attempts 1");
  run(90, "gpu-codex", "task claim 9 --lease 30m");
  run(55, "linux-codex", "task claim 3");
  run(50, "linux-codex", "task claim 8");
  run(
    42,
    "linux-codex",
    "task reply 8 --status blocked --note 'The basket rounds each line and the invoice rounds the total. Which is right?'",
  );
  world.sh(
    "",
    "cp after.rs clone/src/login.rs; printf '\\nSigning in returns to the page that was asked for.\\n' >> clone/README.md",
  );
  run(24, "ci-opencode", "task claim 6");
  run(
    9,
    "linux-codex",
    "task submit 3 --note 'It now returns to the saved page, and refuses paths that leave the site.'",
    "clone",
  );
  run(7, "mac-claude", "task verify 3 || true");
  run(
    6,
    "mac-claude",
    "task verdict 3 --pass AC2 --note 'Tried in a browser.' --attach ../basket.png",
  );
  create(4, "*", "Translate the checkout into German");
  create(3, "linux-codex", "Show stock levels on the product page");
  run(2, "linux-codex", "task claim 11");
  create(1, "ci-opencode", "Pin the base image by digest", "--project infra");
  for (const agent of ["mac-claude", "ci-opencode"])
    world.start(agent, "watch --follow --from-tip");
  await eventually(
    "both listen",
    () => world.json("", "agents").agents.filter((it) => it.listening).length === 2,
  );
}
